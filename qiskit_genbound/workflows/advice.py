"""What would lower a certificate next. Every figure here is a forecast, and enters no bound."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import rel_entr

from qiskit_genbound import bounds
from qiskit_genbound.certificates import wording
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor, circuit_of
from qiskit_genbound.certificates.counting import Candidate
from qiskit_genbound.certificates.split import Rows
from qiskit_genbound.display import Readable, printable
from qiskit_genbound.errors import LimitError
from qiskit_genbound.estimators.baseline import Baseline
from qiskit_genbound.simulator.runner import Simulator, exact_twin

# A step is worth naming if it lowers the bound by this much, and by this share of it.
_LEAST_GAIN, _LEAST_SHARE = 0.01, 0.05
_MORE_ROWS = 4
# A bound this large has been capped, and no forecast can be read from it.
_VACUOUS = 0.99
# Of these factors on the shots, the first that leaves at most that share of what they now cost.
_MORE_SHOTS, _SHOT_NOISE_LEFT = (4, 16, 64, 256, 1024), 0.1
# Shots are simulated on this many rows, repeated if need be, or on as many as the work allows.
_FEWEST_TRIED, _MOST_TRIED, _WORK = 500, 4000, 2 * 10**8
# Weights are costly once the bound pays this many times the nats that delta alone would cost.
_COSTLY = 3
# Classes are uneven once the commonest leaves less than this share to all others.
_UNEVEN = 0.3


@dataclass(frozen=True, repr=False)
class Advice(Readable):
    """A step to take after an analysis.

    Attributes:
        step: "more rows", "more shots", "fewer weights" or "nothing"; or where none of those would
            help, "more labels", "another model", "another method" or "mend the rows".
        reason: Why, in words.
        forecast: About the bound after that step, where it can be foreseen.
    """

    step: str
    reason: str
    forecast: float | None = None

    def __str__(self) -> str:
        return f"{self.step.capitalize()}. {self.reason}"


def advise(
    found: Certificate, winner: Candidate, train_error: float | None, baseline: Baseline | None
) -> list[Advice]:
    """The steps that are worth taking. The first is the cheapest that does half as well as any."""
    if found.withheld:
        way_out = printable(found.withheld.split("; ", 1)[-1])
        return [Advice("mend the rows", f"There is no guarantee yet. To get one, {way_out}.")]
    if found.value >= _VACUOUS and winner.method.sees_counted_rows:
        why = f'"{found.method}" says nothing on so few rows; hold-out pays nothing for weights.'
        return [Advice("another method", why)]
    slack, circuit = _Slack(found), circuit_of(found.predictor)
    shots = (circuit and circuit.runner.shots) or 0
    risk = _risks_by_shots(found, winner.split.counted)
    shot_noise = risk(shots) - risk(None) if risk else 0.0
    cheapest_first = [
        *(_shots(slack, shots, risk) if risk else ()),
        *_weights(slack, winner, train_error, shot_noise),
        *_model(slack, baseline),
        *_labels(slack),
        *_rows(slack),
    ]
    least = max(_LEAST_GAIN, _LEAST_SHARE * found.value)
    worthwhile = [(gain, advice) for gain, advice in cheapest_first if gain >= least]
    if not worthwhile:
        why = (
            f"The bound is close to the counted {slack.noun} of {slack.words(found.empirical)}, so "
            "more rows or shots would gain little."
        )
        return [Advice("nothing", why)]
    most = max(gain for gain, _ in worthwhile)
    return [advice for _, advice in sorted(worthwhile, key=lambda pair: pair[0] < most / 2)]


_Steps = Iterator[tuple[float, Advice]]


@dataclass(frozen=True)
class _Slack:
    """Reads any method's bound as kl(counted loss || bound) = nats / n, to vary one part of it."""

    found: Certificate

    @property
    def nats(self) -> float:
        error, bound = self.found.empirical, min(self.found.value, 1 - 1e-9)
        return float(rel_entr([error, 1 - error], [bound, 1 - bound]).sum()) * (self.found.n or 1)

    def bound(self, less_error: float = 0.0, nats: float | None = None, times: int = 1) -> float:
        budget = (self.nats if nats is None else nats) / (times * (self.found.n or 1))
        return bounds.kl_inverse(float(np.clip(self.found.empirical - less_error, 0, 1)), budget)

    @property
    def noun(self) -> str:
        return "error" if self.found.predictor.task.zero_one else "loss"

    def words(self, loss: float) -> str:
        return f"{loss:.1%}" if self.found.predictor.task.zero_one else f"{loss:.3g}"

    def step(self, name: str, change: str, forecast: float) -> tuple[float, Advice]:
        reason = f"{change} would bring the bound to about {self.words(forecast)}."
        return self.found.value - forecast, Advice(name, reason, forecast)


