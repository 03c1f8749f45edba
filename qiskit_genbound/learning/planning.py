"""How many rows and shots a certificate will take."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from qiskit_genbound import bounds, checks
from qiskit_genbound.bounds.risk import one_draw_tail
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import half_spread, lipschitz
from qiskit_genbound.learning.certificate import Certificate
from qiskit_genbound.learning.certify import METHODS, certify
from qiskit_genbound.learning.gaps import class_complexity, pauli_complexity, weight_box
from qiskit_genbound.learning.methods.base import Options
from qiskit_genbound.learning.task import Classification, checked_labels
from qiskit_genbound.models.library import paper_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator, exact_twin, live_weights

_MOST_ROWS = 10**15
_MARGIN = 0.2
# Shots suffice once they flip this many votes in all, or this share of the room under the target.
_FLIPS, _FLIP_SHARE = 0.1, 0.02
_SHOT_LADDER = np.unique(2 * np.round(np.geomspace(1, 5e6, 160)).astype(int) - 1)
_PILOTED = ("holdout", "progressive", "occam", "pac-bayes")


@dataclass(frozen=True)
class Need:
    """What one method needs. None means that no number reaches the target.

    Attributes:
        status: That of the method's bound. The numbers themselves are forecasts.
        rows: Rows in all, the uncounted ones included.
        shots: Shots for each counted row; None for a method that needs exact values.
        error: The error that the forecast assumes.
    """

    method: str
    status: str
    rows: int | None
    counted: int | None
    shots: int | None
    error: float

    @property
    def total_shots(self) -> int | None:
        """Shots over all counted rows."""
        return self.counted and self.shots and self.counted * self.shots


@dataclass(frozen=True, repr=False)
class Forecast(Readable):
    """A `Need` for each method; index it by the method's name."""

    target: float
    delta: float
    basis: str
    needs: list[Need]

    def __getitem__(self, method: str) -> Need:
        return {need.method: need for need in self.needs}[method]

    def __str__(self) -> str:
        def cell(value: int | None) -> str:
            return "-" if value is None else f"{value:,}" if value < 10**9 else f"{value:.1e}"

        lines = [
            f"To certify an error of {self.target:g} at delta = {self.delta:g} (a forecast, "
            f"{self.basis})",
            f"{'method':<24}{'rows':>14}{'shots a row':>13}{'shots in all':>14}{'error':>8}  bound",
        ]
        for n in self.needs:
            rows = cell(n.rows) if n.rows else "out of reach"
            lines.append(
                f"{n.method:<24}{rows:>14}{cell(n.shots):>13}{cell(n.total_shots):>14}"
                f"{n.error:>8.3f}  {n.status}"
            )
        return "\n".join(lines)


def samples_needed(
    target: float,
    model: Model | None = None,
    X: Any = None,
    y: Any = None,
    runner: Runner | None = None,
    *,
    error: float | None = None,
    margin: float | None = None,
    delta: float = 0.05,
    seed: int | None = None,
    **options: Any,
) -> Forecast:
    """The rows and shots that each method, and each paper's formula, needs to certify `target`.

    With X and y, each method is tried on them in simulation, and its error, margins and price are
    held fixed while the rows grow. Those rows then inform a choice, so certify on other ones.

    Args:
        model: By default `paper_model(4)`.
        error: Without data, the error rate to expect; by default 0.
        margin: Without data, the distance of the outputs from the threshold; by default 0.2.
        options: Passed to `certify`, such as `preprocessor`.
    """
    target, delta = checks.fraction("target", target), checks.fraction("delta", delta)
    if X is None:
        checks.unused("without X", y=y, **options)
    else:
        checks.unused("with data, whose pilot run measures it", error=error, margin=margin)
    error = checks.fraction("error", error or 0.0, closed=True)
    margin = checks.non_negative("margin", _MARGIN if margin is None else margin)
    model, twin = model or paper_model(4), exact_twin(runner or Simulator(seed=0))
    d = len(live_weights(model, model.ideal))
    # Without a pilot: every live weight on a 3-bit grid, and 2 nats of KL for each.
    prices = {"occam": float(bounds.sparse_grid_nats(d, d, 3, 4)), "pac-bayes": 2.0 * d}
    pilots = {name: (error, prices.get(name, 0.0), np.array([margin])) for name in _PILOTED}
    if X is not None:
        pilots = {
            name: _pilot(certify(model, X, y, twin, name, delta, seed, **options), X, y)
            for name in _PILOTED
        }
    needs = []
    for name, (rate, nats, margins) in pilots.items():
        counted = _fewest(partial(_risk, name, rate, nats, delta), target)
        shots = counted and _shots(margins, max(_FLIPS / counted, _FLIP_SHARE * (target - rate)))
        rows = counted and _fewest(partial(_shortfall, name, counted, "preprocessor" in options), 0)
        needs.append(Need(name, "proved", rows, counted, shots, rate))
    rate, _, margins = pilots["holdout"]
    for name, status, risk in _uniform_risks(model, twin, rate, margins, delta):
        rows = _fewest(risk, target)
        needs.append(Need(name, status, rows, rows, None, rate))
    basis = (
        f"for an error of {error:g} and margins of {margin:g}"
        if X is None
        else f"from a pilot on {len(X):,} rows"
    )
    return Forecast(target, delta, basis, needs)


