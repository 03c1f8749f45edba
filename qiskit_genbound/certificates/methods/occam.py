"""Occam's razor: search a countable set of weights, and pay for the choice by its prior mass."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from qiskit_genbound import bounds, checks
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.certificates.methods.base import (
    Count,
    Method,
    Proposal,
    given_or_trained,
)
from qiskit_genbound.certificates.methods.grid_search import BITS, Found, search_grid
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.simulator.runner import live_weights

# Fixed for good: a codebook chosen after seeing data would void the certificate.
_CODEBOOK_SEED = 20_241_211
_CODEBOOK_SIZE = 8192
_SEARCH_ROWS = 1024
_SEARCH_WORK = 2e10
# A random codebook only finds good weights in few dimensions.
_FEW_WEIGHTS = 12
_BOTH_PRIORS = {"codebook": 0.8, "grid": 0.2}
_GRID_DECAY = 0.5


@dataclass(frozen=True)
class Occam(Method):
    """R <= Bin(k, n, delta pi(w)).

    Attributes:
        prior: A sparse "grid" or a "codebook". By default both, if there are few weights.
    """

    name = "occam"
    bounds_any_rows = gives_one_circuit = True
    prior: str | None = None

    def __post_init__(self) -> None:
        if self.prior is not None:
            checks.one_of("prior", self.prior, _BOTH_PRIORS)

    def check(self, problem: Problem) -> None:
        if problem.call.has_weights and self.prior == "codebook":
            raise GenboundError('a codebook ignores given weights; use prior="grid" to round them')

    def training_options(self, call: Call) -> Collection[str] | None:
        return () if self.prior == "codebook" else super().training_options(call)

    def refine(self, problem: Problem, proposal: Proposal | None, split: Split) -> Proposal:
        both = not (self.prior or problem.call.has_weights) and len(problem.live) <= _FEW_WEIGHTS
        masses = _BOTH_PRIORS if both else {self.prior or "grid": 1.0}
        data = problem.encode_split(split)
        searched, found = data.counted[:_SEARCH_ROWS], []
        history: list[float] = []
        if "codebook" in masses:
            found.append(_search_codebook(problem, searched, -math.log(masses["codebook"])))
        if "grid" in masses:
            start, history = given_or_trained(problem, data.rows, _GRID_DECAY)
            loss, surcharge = problem.loss(data.rows), -math.log(masses["grid"])
            found.append(search_grid(problem, searched, loss, start, surcharge))
        best = min(found, key=lambda point: point.risk)
        return Proposal(problem.predictor(best.weights), best.price, history)

    def bound(self, count: Count) -> Bound:
        nats = count.proposal.price["nats"]
        return bounds.occam(
            count.total_loss, count.n, nats, count.delta, zero_one=count.task.zero_one
        )

    def forecast(self, outlook: Outlook) -> Curve:
        pilot, d = outlook.pilot(self), len(live_weights(outlook.model, outlook.model.ideal))
        on_three_bits = float(bounds.sparse_grid_nats(d, d, bits=3, bit_choices=len(BITS)))
        nats = (on_three_bits if pilot.nats is None else pilot.nats) - math.log(outlook.delta)
        return Curve(pilot, lambda n: float(risk_tail(pilot.rate * n, n, nats, zero_one=True)))


def _codebook(problem: Problem, size: int) -> Array:
    """Weights that depend on the circuit alone, uniform over each live weight's period."""
    book = np.zeros((size, problem.model.n_weights))
    draws = np.random.default_rng(_CODEBOOK_SEED).uniform(-0.5, 0.5, (size, len(problem.live)))
    book[:, problem.live] = draws * problem.periods[problem.live]
    return book


def _search_codebook(problem: Problem, rows: Rows, surcharge: float) -> Found:
    size = int(np.clip(_SEARCH_WORK / (problem.engine.work * len(rows)), 16, _CODEBOOK_SIZE))
    book, nats = _codebook(problem, size), bounds.codebook_nats(size) + surcharge
    losses = problem.total_losses(book, rows)
    # Later entries cost more, so only one with a new lowest loss can win.
    records = np.flatnonzero(losses < np.minimum.accumulate(np.append(np.inf, losses[:-1])))
    costs = nats[records] - math.log(problem.delta)
    risks = risk_tail(losses[records], problem.n, costs, problem.task.zero_one)
    best = int(records[risks.argmin()])
    price = {"nats": float(nats[best]), "codebook_entry": best + 1}
    return Found(float(risks.min()), book[best], price)
