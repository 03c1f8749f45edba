"""Brackets a model's empirical Rademacher complexity between a search and a proof."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import bounds, checks, limits
from qiskit_genbound.certificates.gaps import (
    box_geometry,
    class_complexity,
    pauli_complexity,
    weight_box,
)
from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import checked_ranges, half_spread
from qiskit_genbound.models.angles import Range
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import only_program
from qiskit_genbound.papers.landscape import Landscapes, ascent, random_search
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.simulator.states import to_matrices

# The chance that a Monte Carlo upper end, with its margin, is still too low.
MONTE_CARLO_DELTA = 1e-6
_SAMPLED_NUMBERS = 2**22


@dataclass(frozen=True, repr=False)
class Bracket(Readable):
    """lower <= the empirical Rademacher complexity <= upper.

    Attributes:
        lower: The mean over random signs of the best value found. An estimate, from below.
        upper: The smallest proved bound. If it was sampled, it includes a margin that fails with
            probability 1e-6.
        lower_stderr: The standard error from the random signs.
        upper_stderr: The same for the upper end; zero if it has a closed form.
        upper_name: Which of `bounds` is the upper end.
        bounds: Every proved bound that applies.
    """

    lower: float
    upper: float
    lower_stderr: float
    upper_stderr: float
    upper_name: str
    bounds: dict[str, float]

    def __str__(self) -> str:
        others = ", ".join(f"{name} {value:.4g}" for name, value in self.bounds.items())
        return (
            f"Rademacher complexity between {self.lower:.4g} +- {self.lower_stderr:.2g} (search) "
            "and "
            f"{self.upper:.4g} (proved, by {self.upper_name})\n  {others}"
        )


def rademacher(
    model: Model,
    X: Any,
    runner: Runner,
    seed: int | None = None,
    *,
    method: str = "ascent",
    trials: int = 100,
    starts: int | None = None,
    steps: int | None = None,
    samples: int | None = None,
    weight_range: Any = None,
) -> Bracket:
    """E sup_w mean_j(s_j f(x_j; w)) over random signs s, for exact values under the runner's noise.

    Args:
        model: The circuit, with its inputs, weights and observables.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Whose noise counts. It is simulated exactly.
        seed: Fixes the draws; by default the runner's seed.
        method: "ascent" (multi-start gradient ascent) or "random" (the Pauli paper's Algorithm 1).
        trials: Draws of the signs.
        starts: Starts of each ascent; by default 8.
        steps: Steps of each ascent; by default 60.
        samples: Weight vectors in each random search; by default 10,000.
        weight_range: The domain of every weight; by default its period, or +-2 pi if it has none.

    Returns:
        An estimate from below, and the smallest proved bound.

    Raises:
        GenboundError: The model has no weights or several observables, or the runner pools copies.
        LimitError: The circuit is past the runner's reach.
    """
    check_call(model, runner)
    X, twin = model.check_rows(X), exact_twin(runner)
    only_program(runner.noise, model, "Rademacher complexity")
    if len(model.outputs) > 1 or not model.weights:
        raise GenboundError("Rademacher complexity needs a model with weights and one observable")
    if checks.one_of("method", method, ("ascent", "random")) == "ascent":
        checks.unused('for method="ascent"', samples=samples)
    else:
        checks.unused('for method="random"', starts=starts, steps=steps)
    trials = checks.whole("trials", trials, 2)
    starts = checks.whole("starts", 8 if starts is None else starts)
    steps = checks.whole("steps", 60 if steps is None else steps)
    samples = checks.whole("samples", 10_000 if samples is None else samples)
    domain = checked_ranges(None, weight_range)[1]
    centre, halfwidths, wraps = box_geometry(model, domain)
    low, high = centre - halfwidths, centre + halfwidths
    random = np.random.default_rng(runner.seed if seed is None else checks.whole("seed", seed, 0))
    limits.check_array(trials * len(X), "the random signs", "use fewer trials or rows")
    signs = random.choice([-1.0, 1.0], (trials, len(X)))

    maker = Landscapes(model, twin)
    proved = _closed_forms(model, twin, X, domain)
    if maker.split:
        limits.check_array(
            3 * len(X) * 4 ** len(maker.split.wires), "the encoded states", "use fewer rows"
        )
        states = maker.states(X)
        landscapes = (maker.of_sum(row @ states / len(X), X[0]) for row in signs)
    else:
        landscapes = (maker.of_rows(X, row) for row in signs)
    found = np.array(
        [
            ascent(landscape, low, high, wraps, starts, steps, random)
            if method == "ascent"
            else random_search(landscape, low, high, samples, random)
            for landscape in landscapes
        ]
    )
    # A constant in the output adds mean(s) times itself, which averages to zero: remove its noise.
    observable = maker.split.observable if maker.split else model.outputs[0]
    found -= signs.mean(axis=1) * observable.get((), 0.0)
    lower, lower_error, errors = found.mean(), found.std(ddof=1) / math.sqrt(trials), {}

    if maker.split:
        norm, traceless = maker.split.norm, maker.split.traceless
        proved["trace norm"] = bounds.trace_norm_complexity(
            to_matrices(states), norm=norm, traceless=traceless
        ).value
        draws = int(np.clip(_SAMPLED_NUMBERS // max(states.shape[1], len(X) // 8), 64, 40_000))
        batches = (random.choice([-1.0, 1.0], (64, len(X))) for _ in range(draws // 64))
        sampled = np.concatenate([_ceilings(batch, states, norm, traceless) for batch in batches])
        margin = 2 * norm * math.sqrt(-math.log(MONTE_CARLO_DELTA) / (2 * len(X) * len(sampled)))
        proved["sampled trace norm"] = float(sampled.mean()) + margin
        errors["sampled trace norm"] = float(sampled.std() / math.sqrt(len(sampled)))
        # The ceiling of the same signs moves with the search, and its mean is known far better.
        ceilings = _ceilings(signs, states, norm, traceless)
        slope = np.clip(np.cov(found, ceilings)[0, 1] / (ceilings.var(ddof=1) or np.inf), 0, 1)
        adjusted = found - slope * (ceilings - sampled.mean())
        lower = adjusted.mean()
        lower_error = math.hypot(
            adjusted.std(ddof=1) / math.sqrt(trials), slope * errors["sampled trace norm"]
        )
    name = min(proved, key=lambda key: proved[key])
    lower = float(np.clip(lower, 0, proved[name]))  # sampling error alone could carry it outside
    return Bracket(lower, proved[name], float(lower_error), errors.get(name, 0.0), name, proved)


def _closed_forms(model: Model, runner: Runner, X: Array, domain: Range) -> dict[str, float]:
    program = runner.noise.program(model)
    norm = half_spread(model, program)
    proved = {"the output's size": norm}
    seen = (float(X.min(initial=0)), float(X.max(initial=0)))
    with suppress(GenboundError):
        ((by_purity, _),) = class_complexity(model, program, len(X), "trace-norm")
        proved["purity"] = by_purity.value
    with suppress(GenboundError):
        ((chained, _),) = class_complexity(model, program, len(X), "chaining", seen, domain)
        proved["chaining"] = chained.value
        proved["Pauli paper Eq 11"] = pauli_complexity(
            weight_box(model, program, seen, domain), len(X), norm
        ).value
    return proved


def _ceilings(signs: Array, states: Array, norm: float, traceless: bool) -> Array:
    """B times the trace norm of each signed mean state, less the best multiple of the identity."""
    summed = signs @ states / len(states)
    eigenvalues = np.linalg.eigvalsh(to_matrices(summed))
    if traceless:
        eigenvalues = eigenvalues - np.median(eigenvalues, axis=1, keepdims=True)
    return norm * np.abs(eigenvalues).sum(axis=1)
