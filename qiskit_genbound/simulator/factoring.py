"""Factors any fixed gate or channel into steps that work in place on Pauli coefficients."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu

from qiskit_genbound.checks import Array
from qiskit_genbound.models.program import Transfer

_DUST = 1e-15


class Relabel(NamedTuple):
    """after[i] = factor[i] * before[source[i]]."""

    source: Array
    factor: Array


class Shear(NamedTuple):
    """coefficient[target] += amount * coefficient[source]."""

    target: int
    source: int
    amount: float


@lru_cache(maxsize=8192)
def factor(transfer: Transfer) -> tuple[list[Relabel | Shear], float]:
    """The steps in the order they act, and how much undoing them can amplify rounding."""
    matrix = transfer.matrix
    size, nonzero = len(matrix), matrix != 0
    if nonzero.sum(axis=0).max() <= 1 and nonzero.sum(axis=1).max() <= 1:
        scales = matrix.sum(axis=1)
        return [Relabel(nonzero.argmax(axis=1), scales)], _spread(scales)

    order, lower, upper = lu(matrix, p_indices=True)
    identity = np.arange(size)
    steps: list[Relabel | Shear] = []
    pending = np.ones(size)
    for i in range(size):
        pending[i] = upper[i, i] * (abs(upper[i, i]) > _DUST)
        shears = _shears(upper, i, range(i + 1, size))
        if shears or i == size - 1:
            steps += [Relabel(identity, pending), *shears]
            pending = np.ones(size)
    for i in reversed(range(size)):
        steps += _shears(lower, i, range(i))
    if not np.array_equal(order, identity):
        steps.append(Relabel(order.astype(np.int64), np.ones(size)))
    growth = np.abs(lower).sum(axis=1).max() * np.abs(upper).sum(axis=1).max()
    return steps, float(growth) * _spread(np.diag(upper))


def _shears(matrix: Array, row: int, columns: range) -> list[Shear]:
    return [Shear(row, j, float(matrix[row, j])) for j in columns if abs(matrix[row, j]) > _DUST]


def _spread(scales: Array) -> float:
    # A factor of exactly zero frees its cell instead of overwriting it, so it needs no undoing.
    sizes = np.abs(scales[scales != 0])
    return float(sizes.max() / sizes.min())
