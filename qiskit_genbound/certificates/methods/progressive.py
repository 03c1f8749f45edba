"""Progressive validation: each block of rows first tests the model, and then trains it."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.methods.base import (
    Count,
    Method,
    Proposal,
)
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.training.fitting import Fit

_BLOCKS = 24
_FIRST_SHARE = 10
_FRESH_START_EVERY = 4
# Bets are tuned to the mean loss so far, which starts from this guess and tends to fall.
_PRIOR_LOSS, _PRIOR_ROWS, _LEARNING = 0.025, 25, 0.7


@dataclass(frozen=True)
class Progressive(Method):
    """Certifies the predictor that uses, for each new row, a snapshot picked at random."""

    name = "progressive"

    def uncounted(self, rows: int, call: Call) -> int:
        return max(1, round(rows / _FIRST_SHARE), super().uncounted(rows, call))

    def check(self, problem: Problem) -> None:
        if problem.call.has_weights or not problem.uncounted:
            raise GenboundError(
                'method "progressive" trains its own weights, starting on uncounted rows; for '
                'weights trained elsewhere use method="net", or "holdout" with seen=False'
            )

    def training_options(self, call: Call) -> None:
        return None

    def refine(self, problem: Problem, proposal: Proposal | None, split: Split) -> Proposal:
        rows = problem.encode(split.rows)
        # Early rows teach the most, so early blocks are the shortest.
        edges = np.unique(
            np.geomspace(problem.uncounted, len(rows), _BLOCKS + 1).round().astype(int)
        )
        found: Fit | None = None
        snapshots, bets, lost = [], [], 0.0
        for block, (start, stop) in enumerate(pairwise(edges)):
            # A block's snapshot and bet are settled before its rows are looked at.
            found = _retrained(problem, rows[:start], found, block)
            rate = (lost + _PRIOR_LOSS * _PRIOR_ROWS) / (start - edges[0] + _PRIOR_ROWS)
            snapshots.append(found.weights)
            bets.append(bounds.best_bet(_LEARNING * rate, problem.n, problem.delta))
            scaled_loss = problem.total_losses(found.weights[None], rows[start:stop])[0]
            lost += scaled_loss * (stop - start) / problem.n
        sizes = np.diff(edges).tolist()
        return Proposal(
            problem.predictor(np.array(snapshots), snapshot_shares(sizes, bets)),
            history=found.history if found else [],
            details={"sizes": sizes, "bets": bets},
        )

    def counted_outputs(self, proposal: Proposal, X: Any, seed: int) -> Array:
        predictor, sizes = proposal.predictor, proposal.details["sizes"]
        assert isinstance(predictor, CircuitPredictor)
        tested_by = np.repeat(np.arange(len(sizes)), sizes)
        return predictor.outputs(X, lambda rows: predictor.centres[tested_by[rows]])

    def bound(self, count: Count) -> Bound:
        sizes, bets = (count.proposal.details[name] for name in ("sizes", "bets"))
        by_block = np.add.reduceat(count.losses, np.cumsum([0, *sizes[:-1]]))
        bound = bounds.progressive(by_block, sizes, bets, count.delta)
        return replace(bound, terms={**bound.terms, "snapshots": len(sizes)})

    def forecast(self, outlook: Outlook) -> Curve:
        pilot, delta = outlook.pilot(self), outlook.delta

        def risk(n: int) -> float:
            bet = bounds.best_bet(max(pilot.rate, 1 / n), n, delta)
            return bounds.progressive(pilot.rate * n, n, bet, delta).value

        return Curve(pilot, risk)


def snapshot_shares(sizes: list[int], bets: list[float]) -> Array:
    """The chance that a new row gets each snapshot."""
    stakes = np.multiply(sizes, np.expm1(np.negative(bets)))
    return stakes / stakes.sum()


def _retrained(problem: Problem, earlier: Rows, last: Fit | None, block: int) -> Fit:
    fits = [] if last is None else [problem.train(earlier, last.weights)]
    if block % _FRESH_START_EVERY == 0:
        fits.append(problem.train(earlier))
    return min(fits, key=lambda fit: fit.history[-1] if fit.history else -np.inf)
