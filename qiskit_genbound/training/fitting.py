"""Fits a model's weights on any runner."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import checked_labels
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.qfim import qfim_request, training_metric
from qiskit_genbound.models.model import Model
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.simulator.runner import live_weights
from qiskit_genbound.threads import serial_blas
from qiskit_genbound.training import optimisers
from qiskit_genbound.training.head import HeadObjective, head_loss, with_features
from qiskit_genbound.training.loss_gradient import Objective
from qiskit_genbound.training.losses import check_weighted_labels, loss_for, swing
from qiskit_genbound.training.task import batch_targets, infer_task

# optimiser: (steps, learning rate)
_DEFAULTS = {"lbfgs": (80, 1.0), "adam": (60, 0.2), "spsa": (300, 0.1), "natural": (20, 0.5)}
WEIGHT_DECAY, HEAD_DECAY = 0.005, 1.2
_HEAD_SPREAD = 0.1
_SCREENING_ROWS = 512
_THREADED_ROWS = 4096
_METRIC_ROWS = 32
_MEASURED_METRIC_ROWS = 2


@dataclass(frozen=True)
class TrainingOptions:
    """How to train. See `train`."""

    optimizer: str | None = None
    loss: str | None = None
    steps: int | None = None
    learning_rate: float | None = None
    starts: int | None = None
    weight_decay: float | None = None
    progress: bool | None = None
    class_weight: Any = None

    @classmethod
    def of(cls, options: dict[str, Any] | None) -> TrainingOptions:
        """Options from a user's keyword options."""
        for name in options or {}:
            checks.one_of("a training option", name, cls.__dataclass_fields__)
        return cls(**(options or {}))


@dataclass(frozen=True, repr=False)
class Fit(Readable):
    """Trained weights, and the training loss after each step of the run that found them.

    Attributes:
        weights: A value for each of the model's weights.
        history: The loss after each step.
        head: If one was trained, the outputs are `values @ head[:-1] + head[-1]`.
        model: The model whose observables give those values.
    """

    weights: Array
    history: list[float]
    head: Array | None = None
    model: Model | None = None

    def __str__(self) -> str:
        losses = f", loss {self.history[0]:.4g} -> {self.history[-1]:.4g}" if self.history else ""
        return f"Fit of {len(self.weights)} weights in {len(self.history)} steps{losses}"


def train(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    *,
    initial: Any = None,
    seed: int | None = None,
    task: str = "auto",
    classes: Any = None,
    head: bool = False,
    **options: Any,
) -> Fit:
    """Minimise a loss on these rows. Weights that cannot affect the output stay where they start.

    Args:
        model: The circuit, with its inputs, weights and observables.
        X: Rows of angles, with a column for each of the model's inputs.
        y: A label for each row, or for regression a number.
        runner: Where to train. With shots, every step measures its gradient.
        initial: Starting weights. By default several random starts are tried.
        seed: By default the runner's.
        task: As for `certify`.
        classes: The labels in the outputs' order, for rows that may not hold them all.
        head: Also train a linear head on the observables, as `certify` does.
        options: Any of the following.
        optimizer: "lbfgs" (the default on exact values), "adam" (the default on shots), "spsa" or
            "natural" (the QFIM paper's natural gradient).
        loss: "logistic" (the default for labels), "squared" or "cross-entropy".
        steps: Iterations of each start.
        learning_rate: For all optimisers but L-BFGS.
        starts: How many random starts; by default 6 on exact values, and 1 on shots or with a head.
        weight_decay: The loss gains this times `|w|^2 / rows`, in nats a row for the logistic loss.
            By default 0.005, and 1.2 with a head.
        class_weight: "balanced", or {label: weight} for each class's rows in the loss.
        progress: Show a bar; by default only on a terminal.

    Returns:
        The weights and the training curve. They carry no guarantee.

    Raises:
        GenboundError: The labels do not fit the model, or the optimiser does not suit the runner.
        LimitError: The circuit is past the runner's reach.

    Example:
        >>> data = gb.load_dataset("iris")
        >>> fit = gb.train(gb.paper_model(4), data.X * np.pi / 8, data.y, gb.Simulator(seed=0))
        >>> fit.history[-1] < fit.history[0]
        True
    """
    check_call(model, runner)
    X, settings = model.check_rows(X), TrainingOptions.of(options)
    labels = checked_labels(y, len(X))
    model = with_features(model) if checks.flag("head", head) else model
    model, meaning = infer_task(model, labels, task, classes, head=head)
    random = np.random.default_rng(runner.seed if seed is None else checks.whole("seed", seed, 0))
    check_weighted_labels(settings.class_weight, labels if classes is None else np.asarray(classes))
    targets = batch_targets(meaning, labels)
    loss = (
        head_loss(meaning, settings.loss)
        if head
        else loss_for(model, meaning, X, runner, settings.loss)
    )
    objective = Objective(
        model, X, targets, loss.weighted(settings.class_weight, targets), runner, random
    )
    if initial is not None:
        checks.unused("with initial weights", starts=settings.starts)
    start = None if initial is None else model.check_weights(initial)
    found = (
        fit_with_head(objective, settings, start, runner)
        if head
        else fit(objective, settings, start)
    )
    return replace(found, model=model)


