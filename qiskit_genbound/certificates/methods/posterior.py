"""The Gaussian posterior of PAC-Bayes, and the descent that fits it to the certificate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds.tails import kl_tail
from qiskit_genbound.certificates.problem import Problem
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.estimates import jacobian
from qiskit_genbound.geometry.fisher import gram
from qiskit_genbound.geometry.qfim import training_metric
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.training.optimisers import AdamSteps

SHAPES = ("gradients", "qfim", "round")
_BATCH_ROWS = 256
_RESHAPES = 6


@dataclass(frozen=True)
class Posterior:
    """Q = N(mean, (I/s0^2 + beta F)^-1) against P = N(origin, s0^2 I), on the live weights.

    F = axes diag(curvatures) axes^T, and this one matrix serves both for sampling and for KL.
    """

    origin: Array
    mean: Array
    s0: float
    log_beta: float
    curvatures: Array
    axes: Array

    @property
    def shrink(self) -> Array:
        """Q's variance over P's, along each axis."""
        return 1 / (1 + math.exp(self.log_beta) * self.s0**2 * self.curvatures)

    @property
    def spread(self) -> Array:
        """A, with Q = mean + A times normal noise."""
        return self.axes * (self.s0 * np.sqrt(self.shrink))

    @property
    def kl(self) -> float:
        """KL(Q || P)."""
        distance = float(np.sum((self.mean - self.origin) ** 2))
        return bounds.shaped_kl(self.curvatures, self.s0, math.exp(self.log_beta), distance)

    def sample(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Draws, and log dQ/dP at each."""
        noise = random.standard_normal((count, len(self.curvatures)))
        draws = self.mean + noise @ self.spread.T
        from_origin = ((draws - self.origin) ** 2).sum(axis=1) / self.s0**2
        return draws, (from_origin - (noise**2).sum(axis=1) - np.log(self.shrink).sum()) / 2


def shaped(
    problem: Problem, counted: Rows, posterior: Posterior, shape: str, runner: Runner
) -> Posterior:
    """The posterior with F measured afresh. Any positive semidefinite F is valid."""
    live, model = problem.live, problem.model
    if shape == "round" or not len(live):
        return posterior
    exact = runner.exact
    if shape == "qfim":
        matrix = training_metric(model, posterior.mean, counted.X[: 16 if exact else 4], runner)
    else:
        rows = counted.X[: _BATCH_ROWS if exact else 32]
        # Gradients at draws from Q also see directions that are flat at the mean but curved.
        rows = np.resize(rows, (4 * _BATCH_ROWS, rows.shape[1])) if exact else rows
        draws = posterior.sample(len(rows), problem.random)[0]
        slopes = jacobian(model, draws, rows, runner)
        matrix = gram(slopes.reshape(-1, model.n_weights, 1))
    curvatures, vectors = np.linalg.eigh(matrix[np.ix_(live, live)])
    axes = np.zeros_like(posterior.axes)
    axes[live] = vectors
    return replace(
        posterior, curvatures=curvatures.clip(0) / max(curvatures[-1], 1e-300), axes=axes
    )


def descend(
    problem: Problem,
    data: Split,
    posterior: Posterior,
    shape: str,
    widths: tuple[float, ...],
    steps: int,
) -> Posterior:
    """Lower the certificate by stochastic gradients in beta, and in a mean that was not given."""
    twin, loss, direction = exact_twin(problem.runner), problem.loss(data.rows), AdamSteps()
    counted, move = data.counted, problem.weights is None
    X, targets = counted.X, counted.y
    overhead, rate = math.log(2 * math.sqrt(problem.n) * len(widths) / problem.delta), 0.05
    exchange = float(problem.n)
    for step in range(steps):
        if step % max(1, steps // _RESHAPES) == 0 and step < 0.75 * steps:
            posterior = shaped(problem, counted, posterior, shape, twin)
            posterior = min((replace(posterior, s0=s0) for s0 in widths), key=lambda q: q.kl)
        rows = problem.random.integers(problem.n, size=_BATCH_ROWS)
        noise = problem.random.standard_normal((_BATCH_ROWS, len(problem.live)))
        draws = posterior.mean + noise @ posterior.spread.T
        values, by_weight = twin.jacobian(problem.model, draws, X[rows])
        rate = 0.9 * rate + 0.1 * float(problem.task.losses(values, targets[rows]).mean())
        if step % 10 == 0:
            # How many nats of KL one unit of mean loss is worth, at the current certificate.
            low = min(max(rate, 1e-3), 0.9)
            risk = min(float(kl_tail(low, (posterior.kl + overhead) / problem.n)), 0.99)
            exchange = problem.n * math.log(risk * (1 - low) / (low * (1 - risk)))
        slopes = np.einsum("rk,rkd->rd", loss.bounded(values, targets[rows])[1], by_weight)
        slopes *= exchange / _BATCH_ROWS
        squeezed = 1 - posterior.shrink
        along_axes = ((slopes @ posterior.spread) * noise).sum(axis=0)
        by_beta = (squeezed @ squeezed - along_axes @ squeezed) / 2
        by_mean = slopes.sum(axis=0) + (posterior.mean - posterior.origin) / posterior.s0**2
        change = direction(np.append(by_mean[problem.live], by_beta)) * (1 - step / steps)
        mean = posterior.mean.copy()
        mean[problem.live] -= move * 0.1 * min(posterior.s0, 0.6) * change[:-1]
        posterior = replace(posterior, mean=mean, log_beta=posterior.log_beta - 0.15 * change[-1])
    return posterior
