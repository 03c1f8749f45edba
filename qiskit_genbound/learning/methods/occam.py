"""Occam's razor: search a countable set of weights, and pay for the choice by its prior mass."""

import math

import numpy as np

from qiskit_genbound import bounds, checks
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning.methods.base import Job, Method, Proposal, given_or_trained
from qiskit_genbound.learning.methods.grid_search import search_grid

# Fixed for good: a codebook chosen after seeing data would void the certificate.
_CODEBOOK_SEED = 20_241_211
_CODEBOOK_SIZE = 8192
_SEARCH_ROWS = 1024
_SEARCH_WORK = 2e10
# A random codebook only finds good weights in few dimensions.
_FEW_WEIGHTS = 12


class Occam(Method):
    """R <= Bin(k, n, delta pi(w)), over a sparse grid, a codebook, or both."""

    name = "occam"
    reads = ("prior",)

    def check(self, job: Job) -> None:
        checks.one_of("prior", job.options.prior or "grid", ("grid", "codebook"))
        if job.weights is not None and job.options.prior == "codebook":
            raise GenboundError('a codebook ignores given weights; use prior="grid" to round them')

    def propose(self, job: Job) -> Proposal:
        shares = {"codebook": 0.8, "grid": 0.2} if len(job.live) <= _FEW_WEIGHTS else {"grid": 1.0}
        if job.options.prior or job.weights is not None:
            shares = {job.options.prior or "grid": 1.0}
        rows = job.search_rows(_SEARCH_ROWS)
        found, history = [], []
        if "codebook" in shares:
            found.append(_search_codebook(job, *rows, -math.log(shares["codebook"])))
        if "grid" in shares:
            start = given_or_trained(job, weight_decay=0.5)
            history = start.history
            found.append(search_grid(job, *rows, start.centres[0], -math.log(shares["grid"])))
        _, weights, price = min(found, key=lambda candidate: candidate[0])
        return Proposal(weights[None], price=price, history=history)

    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        nats = proposal.price["nats"]
        return bounds.occam(total_loss, job.n, nats, job.delta, zero_one=job.task.zero_one)


def codebook(job: Job, size: int) -> Array:
    """Weights that depend on the circuit alone, uniform over each live weight's period."""
    book = np.zeros((size, job.model.n_weights))
    draws = np.random.default_rng(_CODEBOOK_SEED).uniform(-0.5, 0.5, (size, len(job.live)))
    book[:, job.live] = draws * job.periods[job.live]
    return book


def _search_codebook(
    job: Job, X: Array, targets: Array, surcharge: float
) -> tuple[float, Array, dict[str, float]]:
    size = int(np.clip(_SEARCH_WORK / (job.engine.work * len(X)), 16, _CODEBOOK_SIZE))
    book, nats = codebook(job, size), bounds.codebook_nats(size) + surcharge
    losses = job.total_losses(book, X, targets)
    # Later entries cost more, so only one with a new lowest loss can win.
    records = np.flatnonzero(losses < np.minimum.accumulate(np.append(np.inf, losses[:-1])))
    risks = risk_tail(
        losses[records], job.n, nats[records] - math.log(job.delta), job.task.zero_one
    )
    best = records[risks.argmin()]
    return (
        float(risks.min()),
        book[best],
        {"nats": float(nats[best]), "codebook_entry": int(best) + 1},
    )
