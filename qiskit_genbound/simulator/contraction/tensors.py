"""The tensors of a network, and their exact splitting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.program import Rotation

# The leg that is left open: it runs over a network's outputs.
OUTPUT_LEG = -1
# Of the largest singular value. What lies below is the rounding of an exact zero.
_DUST = 1e-14


class Tensor(NamedTuple):
    """parts[0], plus cos(angle) parts[1] + sin(angle) parts[2] if it holds a rotation.

    The other axes of `parts` are the `legs`. Two tensors that share a leg are summed over it.
    """

    legs: tuple[int, ...]
    parts: Array
    rotation: Rotation | None = None


def squeezed(legs: Sequence[int], parts: Array, rotation: Rotation | None = None) -> Tensor:
    """The tensor without its legs of size one, which tie nothing together."""
    kept = {leg: size for leg, size in zip(legs, parts.shape[1:]) if size > 1}
    return Tensor(tuple(kept), parts.reshape(len(parts), *kept.values()), rotation)


def rank_factors(matrix: Array) -> tuple[Array, Array]:
    """Two matrices whose product is `matrix`, with as small an inner size as it allows."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    rank = max(1, np.count_nonzero(values > _DUST * values[0]))
    return left[:, :rank], values[:rank, None] * right[:rank]


def leg_sizes(tensors: Sequence[Tensor]) -> dict[int, int]:
    """The size of every leg."""
    return {leg: size for t in tensors for leg, size in zip(t.legs, t.parts.shape[1:])}
