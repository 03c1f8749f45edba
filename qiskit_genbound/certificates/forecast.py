"""How many rows and shots a certificate will take."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from qiskit_genbound import bounds, checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.certify import certify
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.gaps import pauli_complexity, weight_box
from qiskit_genbound.certificates.methods.base import METHODS, Method, option_names, resolve
from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.methods.uniform import FORECAST_ROWS
from qiskit_genbound.certificates.outlook import Curve, Outlook, Pilot
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import checked_labels
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import half_spread, lipschitz
from qiskit_genbound.models.library import paper_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.basis import group_terms
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator, exact_twin
from qiskit_genbound.training.head import with_features
from qiskit_genbound.training.task import Classification

_MOST_ROWS = 10**15
_MARGIN = 0.2
# Shots suffice once they flip this many votes in all, or this share of the room under the target.
_FLIPS, _FLIP_SHARE = 0.1, 0.02
_SHOT_LADDER = np.unique(2 * np.round(np.geomspace(1, 5e6, 160)).astype(int) - 1)


@dataclass(frozen=True)
class Need:
    """What one method needs. None means that no number reaches the target.

    Attributes:
        method: The method's name, or a paper's formula.
        status: That of the method's bound. The numbers themselves are forecasts.
        rows: Rows in all, the uncounted ones included.
        counted: The counted rows among them.
        shots: Shots for each circuit; None for a method that needs exact values.
        error: The error that the forecast assumes.
        circuits: How many each row takes, which is one for each measurement basis.
    """

    method: str
    status: str
    rows: int | None
    counted: int | None
    shots: int | None
    error: float
    circuits: int = 1

    @property
    def total_shots(self) -> int | None:
        """Shots over all counted rows."""
        return self.counted and self.shots and self.counted * self.circuits * self.shots


@dataclass(frozen=True, repr=False)
class Forecast(Readable):
    """A `Need` for each method; index it by the method's name.

    Attributes:
        target: The error to certify.
        delta: The chance that each certificate would be false.
        basis: What the forecast assumes, in words.
        needs: One for each method.
    """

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
            f"{'method':<24}{'rows':>14}{'shots a circuit':>17}{'shots in all':>14}"
            f"{'error':>8}  bound",
        ]
        for n in self.needs:
            rows = cell(n.rows) if n.rows else "out of reach"
            lines.append(
                f"{n.method:<24}{rows:>14}{cell(n.shots):>17}{cell(n.total_shots):>14}"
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
        target: The error rate to certify.
        model: By default `paper_model(4)`.
        X: Rows for a pilot run, as for `certify`.
        y: Their labels.
        runner: Whose noise counts; by default none. It is simulated exactly.
        error: Without data, the error rate to expect; by default 0.
        margin: Without data, the distance of the outputs from the threshold; by default 0.2.
        delta: The chance that the statement fails.
        seed: Fixes the pilot's split.
        options: Passed to `certify`, such as `preprocessor`. A method's go to that method. With
            `head`, only the methods that take one are forecast.

    Returns:
        A `Need` for each method.

    Raises:
        GenboundError: The task is a regression, the metric is not "error", or the pilot run is
            refused.

    Example:
        >>> gb.samples_needed(0.05)["holdout"].counted
        59
    """
    target, delta = checks.fraction("target", target), checks.fraction("delta", delta)
    of_methods = {name: options.pop(name) for name in option_names() & set(options)}
    if options.get("metric", "error") != "error":
        raise GenboundError('rows and shots are forecast for metric="error" only')
    if X is None:
        checks.unused("without X", y=y, **options)
    else:
        checks.unused("with data, whose pilot run measures it", error=error, margin=margin)
    error = checks.fraction("error", error or 0.0, closed=True)
    margin = checks.non_negative("margin", _MARGIN if margin is None else margin)
    model, twin = model or paper_model(4), exact_twin(runner or Simulator(seed=0))
    tried: dict[str, Pilot] = {}
    caveats: dict[str, None] = {}

    def pilot(method: Method) -> Pilot:
        if X is None:
            return Pilot(error, None, np.array([margin]))
        if method.name not in tried:
            found = certify(model, X, y, twin, method, delta, seed, **options)
            caveats.update(dict.fromkeys(_caveats(found)))
            tried[method.name] = _pilot(found, model, X, y)
        return tried[method.name]

    outlook, call = Outlook(model, twin, delta, pilot), Call("preprocessor" in options)
    needs, head = [], options.get("head", False)
    bases = len(group_terms((with_features(model) if head else model).outputs))
    for method, curve in _curves(outlook, of_methods, head):
        counted = _fewest(curve.risk, target)
        if counted is None or method.needs_exact_values:
            needs.append(Need(method.name, "proved", counted, counted, None, curve.pilot.rate))
            continue
        flips = max(_FLIPS / counted, _FLIP_SHARE * (target - curve.pilot.rate))
        rows, shots = _rows_in_all(method, call, counted), _shots(curve.pilot.margins, flips)
        needs.append(Need(method.name, "proved", rows, counted, shots, curve.pilot.rate, bases))
    for name, status, curve in () if head else _published(outlook):
        rows = _fewest(curve.risk, target)
        needs.append(Need(name, status, rows, rows, None, curve.pilot.rate))
    basis = f"for an error of {error:g} and margins of {margin:g}"
    if X is not None:
        basis = f"from a pilot on {len(X):,} rows{''.join(caveats)}"
    return Forecast(target, delta, basis, needs)


