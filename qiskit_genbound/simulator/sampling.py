"""Draws shots from exact outcome probabilities, at a cost that does not grow with their number."""

from dataclasses import dataclass

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.models.paulis import PauliString
from qiskit_genbound.runners.basis import Basis, walsh


@dataclass(frozen=True)
class Outcomes:
    """A basis, reduced to the independent parities that its outputs depend on.

    Attributes:
        strings: The Pauli string of every product of those parities but the empty one.
        values: The outputs at each joint outcome, shaped (outcomes, outputs).
    """

    strings: list[PauliString]
    values: Array

    @classmethod
    def of(cls, basis: Basis) -> Outcomes:
        """Reduce `basis`. One parity of a hundred qubits has two outcomes, not 2^100."""
        span = {0: 0}
        for mask in basis.masks:
            if mask not in span:
                limits.check_count(
                    len(span).bit_length(),
                    limits.JOINT_OUTCOME_BITS,
                    "independent bits in one measurement",
                    "use exact values or Aer",
                )
                span |= {known ^ mask: index + len(span) for known, index in span.items()}
        limits.check_array(len(span) * len(basis.outputs), "sampling", "use fewer observables")
        coefficients = np.zeros((len(basis.outputs), len(span)))
        coefficients[:, [span[mask] for mask in basis.masks]] = basis.coefficients.toarray()
        return cls([basis.string(mask) for mask in span][1:], walsh(coefficients).T)

    def moments(
        self, means: Array, shots: int | None, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """The mean of the outputs and of their squares, from the exact means of `strings`."""
        frequencies = probabilities(means)
        if shots is not None:
            frequencies = random.multinomial(shots, frequencies) / shots
        return frequencies @ self.values, frequencies @ self.values**2


def probabilities(parities: Array, clip: bool = True) -> Array:
    """Outcome probabilities from the mean parity of masks 1, 2, ... on the last axis.

    Those of mitigated parities can be negative, and to `clip` them would be a bias.
    """
    whole = np.concatenate([np.ones((*parities.shape[:-1], 1)), parities], axis=-1)
    weights = np.maximum(walsh(whole), 0) if clip else walsh(whole)
    return weights / (weights @ np.ones(weights.shape[-1]))[..., None]
