"""PAC-Bayes, with a posterior that is narrow only in the directions that change the model."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_genbound import bounds, checks, limits
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.risk import one_draw_tail
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.methods.base import (
    Count,
    Method,
    Proposal,
    quarter,
)
from qiskit_genbound.certificates.methods.posterior import SHAPES, Posterior, descend, shaped
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import live_weights
from qiskit_genbound.streams import Stream, generator

# The prior's standard deviations. Offering several costs the log of their number.
_WIDTHS = {"data-free": (0.8,), "learned": (0.04, 0.15)}
# Distance from the prior costs nats, so strongly regularised fits are often the better start.
_DECAYS = (0.1, 1.0, 3.0)
_FIRST_LOG_BETA = 4.0
_LOG_BETA_SHIFTS = (-1.6, -0.8, 0, 0.8)
_DRAW_COUNTS = 4 ** np.arange(7)
_SEARCH_ROWS = 1024
_WORK = 4e10
_SAMPLING_SHARE = 0.1
_GUESSED_NATS_A_WEIGHT = 2.0


@dataclass(frozen=True)
class PacBayes(Method):
    """Certifies one circuit drawn from the posterior, or the predictor that draws for every row.

    Attributes:
        prior: "data-free", or "learned" on a quarter of the rows. Weights that never saw the
            rows make a learned one by default.
        shape: What shapes the posterior: output "gradients", the "qfim", or nothing: "round".
        shape_runner: Measure that shape here, from shots if it takes them.
        randomised: Certify the predictor that draws fresh weights for every row.
    """

    name = "pac-bayes"
    bounds_any_rows = gives_one_circuit = True
    prior: str | None = None
    shape: str = "gradients"
    shape_runner: Runner | None = None
    randomised: bool = False

    def __post_init__(self) -> None:
        if self.prior is not None:
            checks.one_of("prior", self.prior, _WIDTHS)
        if checks.one_of("shape", self.shape, SHAPES) == "round":
            checks.unused('for shape="round"', shape_runner=self.shape_runner)
        if not isinstance(self.shape_runner, Runner | None):
            raise GenboundError("shape_runner must be a Simulator, Aer or Runtime")
        if self.randomised not in (True, False):
            raise GenboundError(f"randomised must be true or false, not {self.randomised!r}")

    def uncounted(self, rows: int, call: Call) -> int:
        learns = self.prior == "learned" and not call.has_weights
        return quarter(rows) if learns else super().uncounted(rows, call)

    def check(self, problem: Problem) -> None:
        limits.check_array(4 * problem.model.n_weights**2, "the posterior", 'use method="holdout"')
        call = problem.call
        has_unseen_source = not call.seen if call.has_weights else problem.uncounted > 0
        if self.prior == "learned" and not has_unseen_source:
            raise GenboundError(
                'a learned prior needs rows that are not counted; use prior="data-free", or pass '
                "seen=False if the weights never saw these rows"
            )

    def training_options(self, call: Call) -> Collection[str] | None:
        return ("steps", "loss") if call.has_weights else None

    def propose(self, problem: Problem, free: Rows) -> Proposal | None:
        """The mean of a learned prior."""
        unseen = problem.call.has_weights and not problem.call.seen
        if (self.prior or ("learned" if unseen else "data-free")) == "data-free":
            return None
        if problem.weights is not None:
            return Proposal(problem.predictor(problem.weights))
        found = problem.train(problem.encode(free))
        return Proposal(problem.predictor(found.weights), history=found.history)

    def refine(self, problem: Problem, proposal: Proposal | None, split: Split) -> Proposal:
        data = problem.encode_split(split)
        widths = _WIDTHS["learned" if proposal else "data-free"]
        origin, means, history = _starts(problem, data.rows, proposal)
        posterior = self._fitted(problem, data, origin, means, widths)
        price = {"kl": posterior.kl, "s0": posterior.s0, "beta": math.exp(posterior.log_beta)}
        if self.randomised:
            repeats = max(1, min(400, 100_000 // problem.n)) if problem.runner.exact else 16
            price["nats"] = posterior.kl + math.log(len(widths))
            predictor = problem.predictor(posterior.mean, spread=posterior.spread)
            return Proposal(predictor, price, history, repeats, {"sampling_share": _SAMPLING_SHARE})

        searched = data.counted[:_SEARCH_ROWS]
        draws = _expected(problem, searched, posterior, len(widths), False, 2 * _DRAW_COUNTS[-1])[1]
        # Q and the number of draws are now frozen. These draws are the only ones that count.
        candidates, ratios = posterior.sample(draws, problem.random)
        nats = ratios + math.log(draws * len(widths))
        totals = problem.total_losses(candidates, searched)
        chosen = one_draw_tail(
            totals, problem.n, nats, problem.delta, problem.task.zero_one
        ).argmin()
        price |= {"draws": draws, "nats": float(nats[chosen])}
        return Proposal(problem.predictor(candidates[chosen]), price, history)

    def counted_outputs(self, proposal: Proposal, X: Any, seed: int) -> Array:
        assert isinstance(proposal.predictor, CircuitPredictor)
        return replace(proposal.predictor, random=generator(seed, Stream.COUNTED_DRAWS)).outputs(X)

    def bound(self, count: Count) -> Bound:
        proposal, n, delta = count.proposal, count.n, count.delta
        nats = proposal.price["nats"]
        if not self.randomised:
            return bounds.pac_bayes_draw(
                count.total_loss, n, nats, delta, zero_one=count.task.zero_one
            )
        sampling_delta = proposal.details["sampling_share"] * delta
        return bounds.pac_bayes(
            count.total_loss / n,
            n,
            nats,
            delta,
            repeats=proposal.repeats,
            sampling_delta=sampling_delta,
        )

    def forecast(self, outlook: Outlook) -> Curve:
        pilot, d = outlook.pilot(self), len(live_weights(outlook.model, outlook.model.ideal))
        nats, delta = (
            _GUESSED_NATS_A_WEIGHT * d if pilot.nats is None else pilot.nats,
            outlook.delta,
        )
        if self.randomised:
            return Curve(pilot, lambda n: bounds.pac_bayes(pilot.rate, n, nats, delta).value)
        return Curve(pilot, lambda n: float(one_draw_tail(pilot.rate * n, n, nats, delta, True)))

    def _fitted(
        self,
        problem: Problem,
        data: Split,
        origin: Array,
        means: list[Array],
        widths: tuple[float, ...],
    ) -> Posterior:
        """The posterior with the smallest expected certificate. Any other would be valid too."""

        def expected(posterior: Posterior) -> float:
            searched = data.counted[:_SEARCH_ROWS]
            return _expected(problem, searched, posterior, len(widths), self.randomised)[0]

        work = 3072 * problem.engine.work * len(problem.model.outputs)
        steps = int(np.clip(_WORK / work, 12, 300))
        steps = min(steps, 3 * (problem.training.steps or steps))
        round_shape = np.ones(len(problem.live)), np.eye(len(origin))[:, problem.live]
        starts = (
            Posterior(origin, mean, widths[0], _FIRST_LOG_BETA, *round_shape) for mean in means
        )
        best = min(
            [descend(problem, data, q, self.shape, widths, steps) for q in starts], key=expected
        )
        if self.shape_runner is not None:
            best = shaped(problem, data.counted, best, self.shape, self.shape_runner)
        variants = (replace(best, log_beta=best.log_beta + shift) for shift in _LOG_BETA_SHIFTS)
        return min(variants, key=expected)


def _starts(
    problem: Problem, rows: Rows, learned: Proposal | None
) -> tuple[Array, list[Array], list[float]]:
    """The prior's mean, the points to start the posterior from, and a training curve."""
    if learned is not None:
        assert isinstance(learned.predictor, CircuitPredictor)
        return learned.predictor.centres[0], [learned.predictor.centres[0]], learned.history
    origin = np.zeros(problem.model.n_weights)
    if problem.weights is not None:
        mean = origin.copy()
        mean[problem.live] = problem.wrapped(problem.weights)[problem.live]
        return origin, [mean], []
    tried = problem.training.starts if problem.training.weight_decay is None else 1
    fits = [problem.train(rows, weight_decay=decay) for decay in _DECAYS[:tried]]
    return origin, [problem.wrapped(found.weights) for found in fits], fits[0].history


