"""Whether counts could have come from a twin."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import gamma
from scipy.stats import t as student

from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.runners.basis import walsh

_ALARM = 0.01
_MOST_SHAPE, _HEAVY_TAILS = 100, 100


@dataclass(frozen=True, repr=False)
class Goodness(Readable):
    """How well a twin explains some counts.

    Attributes:
        p_value: The chance of a misfit this large if the device were that twin.
        chi_square: The misfit of the outcomes, over what shot noise alone gives on average.
        shots: The shots that were measured.
        circuits: The circuits that they were spread over.
    """

    p_value: float
    chi_square: float
    shots: int
    circuits: int

    @property
    def contradicted(self) -> bool:
        """Whether the counts rule the twin out, at the 1% level."""
        return self.p_value < _ALARM

    def __str__(self) -> str:
        test = f"chi-square {self.chi_square:.2f} times that of shot noise, p = {self.p_value:.2g}"
        counts = f"{self.shots:,} shots of {self.circuits} circuits"
        if self.contradicted:
            return f"misfit: {counts} contradict the fitted twin ({test}), so do not rely on it"
        return f"the twin fits {counts} ({test})"


def outcome_tests(residual: Array, chances: Array, replicas: Array) -> tuple[list[float], float]:
    """Some p-values and the chi-square of a residual, from replicas of it under the twin.

    On many qubits a misfit is lost among the outcomes, so short parities are tested apart.
    """
    width = chances.shape[-1]
    lengths = np.bitwise_count(np.arange(width))
    weights = 1 / (1.02 - walsh(chances) ** 2)
    everything = np.concatenate([residual[None], replicas])
    parities = np.sum(walsh(everything) ** 2 * weights, axis=1)
    tests = [np.sum(everything**2 / (chances + 0.25 / width), axis=(1, 2))]
    tests += [parities[:, lengths <= most].sum(axis=1) for most in (2, 4) if most < lengths.max()]
    return list(map(_tail, tests)), float(tests[0][0] / (tests[0][1:].mean() or 1))


def directed_tests(residual: Array, directions: Array, replicas: Array) -> list[float]:
    """The p-values of a residual's parts along some directions: the largest, and all together."""
    scores = np.tensordot(np.concatenate([residual[None], replicas]), directions, ((1, 2), (1, 2)))
    spreads = np.sqrt(np.mean(scores[1:] ** 2, axis=0))
    if not (felt := spreads > 1e-6 * spreads.max(initial=0)).any():
        return []
    scores = scores[:, felt] / spreads[felt]
    largest = 2 * felt.sum() * student.sf(np.abs(scores[0]).max(), _HEAVY_TAILS)
    return [float(largest), _tail(np.sum(scores**2, axis=1))]


def _tail(sums: Array) -> float:
    """The chance of the first of some sums of squares, judged by the rest."""
    mean, spread = sums[1:].mean(), sums[1:].std(ddof=1)
    if not spread:
        return float(sums[0] <= mean + 1e-12)
    # Squares of unequal sizes are more skewed than the chi-square of the same two moments.
    shape = min((mean / spread) ** 2 / 2, _MOST_SHAPE)
    return float(gamma.sf(shape + (sums[0] - mean) / spread * np.sqrt(shape), shape))
