"""Train on some rows and count errors on the rest."""

import math
from dataclasses import dataclass, replace

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.certificates.methods.base import (
    Count,
    Method,
    Proposal,
)
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.certificates.problem import Problem
from qiskit_genbound.certificates.split import Rows
from qiskit_genbound.errors import GenboundError


@dataclass(frozen=True)
class Holdout(Method):
    """R <= Bin(k, n, delta)."""

    name = "holdout"
    bounds_any_rows = bounds_classes = takes_a_head = gives_one_circuit = True

    def check(self, problem: Problem) -> None:
        if problem.call.has_weights and problem.call.seen:
            other = "net" if problem.runner.exact else "occam"
            raise GenboundError(
                "the weights may have been trained on these rows, which voids a hold-out bound; "
                f'use method="{other}" or "pac-bayes", or pass seen=False if they never saw them'
            )
        if not (problem.call.has_weights or problem.uncounted):
            raise GenboundError("a hold-out certificate needs uncounted rows to train on")

    def propose(self, problem: Problem, free: Rows) -> Proposal:
        if problem.weights is not None:
            return Proposal(problem.predictor(problem.weights))
        found = problem.train(problem.encode(free))
        return Proposal(problem.trained(found), history=found.history)

    def bound(self, count: Count) -> Bound:
        bound = bounds.holdout(count.total_loss, count.n, count.delta, zero_one=count.task.zero_one)
        if count.runner.exact:
            return bound
        drifting = bounds.kl_inverse(count.total_loss / count.n, -math.log(count.delta) / count.n)
        return replace(bound, terms={**bound.terms, "bound_under_drift": drifting})

    def forecast(self, outlook: Outlook) -> Curve:
        pilot, nats = outlook.pilot(self), -math.log(outlook.delta)
        return Curve(pilot, lambda n: float(risk_tail(pilot.rate * n, n, nats, zero_one=True)))