def fit(objective: Objective, settings: TrainingOptions, initial: Array | None = None) -> Fit:
    """`train` on checked arguments."""
    model, exact = objective.model, objective.runner.exact
    settings = _completed(settings, exact)
    live = live_weights(model, model.ideal)
    if not len(live):
        return Fit(np.zeros(model.n_weights) if initial is None else initial, [])

    count = checks.whole(
        "starts", (6 if exact else 1) if settings.starts is None else settings.starts
    )
    starts = [initial] if initial is not None else _random_starts(objective, live, count)
    if not exact:
        _announce(objective, settings, starts)
    few = replace(
        objective, X=objective.X[:_SCREENING_ROWS], targets=objective.targets[:_SCREENING_ROWS]
    )
    screen = exact and len(starts) > 1 and len(objective.X) > _SCREENING_ROWS
    with _running(objective, settings, len(starts) + screen) as advance:
        first = few if screen else objective
        best = _lowest(_descend(first, settings, live, start, advance) for start in starts)
        return _descend(objective, settings, live, best.weights, advance) if screen else best


def fit_with_head(
    objective: Objective, settings: TrainingOptions, initial: Array | None, predicting: Runner
) -> Fit:
    """`fit` for a circuit and its head together. `predicting` is where they will run."""
    model, exact = objective.model, objective.runner.exact
    if settings.weight_decay is None:
        settings = replace(settings, weight_decay=HEAD_DECAY)
    if (settings := _completed(settings, exact)).optimizer == "natural":
        raise GenboundError('a head has no QFIM; use optimizer="lbfgs", "adam" or "spsa"')
    both = HeadObjective(objective, swing(model, objective.X, predicting), predicting.shots)
    live = live_weights(model, model.ideal)
    count = checks.whole("starts", 1 if settings.starts is None else settings.starts)
    starts = np.zeros((count if initial is None else 1, model.n_weights + both.size))
    starts[:, live] = _HEAD_SPREAD * objective.random.standard_normal((len(starts), len(live)))
    if initial is not None:
        starts[0, : model.n_weights] = initial
    if not exact:
        _announce(objective, settings, list(starts), both)
    free = np.r_[live, model.n_weights + np.arange(both.size)].astype(int)
    with _running(objective, settings, len(starts)) as advance:
        best = _lowest(_descend(objective, settings, free, s, advance, both) for s in starts)
    weights, head = both.parts(best.weights)
    return Fit(weights, best.history, head)


@contextmanager
def _running(
    objective: Objective, settings: TrainingOptions, descents: int
) -> Iterator[Callable[[], None]]:
    with (
        progress_bar("Training", (settings.steps or 0) * descents, settings.progress) as advance,
        serial_blas(len(objective.X) > _THREADED_ROWS),
    ):
        yield advance