def _curves(
    outlook: Outlook, options: dict[str, Any], head: bool
) -> Iterator[tuple[Method, Curve]]:
    """The forecast of each method that has one, and that applies to the model."""
    outlook.pilot(Holdout())  # bad data is refused here, and not taken for a method's misfit
    for name, kind in METHODS.items():
        if kind.forecast is not Method.forecast and (kind.takes_a_head or not head):
            method = resolve(name, {k: v for k, v in options.items() if k in option_names(kind)})
            try:
                curve = method.forecast(outlook)
            except GenboundError:
                if not method.needs_exact_values:  # only those ask anything of the circuit
                    raise
                curve = None
            if curve is not None:
                yield method, curve


def _caveats(found: Certificate) -> Iterator[str]:
    if found.groups:
        yield "; each row that it needs is a new group"
    if found.withheld or "distinct_rows" in found.terms:
        yield "; these are not independent, and the rows that it needs must be"


def _pilot(found: Certificate, model: Model, X: Any, y: Any) -> Pilot:
    task, outputs = found.predictor.task, found.predictor.outputs(X)
    if not isinstance(task, Classification):
        raise GenboundError("rows and shots are forecast for classification only")
    margins = task.margins(outputs, task.encode(checked_labels(y, len(outputs), gaps=True)))
    circuit = circuit_of(found.predictor)
    ranges = (circuit.model if circuit else model).output_ranges
    widths = np.diff(ranges)
    if circuit and circuit.head is not None:
        widths = np.linalg.norm(widths * circuit.head[:-1], axis=0)
    size = widths.max() / 2 * min(outputs.shape[1], 2)
    return Pilot(found.empirical, found.terms.get("nats", 0.0), margins[margins > 0] / size)


def _rows_in_all(method: Method, call: Call, counted: int) -> int | None:
    return _fewest(lambda rows: counted - rows + method.uncounted(rows, call), 0)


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


def _published(outlook: Outlook) -> Iterator[tuple[str, str, Curve]]:
    """Each paper's formula, if the model has the Lipschitz constant that both need."""
    model, twin, delta = outlook.model, outlook.twin, outlook.delta
    pilot, program, d = outlook.pilot(Holdout()), twin.noise.program(model), model.n_weights
    with suppress(GenboundError):
        box, slope = weight_box(model, program, None, None), lipschitz(model, twin).value
        volume = bounds.log_cube_volume(d, 4 * math.pi)
        gap = bounds.qfim_gap(
            d=d, n=FORECAST_ROWS, log_volume=volume, log_m=0.0, lipschitz=slope, delta=delta
        )
        yield "QFIM paper Eq 33, m = 1", "published", Curve.of_gap(pilot, gap)
        complexity = pauli_complexity(box, FORECAST_ROWS, half_spread(model, program))
        curve = Curve.of_gap(pilot, bounds.rademacher_gap(complexity, delta))
        yield "Pauli paper Eq 11 and 12", "proved for another loss", curve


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