def _rows(slack: _Slack) -> _Steps:
    found = slack.found
    unit = "distinct rows" if "distinct_rows" in found.terms else "rows"
    unit = "groups" if found.groups else unit
    if found.value >= _VACUOUS:
        yield found.value, Advice("more rows", f"Too few {unit} were counted to say anything.")
        return
    change = (
        f"If the counted {slack.noun} stays at {slack.words(found.empirical)}, {_MORE_ROWS} times "
        f"the {unit}"
    )
    yield slack.step("more rows", change, slack.bound(times=_MORE_ROWS))


def _labels(slack: _Slack) -> _Steps:
    if "labelled_bound" in (terms := slack.found.terms):
        change = (
            f"{terms['unlabelled']:,} counted rows have no label, and count as errors. If they are "
            "like the others, labelling them"
        )
        yield slack.step("more labels", change, terms["labelled_bound"])


def _risks_by_shots(found: Certificate, counted: Rows) -> Callable[[int | None], float] | None:
    """From a number of shots to the simulated loss, if the predictor takes any and is in reach."""
    circuit = found.predictor
    if not isinstance(circuit, CircuitPredictor) or circuit.runner.exact:
        return None

    @cache
    def risk(shots: int | None) -> float:
        runner, random = Simulator(circuit.runner.noise, shots, 0), np.random.default_rng(0)
        tried = replace(circuit, runner=runner, random=random)
        return replace(found, predictor=tried).risk(rows.X, rows.y)

    with suppress(LimitError):
        affordable = _WORK // exact_twin(circuit.runner).engine(circuit.model).work
        if affordable >= _FEWEST_TRIED:
            rows = counted[np.arange(min(affordable, _MOST_TRIED)) % len(counted)]
            risk(circuit.runner.shots)
            return risk
    return None


def _shots(slack: _Slack, shots: int, risk: Callable[[int | None], float]) -> _Steps:
    now, exact = risk(shots), risk(None)
    if slack.bound(now - exact) > slack.found.value - _LEAST_GAIN:
        return
    enough = exact + _SHOT_NOISE_LEFT * (now - exact)
    more = next(
        (k * shots for k in _MORE_SHOTS if risk(k * shots) <= enough), _MORE_SHOTS[-1] * shots
    )
    change = (
        f"In simulation, shot noise raises the {slack.noun} from {slack.words(exact)} to "
        f"{slack.words(now)}. Taking {more:,} shots, not {shots:,},"
    )
    yield slack.step("more shots", change, slack.bound(now - risk(more)))


def _weights(
    slack: _Slack, winner: Candidate, train_error: float | None, shot_noise: float
) -> _Steps:
    found, for_delta = slack.found, -math.log(slack.found.delta or 1)
    if winner.method.sees_counted_rows:
        priced = "nats" in found.terms or "gap" in found.terms
        if priced and slack.nats > _COSTLY * for_delta:
            change = "Most of the bound pays for the weights, which hold-out does not. Half as many"
            yield slack.step(
                "fewer weights", change, slack.bound(nats=(slack.nats + for_delta) / 2)
            )
    elif train_error is not None:
        terms = found.terms
        counted = terms.get("labelled_empirical", terms.get("error_rate", found.empirical))
        counted = float(np.clip(counted - shot_noise, 0, 1))  # the training error is exact
        at_least = 1 - bounds.kl_inverse(1 - counted, for_delta / (found.n or 1))
        trained_on = winner.split.units_in(found.uncounted)
        at_most = bounds.kl_inverse(train_error, for_delta / max(trained_on, 1))
        why = (
            f"Shot noise aside, the {slack.noun} is {slack.words(train_error)} on the training "
            f"rows and {slack.words(counted)} on the counted ones. Try fewer layers or qubits."
        )
        # No forecast can be made of a smaller model. It ranks as if it closed half of the gap.
        if at_least > at_most:
            yield (counted - train_error) / 2, Advice("fewer weights", why)


def _model(slack: _Slack, baseline: Baseline | None) -> _Steps:
    found, guessing = slack.found, wording.guessing_error(slack.found)
    misses_a_class = found.classes is not None and wording.mostly_missed(found.classes)
    if misses_a_class and found.metric == "error" and guessing is not None and guessing < _UNEVEN:
        why = "This one misses most of a rare class; --metric balanced weighs the classes alike."
        yield math.inf, Advice("another model", why)
    elif misses_a_class or (guessing is not None and found.empirical >= guessing):
        why = "This one misses most of a class, or does no better than one constant answer."
        yield found.value, Advice("another model", f"{why} Try other features or circuits.")
    elif baseline and baseline.verdict == "worse":
        change = f"This one is worse than {baseline.name}. A circuit that matched it"
        yield slack.step("another model", change, slack.bound(baseline.own_error - baseline.error))