def _lowest(fits: Iterable[Fit]) -> Fit:
    return min(fits, key=lambda found: found.history[-1] if found.history else np.inf)


def _completed(settings: TrainingOptions, exact: bool) -> TrainingOptions:
    """With the optimiser and the steps filled in."""
    name = checks.one_of(
        "optimizer", settings.optimizer or ("lbfgs" if exact else "adam"), _DEFAULTS
    )
    if name == "lbfgs" and not exact:
        raise GenboundError(
            'L-BFGS needs exact gradients; with shots use optimizer="adam" or "spsa"'
        )
    if name == "lbfgs":
        checks.unused("for L-BFGS, which finds its own steps", learning_rate=settings.learning_rate)
    steps = checks.whole("steps", _DEFAULTS[name][0] if settings.steps is None else settings.steps)
    return replace(settings, optimizer=name, steps=steps)


def _random_starts(objective: Objective, live: Array, count: int) -> list[Array]:
    starts = np.zeros((count, objective.model.n_weights))
    spreads = np.resize([0.3, 1.0], count)[:, None] if count > 1 else 0.6
    starts[:, live] = spreads * objective.random.standard_normal((count, len(live)))
    return list(starts)


def _metric_rows(objective: Objective) -> Array:
    return objective.X[: _METRIC_ROWS if objective.runner.exact else _MEASURED_METRIC_ROWS]


def _announce(
    objective: Objective,
    settings: TrainingOptions,
    starts: list[Array],
    with_head: HeadObjective | None = None,
) -> None:
    """Tell the runner of the whole run, so that one over budget never starts."""
    requests = (with_head or objective).requests(starts[0], slope=settings.optimizer != "spsa")
    if settings.optimizer == "spsa":
        requests *= 2
    elif settings.optimizer == "natural":
        requests.append(
            qfim_request(objective.model, starts[0], _metric_rows(objective), objective.runner)
        )
    calls = [[request] for request in requests] * (settings.steps or 0) * len(starts)
    objective.runner.foresee(objective.model, calls)


def _descend(
    objective: Objective,
    settings: TrainingOptions,
    live: Array,
    start: Array,
    advance: Callable[[], None],
    with_head: HeadObjective | None = None,
) -> Fit:
    assert settings.optimizer
    minimised = with_head or objective
    history: list[float] = []
    # The squared loss is about a hundred times flatter than the logistic one.
    unit = 0.01 if objective.loss.name == "squared" else 1.0
    penalty = WEIGHT_DECAY if settings.weight_decay is None else settings.weight_decay
    decay = unit * checks.non_negative("weight_decay", penalty) / len(objective.X)
    rate = (
        _DEFAULTS[settings.optimizer][1]
        if settings.learning_rate is None
        else settings.learning_rate
    )
    rate = checks.non_negative("learning_rate", rate)

    def whole(point: Array) -> Array:
        weights = start.copy()
        weights[live] = point
        return weights

    def value(point: Array) -> float:
        return minimised.value(whole(point)) + decay * float(point @ point)

    def slope(point: Array) -> tuple[float, Array]:
        loss, gradient = minimised.value_and_slope(whole(point))
        return loss + decay * float(point @ point), gradient[live] + 2 * decay * point

    def metric(point: Array) -> Array:
        at = objective.model, whole(point), _metric_rows(objective)
        return training_metric(*at, objective.runner)[np.ix_(live, live)]

    def report(loss: float) -> None:
        history.append(float(loss))
        advance()

    run = (start[live], settings.steps or 0, report)
    if settings.optimizer == "lbfgs":
        found = optimisers.lbfgs(slope, *run)
    elif settings.optimizer == "adam":
        found = optimisers.adam(slope, *run, rate)
    elif settings.optimizer == "spsa":
        found = optimisers.spsa(value, *run, rate, objective.random)
    else:
        found = optimisers.natural_gradient(slope, metric, *run, rate)
    return Fit(whole(found), history)
