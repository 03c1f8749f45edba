"""Train on some rows and count errors on the rest."""

import math
from dataclasses import replace

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning.methods.base import Job, Method, Options, Proposal, quarter


class Holdout(Method):
    """R <= Bin(k, n, delta)."""

    name = "holdout"

    def uncounted(self, rows: int, preprocessing: bool, has_weights: bool, options: Options) -> int:
        return 0 if has_weights else quarter(rows)

    def check(self, job: Job) -> None:
        if job.weights is not None and job.seen:
            other = "net" if job.runner.shots is None else "occam"
            raise GenboundError(
                "the weights may have been trained on these rows, which voids a hold-out bound; "
                f'use method="{other}" or "pac-bayes", or pass seen=False if they never saw them'
            )
        if job.weights is None and not job.uncounted:
            raise GenboundError("a hold-out certificate needs uncounted rows to train on")

    def propose(self, job: Job) -> Proposal:
        if job.weights is not None:
            return Proposal(job.weights[None])
        found = job.train(slice(job.uncounted))
        return Proposal(found.weights[None], history=found.history)

    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        bound = bounds.holdout(total_loss, job.n, job.delta, zero_one=job.task.zero_one)
        if job.runner.shots is None:
            return bound
        drifting = bounds.kl_inverse(total_loss / job.n, -math.log(job.delta) / job.n)
        return replace(bound, terms={**bound.terms, "bound_under_drift": drifting})
