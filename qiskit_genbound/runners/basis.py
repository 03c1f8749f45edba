"""Measurement bases: observables grouped so that commuting terms share their shots."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from qiskit_genbound.checks import Array
from qiskit_genbound.models.paulis import PauliString, PauliSum

# A function of the measured bits: a coefficient for the parity of each bit mask.
ParitySum = dict[int, float]


@dataclass(frozen=True, eq=False)
class Basis:
    """One circuit's measurement: bit k reads `axes[k]`, and each output is a sum of parities."""

    axes: PauliString
    outputs: tuple[ParitySum, ...]

    @classmethod
    def with_all_parities(cls, axes: PauliString) -> Basis:
        """The basis whose output m - 1 is the parity of mask m."""
        return cls(axes, tuple({mask: 1.0} for mask in range(1, 2 ** len(axes))))

    @cached_property
    def masks(self) -> tuple[int, ...]:
        """The distinct parities that the outputs use."""
        return tuple(dict.fromkeys(mask for output in self.outputs for mask in output))

    @cached_property
    def coefficients(self) -> sparse.csr_array:
        """outputs = coefficients @ parities."""
        column = {mask: k for k, mask in enumerate(self.masks)}
        starts = np.cumsum([0, *map(len, self.outputs)])
        columns = [column[mask] for output in self.outputs for mask in output]
        values = [value for output in self.outputs for value in output.values()]
        return sparse.csr_array((values, columns, starts), (len(self.outputs), len(column)))

    def string(self, mask: int) -> PauliString:
        """The Pauli string that the parity of `mask` reads."""
        return tuple(pair for k, pair in enumerate(self.axes) if mask >> k & 1)

    def evaluate(self, bits: Array) -> Array:
        """The outputs for each row of measured bits, shaped (rows, outputs)."""
        selected = np.array(
            [[m >> k & 1 for m in self.masks] for k in range(len(self.axes))], float
        )
        return (self.coefficients @ (1 - 2 * (bits @ selected % 2)).T).T

    def moments(self, bits: Array, counts: sparse.csr_array) -> Array:
        """The sums of the outputs and of their squares, from each row's counts of some strings."""
        values = self.evaluate(bits)
        return np.array([counts @ values, counts @ values**2])

    @property
    def identity(self) -> Any:
        """What it reads, as plain data."""
        return self.axes, [sorted(output) for output in self.outputs]

    @cached_property
    def squares(self) -> tuple[ParitySum, ...]:
        """The square of each output, whose mean gives the variance where counts are hidden."""
        squares: list[ParitySum] = [defaultdict(float) for _ in self.outputs]
        for square, output in zip(squares, self.outputs):
            for first, u in output.items():
                for second, v in output.items():
                    square[first ^ second] += u * v
        return tuple(map(dict, squares))


def group_terms(observables: Sequence[PauliSum]) -> tuple[Basis, ...]:
    """Bases whose outputs add up to the observables, less their constant terms."""
    strings = dict.fromkeys(string for terms in observables for string in terms if string)
    groups: list[tuple[dict[int, int], list[PauliString]]] = []
    for string in sorted(strings, key=len, reverse=True):
        fitting = (g for g in groups if all(g[0].get(q, axis) == axis for q, axis in string))
        group = next(fitting, None)
        if group is None:
            groups.append(group := ({}, []))
        group[0].update(string)
        group[1].append(string)
    bases = []
    for axes, members in groups:
        bit = {qubit: 1 << k for k, qubit in enumerate(sorted(axes))}
        masks = {string: sum(bit[qubit] for qubit, _ in string) for string in members}
        outputs = [{masks[s]: v for s, v in terms.items() if s in masks} for terms in observables]
        bases.append(Basis(tuple(sorted(axes.items())), tuple(outputs)))
    return tuple(bases)


def walsh(values: Array) -> Array:
    """Along the last axis, from outcome probabilities to the mean parity of every mask.

    Applied twice it multiplies by the axis's length.
    """
    size = values.shape[-1]
    if size <= 64:
        index = np.arange(size)
        signs = 1.0 - 2 * (np.bitwise_count(index[:, None] & index) & 1)
        return (values.reshape(-1, size) @ signs).reshape(values.shape)
    inner = walsh(values.reshape(*values.shape[:-1], -1, 64))
    return walsh(inner.swapaxes(-1, -2)).swapaxes(-1, -2).reshape(values.shape)
