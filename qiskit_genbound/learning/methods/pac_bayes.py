"""PAC-Bayes, with a posterior that is narrow only in the directions that change the model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import bounds, checks, limits
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.risk import one_draw_tail
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning.methods.base import Job, Method, Options, Proposal, quarter
from qiskit_genbound.learning.methods.posterior import SHAPES, Posterior, descend, shaped
from qiskit_genbound.runners.protocol import Runner

# The prior's standard deviations. Offering several costs the log of their number.
_WIDTHS = {"data-free": (0.8,), "learned": (0.04, 0.15)}
_DRAW_COUNTS = 4 ** np.arange(7)
_SEARCH_ROWS = 1024
_WORK = 4e10
_SAMPLING_SHARE = 0.1


class PacBayes(Method):
    """Certifies one circuit drawn from the posterior, or the predictor that draws for every row."""

    name = "pac-bayes"
    reads = ("prior", "shape", "shape_runner", "randomised")

    def uncounted(self, rows: int, preprocessing: bool, has_weights: bool, options: Options) -> int:
        if options.prior == "learned" and not has_weights:
            return quarter(rows)
        return super().uncounted(rows, preprocessing, has_weights, options)

    def check(self, job: Job) -> None:
        options = job.options
        checks.one_of("prior", options.prior or "data-free", _WIDTHS)
        checks.one_of("shape", options.shape or "gradients", SHAPES)
        if options.shape == "round":
            checks.unused('for shape="round"', shape_runner=options.shape_runner)
        limits.check_array(4 * job.model.n_weights**2, "the posterior", 'use method="holdout"')
        if options.shape_runner is not None and not isinstance(options.shape_runner, Runner):
            raise GenboundError("shape_runner must be a Simulator, Aer or Runtime")
        if options.prior == "learned" and (
            job.seen if job.weights is not None else not job.uncounted
        ):
            raise GenboundError(
                'a learned prior needs rows that are not counted; use prior="data-free", or pass '
                "seen=False if the weights never saw these rows"
            )

    def propose(self, job: Job) -> Proposal:
        unseen = job.weights is not None and not job.seen
        prior = job.options.prior or ("learned" if unseen else "data-free")
        origin, means, history = _starts(job, prior)
        widths, d = _WIDTHS[prior], len(job.live)
        steps = int(np.clip(_WORK / (768 * job.engine.work * len(job.model.outputs)) / 4, 12, 300))
        steps = min(steps, 3 * (job.training.steps or steps))
        axes = np.eye(job.model.n_weights)[:, job.live]
        fitted = [
            descend(
                job,
                Posterior(origin, mean, widths[0], 4.0, np.ones(d), axes),
                widths,
                steps,
                job.weights is None,
            )
            for mean in means
        ]
        best = min(fitted, key=lambda q: _forecast(job, q, len(widths))[0])
        if job.options.shape_runner is not None:
            best = shaped(job, best, job.options.shape_runner)
        variants = [replace(best, log_beta=best.log_beta + shift) for shift in (-1.6, -0.8, 0, 0.8)]
        posterior = min(variants, key=lambda q: _forecast(job, q, len(widths))[0])

        price = {"kl": posterior.kl, "s0": posterior.s0, "beta": math.exp(posterior.log_beta)}
        if job.options.randomised:
            repeats = max(1, min(400, 100_000 // job.n)) if job.runner.shots is None else 16
            price["nats"] = posterior.kl + math.log(len(widths))
            return Proposal(posterior.mean[None], [1], posterior.spread, repeats, price, history)
        draws = _forecast(job, posterior, len(widths), 2 * _DRAW_COUNTS[-1])[1]
        # Q and the number of draws are now frozen. These draws are the only ones that count.
        candidates, ratios = posterior.sample(draws, job.random)
        nats = ratios + math.log(draws * len(widths))
        totals = job.total_losses(candidates, *job.search_rows(_SEARCH_ROWS))
        chosen = one_draw_tail(totals, job.n, nats, job.delta, job.task.zero_one).argmin()
        price |= {"draws": draws, "nats": float(nats[chosen])}
        return Proposal(candidates[chosen][None], price=price, history=history)

    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        nats = proposal.price["nats"]
        if proposal.spread is None:
            return bounds.pac_bayes_draw(
                total_loss, job.n, nats, job.delta, zero_one=job.task.zero_one
            )
        sampling: dict[str, Any] = {
            "repeats": proposal.repeats,
            "sampling_delta": _SAMPLING_SHARE * job.delta,
        }
        return bounds.pac_bayes(total_loss / job.n, job.n, nats, job.delta, **sampling)


def _starts(job: Job, prior: str) -> tuple[Array, list[Array], list[float]]:
    """The prior's mean, the points to start the posterior from, and a training curve."""
    if prior == "learned":
        if job.weights is not None:
            return job.weights, [job.weights], []
        found = job.train(slice(job.uncounted))
        return found.weights, [found.weights], found.history
    origin = np.zeros(job.model.n_weights)
    if job.weights is not None:
        mean = origin.copy()
        mean[job.live] = job.wrapped(job.weights)[job.live]
        return origin, [mean], []
    # Distance from the prior costs nats, so strongly regularised fits are often the better start.
    decays = (0.1, 1.0, 3.0)[: job.training.starts if job.training.weight_decay is None else 1]
    fits = [job.train(slice(None), weight_decay=decay) for decay in decays]
    return origin, [job.wrapped(found.weights) for found in fits], fits[0].history


def _forecast(
    job: Job, posterior: Posterior, widths: int, most_trials: int = 2048
) -> tuple[float, int]:
    """The certificate to expect, and the number of draws that gives it, from trial draws."""
    X, targets = job.search_rows(_SEARCH_ROWS)
    trials = int(np.clip(_WORK / 8 / (job.engine.work * len(X)), 16, most_trials))
    trials = trials if job.task.zero_one and not job.options.randomised else min(trials, 256)
    draws, ratios = posterior.sample(trials, job.random)
    totals = job.total_losses(draws, X, targets)
    if job.options.randomised:
        mean_loss, kl = min(1.0, float(totals.mean()) / job.n), posterior.kl + math.log(widths)
        return bounds.pac_bayes(mean_loss, job.n, kl, job.delta).value, 1
    # The best of T draws is a low quantile of the trials. A few ranks, spaced by ratio, trace them.
    ranks = np.unique(np.geomspace(1, trials, 48).round().astype(int))
    order = np.argsort(one_draw_tail(totals, job.n, ratios + 4, job.delta, job.task.zero_one))
    totals, ratios = totals[order][ranks - 1], ratios[order][ranks - 1]
    forecasts = []
    for count in _DRAW_COUNTS[trials >= 2 * _DRAW_COUNTS].tolist():
        nats = ratios + math.log(count * widths)
        risks = one_draw_tail(totals, job.n, nats, job.delta, job.task.zero_one)
        chances = -np.diff((1 - np.append(0, ranks) / trials) ** count)
        forecasts.append((float(risks @ chances), count))
    return min(forecasts)
