"""Bases that ask for the outcome frequencies of small groups of qubits."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from qiskit_genbound.checks import Array
from qiskit_genbound.runners.basis import Basis, ParitySum, walsh

Group = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Marginals(Basis):
    """The outputs are all the parities within each of the disjoint `groups` of qubits, in turn.

    Nothing reads across two groups, so a simulation may draw each group's shots apart.
    """

    groups: tuple[Group, ...]

    @property
    def identity(self) -> Any:
        return self.axes, {"groups": list(map(len, self.groups))}

    def moments(self, bits: Array, counts: sparse.csr_array) -> Array:
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        sums = []
        for group, start in zip(
            self.groups, itertools.accumulate(map(len, self.groups), initial=0)
        ):
            size = 2 ** len(group)
            outcomes = bits[:, start : start + len(group)] @ (1 << np.arange(len(group)))
            cells = rows * size + outcomes[counts.indices]
            table = np.bincount(cells, counts.data, counts.shape[0] * size)
            sums.append(walsh(table.reshape(-1, size)))
        parities = np.hstack([part[:, 1:] for part in sums])
        return np.array([parities, np.broadcast_to(sums[0][:, :1], parities.shape)])


def marginal_bases(groups: Sequence[Group], axes: Array) -> tuple[Marginals, ...]:
    """A basis for each row of `axes`, which has a column for each qubit of the model."""
    qubits = list(itertools.chain(*groups))
    outputs = _parities(tuple(map(len, groups)))
    rows = axes[:, qubits].tolist()
    return tuple(Marginals(tuple(zip(qubits, row)), outputs, tuple(groups)) for row in rows)


def group_axes(bases: Sequence[Any]) -> list[Array]:
    """For bases of the same groups, each group's axes, shaped (bases, its qubits)."""
    table = np.array([basis.axes for basis in bases])[:, :, 1]
    return np.hsplit(table, np.cumsum([len(group) for group in bases[0].groups])[:-1])


@lru_cache(maxsize=32)
def _parities(sizes: tuple[int, ...]) -> tuple[ParitySum, ...]:
    starts = itertools.accumulate(sizes, initial=0)
    return tuple(
        {mask << start: 1.0} for size, start in zip(sizes, starts) for mask in range(1, 2**size)
    )
