"""Searches the sparse grid for the weights with the smallest Occam certificate."""

import math
from typing import NamedTuple

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.certificates.problem import Problem
from qiskit_genbound.certificates.split import Rows
from qiskit_genbound.checks import Array
from qiskit_genbound.training.losses import Loss

BITS = (2, 3, 4, 5)
_TEMPERATURES = (6.0, 3.0, 2.0, 1.2, 0.7, 0.3, 0.01)
_MOST_MOVES = 6000
_WORK = 1e11


class Found(NamedTuple):
    """The best point of a search: its certificate, its weights and their price."""

    risk: float
    weights: Array
    price: dict[str, float]


def search_grid(
    problem: Problem, rows: Rows, loss: Loss, trained: Array, surcharge: float
) -> Found:
    """The best certificate found, its weights and their price.

    Weights that the user gave are only rounded and thinned. Otherwise annealing runs from the
    trained weights and from zero, as often as a fixed amount of work allows.
    """
    grids = [_Grid(problem, rows, loss, bits, surcharge) for bits in BITS]
    moves = min(_MOST_MOVES, _WORK / (4 * problem.engine.work * len(rows)))
    sweeps = moves / max(len(problem.live), 1) / len(grids)
    if problem.weights is not None or sweeps < len(_TEMPERATURES):
        for grid in grids:
            grid.thin(grid.nearest(trained), int(sweeps * len(problem.live)))
    else:
        for run in range(min(6, int(sweeps // len(_TEMPERATURES)))):
            for grid in grids:
                grid.anneal(grid.nearest(trained * (run % 2 == 0)))
    return min((grid.best for grid in grids), key=lambda found: found.risk)


class _Grid:
    """Live weight i is level[i] / 2^bits of its period. Remembers the best point it is shown."""

    def __init__(
        self, problem: Problem, rows: Rows, loss: Loss, bits: int, surcharge: float
    ) -> None:
        self.problem, self.rows, self.loss, self.bits = problem, rows, loss, bits
        self.levels = np.arange(2**bits) - 2 ** (bits - 1)
        self.steps = problem.periods[problem.live] / 2**bits
        counts = np.arange(len(problem.live) + 1)
        self.nats = bounds.sparse_grid_nats(len(problem.live), counts, bits, len(BITS)) + surcharge
        self.best = Found(np.inf, np.empty(0), {})

    def nearest(self, weights: Array) -> Array:
        """The levels closest to `weights`."""
        rounded = np.round(self.problem.wrapped(weights)[self.problem.live] / self.steps)
        half = len(self.levels) // 2
        periodic = np.isfinite(self.problem.model.angles.periods[self.problem.live])
        return np.where(
            periodic, (rounded + half) % (2 * half) - half, rounded.clip(-half, half - 1)
        )

    def thin(self, point: Array, moves: int) -> None:
        """Zero the smallest weights in turn wherever that lowers the certificate."""
        risk = self._risk(point)
        for index in np.argsort(np.abs(point))[:moves]:
            trial = np.where(np.arange(len(point)) == index, 0, point)
            if point[index] and (lower := self._risk(trial)) < risk:
                point, risk = trial, lower

    def anneal(self, point: Array) -> None:
        """Resample one weight at a time over all its levels, ever more greedily."""
        problem = self.problem
        self._risk(point)
        for temperature in _TEMPERATURES:
            for index in problem.random.permutation(len(point)):
                outputs = self._along(point, index)
                nonzero = np.count_nonzero(point) - (point[index] != 0) + (self.levels != 0)
                totals = problem.task.losses(outputs, self.rows.y).mean(axis=1) * problem.n
                risks = self._tail(totals, nonzero)
                if risks.min() < self.best.risk:
                    point[index] = self.levels[risks.argmin()]
                    self._remember(risks.min(), point)
                smooth = self.loss.bounded(outputs, self.rows.y)[0].mean(axis=1)
                energy = (
                    min(problem.n, 1024) * (risks + min(temperature, 1) * smooth / 2) / temperature
                )
                point[index] = self.levels[
                    (energy - problem.random.gumbel(size=len(energy))).argmin()
                ]

    def _weights(self, points: Array) -> Array:
        weights = np.zeros((len(points), self.problem.model.n_weights))
        weights[:, self.problem.live] = points * self.steps
        return weights

    def _along(self, point: Array, index: int) -> Array:
        """The outputs at every level of one weight."""
        problem, size = self.problem, len(self.levels)
        # The output is a sinusoid in a weight that turns one gate, so three levels give them all.
        sinusoid = problem.model.angles.gate_counts[problem.live[index]] == 1
        tried = np.array([0, size // 4, size // 2]) if sinusoid else self.levels
        points = np.where(np.arange(len(point)) == index, tried[:, None], point)
        outputs = problem.engine.for_each(problem.model.angles, self._weights(points), self.rows.X)
        if not sinusoid:
            return outputs
        cosine, sine = (wave(2 * np.pi * self.levels / size) for wave in (np.cos, np.sin))
        mix = np.column_stack([(1 + cosine - sine) / 2, sine, (1 - cosine - sine) / 2])
        return (mix @ outputs.reshape(3, -1)).reshape(size, *outputs.shape[1:])

    def _tail(self, totals: Array, nonzero: Array | int) -> Array:
        nats = self.nats[nonzero] - math.log(self.problem.delta)
        return risk_tail(totals, self.problem.n, nats, self.problem.task.zero_one)

    def _risk(self, point: Array) -> float:
        totals = self.problem.total_losses(self._weights(point[None]), self.rows)
        risk = float(self._tail(totals, int(np.count_nonzero(point)))[0])
        if risk < self.best.risk:
            self._remember(risk, point)
        return risk

    def _remember(self, risk: float, point: Array) -> None:
        nonzero = int(np.count_nonzero(point))
        price = {"nats": float(self.nats[nonzero]), "bits": self.bits, "nonzero": nonzero}
        self.best = Found(float(risk), self._weights(point[None])[0], price)
