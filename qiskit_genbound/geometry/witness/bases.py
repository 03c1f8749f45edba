"""The Pauli bases of a witness, and what can be estimated from their outcomes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.witness.operators import solved
from qiskit_genbound.models.program import X, Z
from qiskit_genbound.runners.basis import walsh
from qiskit_genbound.runners.marginals import Group
from qiskit_genbound.simulator.marginals import chances_of, string_codes

# Past this many outcomes in all, weighing those of each circuit costs much and gains little.
_MOST_WEIGHTED, _STEPS = 2**14, 3
# Keeps those weights sane where the twin calls an outcome impossible.
_DOUBT = 0.1


def balanced_axes(groups: Sequence[Group], qubits: int, digits: int) -> Array:
    """3^digits bases that read each group's short Pauli strings as evenly as they can.

    They are the words of a ternary linear code, whose columns are picked one qubit at a time.
    """
    words = np.indices((3,) * digits).reshape(digits, -1).T
    columns = words @ words[1:].T % 3
    # Twice the weight where a basis agrees with the first: few agreements mean an even cover.
    agreement = 1.0 + (columns == 0)
    axes = np.zeros((len(words), qubits), int)
    for group in groups:
        so_far = np.ones(len(words))
        for qubit in group:
            best = np.argmin(so_far @ agreement)
            axes[:, qubit], so_far = columns[:, best], so_far * agreement[:, best]
    return axes + X


def random_axes(qubits: int, count: int, random: np.random.Generator) -> Array:
    """That many bases, drawn independently."""
    return random.integers(X, Z + 1, (count, qubits))


@dataclass(frozen=True, eq=False)
class Frame:
    """Bases on some qubits, one for each row of `axes`.

    Attributes:
        sampled: They are a random sample, which estimates every Pauli string without bias. Fixed
            bases estimate only the strings that they read.
    """

    axes: Array
    sampled: bool = False

    @cached_property
    def codes(self) -> Array:
        """The Pauli string of each parity of each basis."""
        return string_codes(self.axes)

    @cached_property
    def costs(self) -> Array:
        """For each string, one over the share of shots that read it."""
        if self.sampled:
            return costs_in_all_bases(self.axes.shape[1])
        readers = np.bincount(self.codes.ravel(), minlength=4 ** self.axes.shape[1])
        return np.where(readers, len(self.axes) / readers.clip(1), np.inf)

    def chances(self, coefficients: Array) -> Array:
        """The chances of the outcomes, shaped (..., bases, outcomes), in states."""
        return chances_of(coefficients, self.codes)

    def coefficients(self, frequencies: Array) -> Array:
        """The Pauli coefficients that frequencies estimate."""
        parities = walsh(frequencies).reshape(-1, self.codes.size)
        return (parities @ self._mean).reshape(*frequencies.shape[:-2], -1)

    def scores(self, operators: Array) -> Array:
        """What each outcome adds to the estimate of each operator: (operators, bases, outcomes)."""
        return walsh(operators[:, self.codes] * self._shares)

    def scores_in(self, states: Array, operators: Array) -> Iterator[Array]:
        """`scores` for each of some states, with as little variance there as is cheap to find.

        Several bases read a short string, so many unbiased estimates exist. The best weighs each
        outcome by one over its chance. The states need not be right for it to be unbiased.
        """
        if self.codes.size > _MOST_WEIGHTED:
            yield from itertools.repeat(self.scores(operators), len(states))
            return
        for state in states:
            weights = 1 / ((1 - _DOUBT) * self.chances(state) + _DOUBT / self.codes.shape[1])
            yield self._weighted(weights, operators)

    def _weighted(self, weights: Array, operators: Array) -> Array:
        """Scores of the form `weights` times the chances of some operator, near enough."""
        size, shares = self.codes.shape[1], np.where(np.isfinite(self.costs), self.costs, 0)

        def estimated(scores: Array) -> Array:
            return (self._readers @ walsh(scores).reshape(len(scores), -1).T).T / size

        def curvature(rows: Array) -> Array:
            return estimated(weights * self.chances(rows))

        scores = weights * self.chances(solved(curvature, operators, shares, _STEPS))
        # What an early stop leaves over is added plainly, so that the estimate is unbiased.
        return scores + self.scores(operators - estimated(scores))

    @cached_property
    def _readers(self) -> sparse.csr_array:
        return (self._mean != 0).astype(float).T.tocsr()

    @cached_property
    def _shares(self) -> Array:
        return self.costs[self.codes] / len(self.axes)

    @cached_property
    def _mean(self) -> sparse.csr_array:
        places = np.arange(self.codes.size), self.codes.ravel()
        return sparse.csr_array((self._shares.ravel(), places), (self.codes.size, len(self.costs)))


def costs_in_all_bases(qubits: int) -> Array:
    """`Frame.costs` when each basis is as likely as any other: 3 to the string's length."""
    codes = np.arange(4**qubits)
    return 3.0 ** np.bitwise_count((codes | codes >> 1) & (4**qubits - 1) // 3)
