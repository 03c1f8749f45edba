"""A Fisher information matrix, and what its spectrum says."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner, check_call

_NAMES = {
    "sld": "QFIM",
    "hilbert-schmidt": "Hilbert-Schmidt lower bound on the QFIM",
    "classical": "Classical Fisher matrix",
}


@dataclass(frozen=True, repr=False)
class Fisher(Readable):
    """The mean of a Fisher information matrix over some rows.

    Attributes:
        value: The matrix, shaped (d, d).
        stderr: Each entry's standard error from shot noise; zero if exact.
        method: "sld", "hilbert-schmidt" (a lower bound on it) or "classical".
        rows: The number of rows averaged.
        shots: The shots spent in all; 0 if exact.
        trace_stderr: The trace's standard error from shot noise.
        row_stderr: With shots and several rows, the trace's standard error from which rows were
            picked.
        shot_floor: The scale of the eigenvalues that shot noise alone would give.
        resolved: With shots, the number of directions that stand above the noise.
    """

    value: Array
    stderr: Array
    method: str
    rows: int
    shots: int = 0
    trace_stderr: float = 0.0
    row_stderr: float | None = None
    shot_floor: float = 0.0
    resolved: int | None = None

    @classmethod
    def exact(cls, value: Array, method: str, rows: int) -> "Fisher":
        """A matrix with no sampling error."""
        return cls((value + value.T) / 2, np.zeros_like(value), method, rows)

    @property
    def name(self) -> str:
        """What the matrix is, in words."""
        return _NAMES[self.method]

    @property
    def trace(self) -> float:
        """The sum of the diagonal."""
        return float(np.trace(self.value))

    @cached_property
    def eigenvalues(self) -> Array:
        """Largest first. Shot noise can make an estimate's negative; those are set to zero."""
        return np.linalg.eigvalsh(self.value)[::-1].clip(0)

    @property
    def noise_floor(self) -> float:
        """About the size below which an eigenvalue cannot be told from shot noise or rounding."""
        if self.resolved is None:
            return max(1e-10 * float(self.eigenvalues[0]), 1e-20)
        # The rank test works on the derivatives, so its level maps only roughly onto this spectrum.
        edges = np.concatenate([[np.inf], self.eigenvalues, [0]])
        return float(np.clip(self.shot_floor, edges[self.rank + 1], edges[self.rank]))

    @property
    def rank(self) -> int:
        """Eq 31. From shots it is an estimate from below, too high in under 1% of runs."""
        if self.resolved is None:
            return int(np.sum(self.eigenvalues > self.noise_floor))
        return min(self.resolved, int(np.count_nonzero(self.eigenvalues)))

    @property
    def participation_ratio(self) -> float:
        """Eq 32, (sum of eigenvalues)^2 / (sum of their squares), over the first `rank`."""
        kept = self.eigenvalues[: self.rank]
        return float(kept.sum() ** 2 / (kept @ kept)) if self.rank else 0.0

    def dimension_above(self, alpha: float) -> int:
        """Corollary 5.3's effective dimension: how many of the first `rank` reach `alpha`."""
        return int(np.sum(self.eigenvalues[: self.rank] >= checks.non_negative("alpha", alpha)))

    def log_m(self, dimensions: int | None = None) -> float:
        """log sqrt(det) on the top `dimensions` eigenvalues (default: all); -inf past the rank."""
        count = len(self.value) if dimensions is None else dimensions
        return -np.inf if count > self.rank else float(np.log(self.eigenvalues[:count]).sum() / 2)

    def cramer_rao(self, experiments: int = 1) -> Array:
        """Eq 28: the least variance of an unbiased estimate of each weight, the rest unknown.

        It is infinite for a weight that the matrix cannot identify.
        """
        if self.method == "hilbert-schmidt":
            raise GenboundError("a lower bound on the QFIM gives no Cramer-Rao bound")
        shares = np.linalg.eigh(self.value)[1][:, ::-1] ** 2
        variance = shares[:, : self.rank] @ (1 / self.eigenvalues[: self.rank])
        blur = (self.noise_floor / self.eigenvalues[self.rank - 1]) ** 2 if self.rank else 0
        hidden = shares[:, self.rank :].sum(axis=1) > np.clip(blur, 1e-12, 1e-2)
        return np.where(hidden, np.inf, variance / checks.whole("experiments", experiments))

    def __str__(self) -> str:
        source = f"estimated from {self.shots:,} shots" if self.shots else "exact"
        error = f" +- {self.trace_stderr:.2g} (shots)" if self.shots else ""
        error += "" if self.row_stderr is None else f" +- {self.row_stderr:.2g} (choice of rows)"
        spectrum = np.array2string(self.eigenvalues, precision=3, threshold=24, suppress_small=True)
        return (
            f"{self.name}, mean of {self.rows} row{'s' * (self.rows > 1)}, {source}\n"
            f"  rank {self.rank} of {len(self.value)}, participation ratio "
            f"{self.participation_ratio:.2f}, trace {self.trace:.4g}{error}\n"
            f"  eigenvalues {spectrum}"
        )


def checked_call(model: Model, weights: Any, X: Any, runner: Runner) -> tuple[Array, Array]:
    """The weights and rows of a call for a Fisher matrix."""
    check_call(model, runner)
    if not model.weights:
        raise GenboundError("the model has no weights, so it has no Fisher matrix")
    limits.check_array(model.n_weights**2, "the Fisher matrix", "share or fix some weights")
    return model.check_weights(weights), model.check_rows(X)


def gram(vectors: Array) -> Array:
    """The sum over rows of A A^T, for `vectors` shaped (rows, d, features)."""
    if vectors.shape[2] >= 4 * vectors.shape[1]:  # long vectors are not worth copying
        return (vectors @ vectors.swapaxes(1, 2)).sum(axis=0)
    flat = vectors.swapaxes(0, 1).reshape(vectors.shape[1], -1)
    return flat @ flat.T
