"""A Fisher information matrix, and what its spectrum says."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import Parameter

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable, plural
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.dependence import dependents, redundancy_words
from qiskit_genbound.geometry.twin_fit.goodness import Goodness
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner, check_call

# In standard errors.
_CONTRADICTION = 3
_NAMES = {
    "sld": "QFIM",
    "hilbert-schmidt": "Hilbert-Schmidt lower bound on the QFIM",
    "witness": "Witness lower bound on the QFIM",
    "fitted": "Model-based QFIM of a fitted twin",
    "windows": "Bounds on the QFIM's diagonal",
    "classical": "Classical Fisher matrix",
}


@dataclass(frozen=True, repr=False)
class Fisher(Readable):
    """The mean of a Fisher information matrix over some rows.

    Attributes:
        value: The matrix, shaped (d, d).
        stderr: Each entry's standard error from shot noise; zero if exact.
        method: That of `qfim`, or "classical".
        rows: The number of rows averaged.
        shots: The shots spent in all; 0 if exact.
        trace_stderr: The trace's standard error from shot noise.
        row_stderr: With shots and several rows, the trace's standard error from which rows were
            picked.
        shot_floor: The scale of the eigenvalues that shot noise alone would give.
        resolved: With shots, the number of directions that stand above the noise.
        noise_norm: For a witness, a level that its noise's largest eigenvalue passes in under 1%
            of runs.
        twin: For a matrix that was measured whole, the exact QFIM of the twin.
        shots_to_resolve: If `rank` is below the twin's, about the shots in all that would reach it.
        fit: For "fitted", how well the twin fits its counts.
        weights: The model's weights, in the order of the rows.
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
    noise_norm: float | None = None
    twin: Fisher | None = None
    shots_to_resolve: int | None = None
    fit: Goodness | None = None
    weights: tuple[Parameter, ...] = ()

    @classmethod
    def exact(
        cls, value: Array, method: str, rows: int, weights: tuple[Parameter, ...] = ()
    ) -> Fisher:
        """A matrix with no sampling error."""
        return cls((value + value.T) / 2, np.zeros_like(value), method, rows, weights=weights)

    @property
    def name(self) -> str:
        """What the matrix is, in words."""
        return _NAMES[self.method]

    @property
    def trace(self) -> float:
        """The sum of the diagonal."""
        return float(np.trace(self.value))

    @cached_property
    def _spectrum(self) -> Array:
        return np.linalg.eigvalsh(self.value)[::-1]

    @cached_property
    def eigenvalues(self) -> Array:
        """Largest first. Shot noise can make an estimate's negative; those are set to zero."""
        return self._spectrum.clip(0)

    @cached_property
    def eigenvectors(self) -> Array:
        """Column k is the unit direction of eigenvalue k, with its largest entry positive."""
        columns = np.arange(len(self.eigenvalues))
        vectors = np.linalg.eigh(self.value)[1][:, ::-1]
        return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), columns])

    @cached_property
    def redundant(self) -> dict[str, list[str]]:
        """By name, weights without which the rest do as much here, each with those it repeats.

        One that repeats none has no effect. Shots cannot show that a direction is missing, so for
        a measured matrix these are its twin's.
        """
        names = [weight.name for weight in self.weights] or list(map(str, range(len(self.value))))
        known = self.twin or self
        missing = known.eigenvectors[:, known.rank :]
        if known.resolved is not None or known.method == "witness":
            return {}
        return {names[k]: [names[j] for j in others] for k, others in dependents(missing).items()}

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
        """Corollary 5.3's effective dimension: how many of the first `rank` reach `alpha`.

        Args:
            alpha: The threshold on eigenvalues.

        Returns:
            Their number.

        Raises:
            GenboundError: `alpha` is negative.
        """
        return int(np.sum(self.eigenvalues[: self.rank] >= checks.non_negative("alpha", alpha)))

    def log_m(self, dimensions: int | None = None) -> float:
        """The logarithm of sqrt(det) on the largest eigenvalues.

        Args:
            dimensions: How many of them; by default all.

        Returns:
            The value, which is -inf past the rank.
        """
        count = len(self.value) if dimensions is None else dimensions
        return -np.inf if count > self.rank else float(np.log(self.eigenvalues[:count]).sum() / 2)

    def cramer_rao(self, experiments: int = 1) -> Array:
        """Eq 28: the least variance of an unbiased estimate of each weight, the rest unknown.

        Args:
            experiments: How often the state is prepared and measured.

        Returns:
            A variance for each weight; infinite for one that the matrix cannot identify.

        Raises:
            GenboundError: The matrix is only a lower bound on the QFIM.
        """
        if self.method in ("hilbert-schmidt", "witness"):
            raise GenboundError("a lower bound on the QFIM gives no Cramer-Rao bound")
        shares = self.eigenvectors**2
        variance = shares[:, : self.rank] @ (1 / self.eigenvalues[: self.rank])
        blur = (self.noise_floor / self.eigenvalues[self.rank - 1]) ** 2 if self.rank else 0
        hidden = shares[:, self.rank :].sum(axis=1) > np.clip(blur, 1e-12, 1e-2)
        return np.where(hidden, np.inf, variance / checks.whole("experiments", experiments))

    def contradicts(self, modelled: Fisher) -> bool:
        """Test a model's QFIM against this measured lower bound.

        Args:
            modelled: The QFIM of a twin, at the same weights and rows.

        Returns:
            Whether the bound passes it by more than their errors.
        """
        room = _CONTRADICTION * math.hypot(self.trace_stderr, modelled.trace_stderr)
        if self.trace - modelled.trace > room + 1e-6 * self.trace:
            return True
        blur = _CONTRADICTION * np.linalg.norm(modelled.stderr, axis=0).max() + 1e-6 * self.trace
        excess = np.linalg.eigvalsh(self.value - modelled.value)[-1]
        return self.noise_norm is not None and bool(excess > self.noise_norm + blur)

    def findings(self) -> list[str]:
        """What it shows, in a few lines."""
        error = f" +- {self.trace_stderr:.2g} (shots)" if self.shots else ""
        error += "" if self.row_stderr is None else f" +- {self.row_stderr:.2g} (choice of rows)"
        spectrum = np.array2string(self.eigenvalues, precision=3, threshold=24, suppress_small=True)
        least = "" if self.resolved is None else "at least "
        rank = f"rank {least}{self.rank} of {len(self.value)}"
        lines = [
            f"{rank}, participation ratio {self.participation_ratio:.2f}, "
            f"trace {self.trace:.4g}{error}",
            f"eigenvalues {spectrum}",
        ]
        possible = self.twin.rank if self.twin else len(self.value)
        if self.resolved is not None and self.rank < possible:
            lines.append(unresolved_words(possible, self.shots_to_resolve))
        if self.redundant:
            where = " in the twin" if self.twin else ""
            lines.append(f"redundant{where}: {redundancy_words(self.redundant)}")
        return lines + ([] if self.fit is None else [str(self.fit)])

    def __str__(self) -> str:
        source = f"estimated from {self.shots:,} shots" if self.shots else "exact"
        heading = f"{self.name}, mean of {plural(self.rows, 'row')}, {source}"
        return "\n  ".join([heading, *self.findings()])


def unresolved_words(rank: int, shots: int | None) -> str:
    """What to say of a measured rank that is below the twin's."""
    if shots is None:
        return "the rest is not resolved at these shots"
    return (
        f"the twin's rank of {rank} is not resolved at these shots; about "
        f"{float(f'{shots:.2g}'):{',.0f' if shots < 1e12 else '.0e'}} in all would resolve it"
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