def _pilot(found: Certificate, X: Any, y: Any) -> tuple[float, float, Array]:
    """The error, the price in nats, and the margins of the rows that it gets right."""
    task, outputs = found.predictor.task, found.predictor.outputs(X)
    if not isinstance(task, Classification):
        raise GenboundError("rows and shots are forecast for classification only")
    margins = task.margins(outputs, task.encode(checked_labels(y, len(outputs))))
    size = np.diff(found.predictor.model.output_ranges).max() / 2 * min(outputs.shape[1], 2)
    return found.empirical, found.terms.get("nats", 0.0), margins[margins > 0] / size


def _shots(margins: Array, allowed: float) -> int | None:
    """The fewest shots at which at most the `allowed` share of right votes flips."""
    typical = (
        np.quantile(margins, np.linspace(0, 1, min(len(margins), 2000))).clip(max=1 - 1e-12)
        if len(margins)
        else margins
    )
    lead = typical / np.sqrt(1 - typical**2)
    flips = ndtr(-np.sqrt(_SHOT_LADDER)[:, None] * lead).sum(axis=1) / max(len(lead), 1)
    enough = np.flatnonzero(flips <= allowed)
    return int(_SHOT_LADDER[enough[0]]) if len(enough) else None


def _risk(method: str, rate: float, nats: float, delta: float, n: int) -> float:
    if method == "progressive":
        return bounds.progressive(
            rate * n, n, bounds.best_bet(max(rate, 1 / n), n, delta), delta
        ).value
    if method == "pac-bayes":
        return float(one_draw_tail(rate * n, n, nats, delta, zero_one=True))
    return float(risk_tail(rate * n, n, nats - math.log(delta), zero_one=True))


def _shortfall(method: str, counted: int, preprocessing: bool, rows: int) -> float:
    return counted - rows + METHODS[method].uncounted(rows, preprocessing, False, Options())


def _uniform_risks(
    model: Model, runner: Runner, rate: float, margins: Array, delta: float
) -> Iterator[tuple[str, str, Callable[[int], float]]]:
    """The bound at n rows of each method that holds for all weights and applies here."""
    program = runner.noise.program(model)
    norm = half_spread(model, program)
    with suppress(GenboundError):
        box, d = weight_box(model, program, None, None), model.n_weights
        width = float(np.quantile(margins, 0.01)) if len(margins) else 0.0
        if width > 0:
            cells = 2 ** math.ceil(math.log2(max(box.reach / width, 1)))
            yield (
                "net",
                "proved",
                partial(_risk, "occam", rate, box.d * math.log(cells) + math.log(24), delta),
            )
            unit = {
                "trace-norm": None,
                "chaining": bounds.chaining(d=box.d, n=10**6, reach=box.reach, norm=norm),
            }
            with suppress(GenboundError):
                unit["trace-norm"] = class_complexity(model, program, 10**6, "trace-norm")[0][0]
            for name, complexity in unit.items():
                if complexity is not None:
                    gap = bounds.rademacher_gap(
                        complexity, delta, loss_lipschitz=1 / width, nats=math.log(4)
                    )
                    yield name, "proved", partial(_scaled, rate, gap)
        constants = {"log_volume": bounds.log_cube_volume(d, 4 * math.pi), "log_m": 0.0}
        gap = bounds.qfim_gap(
            d=d, n=10**6, lipschitz=lipschitz(model, runner).value, delta=delta, **constants
        )
        yield "QFIM paper Eq 33, m = 1", "published", partial(_scaled, rate, gap)
        gap = bounds.rademacher_gap(pauli_complexity(box, 10**6, norm), delta)
        yield (
            "Pauli paper Eq 11 and 12",
            "proved for another loss",
            partial(_scaled, rate, gap),
        )


def _scaled(rate: float, gap: bounds.Bound, n: int) -> float:
    """Every one of these gaps falls as 1 / sqrt(n)."""
    return rate + gap.value * math.sqrt((gap.n or 1) / n)


def _fewest(bound: Callable[[int], float], target: float) -> int | None:
    low, high = 0, 1
    while bound(high) > target:
        low, high = high, 2 * high
        if high > _MOST_ROWS:
            return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if bound(middle) <= target else (middle, high)
    return high