def _expected(
    problem: Problem,
    rows: Rows,
    posterior: Posterior,
    widths: int,
    randomised: bool,
    most_trials: int = 2048,
) -> tuple[float, int]:
    """The certificate to expect, and the number of draws that gives it, from trial draws."""
    trials = int(np.clip(_WORK / 8 / (problem.engine.work * len(rows)), 16, most_trials))
    trials = trials if problem.task.zero_one and not randomised else min(trials, 256)
    draws, ratios = posterior.sample(trials, problem.random)
    totals = problem.total_losses(draws, rows)
    if randomised:
        mean_loss, kl = min(1.0, float(totals.mean()) / problem.n), posterior.kl + math.log(widths)
        return bounds.pac_bayes(mean_loss, problem.n, kl, problem.delta).value, 1
    # The best of T draws is a low quantile of the trials. A few ranks, spaced by ratio, trace them.
    ranks = np.unique(np.geomspace(1, trials, 48).round().astype(int))
    order = np.argsort(
        one_draw_tail(totals, problem.n, ratios + 4, problem.delta, problem.task.zero_one)
    )
    totals, ratios = totals[order][ranks - 1], ratios[order][ranks - 1]
    forecasts = []
    for count in _DRAW_COUNTS[trials >= 2 * _DRAW_COUNTS].tolist():
        nats = ratios + math.log(count * widths)
        risks = one_draw_tail(totals, problem.n, nats, problem.delta, problem.task.zero_one)
        chances = -np.diff((1 - np.append(0, ranks) / trials) ** count)
        forecasts.append((float(risks @ chances), count))
    return min(forecasts)
