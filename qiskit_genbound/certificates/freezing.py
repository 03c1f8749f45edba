"""The procedure that owns the split, the preprocessing, the prior, the draws and delta."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy from sklearn.base import clone

from qiskit_genbound import checks
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor, in_double
from qiskit_genbound.certificates.class_list import ClassList, list_classes
from qiskit_genbound.certificates.counting import Candidate, Frozen
from qiskit_genbound.certificates.earlier_runs import never_trained, resumed
from qiskit_genbound.certificates.methods.base import Method, Proposal, free_rows, resolve
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.proposal_records import proposal_key, recalled, remembered
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.certificates.tally import METRICS
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.streams import MethodStream, method_generator
from qiskit_genbound.training.fitting import TrainingOptions
from qiskit_genbound.training.head import head_width, with_features
from qiskit_genbound.training.losses import check_weighted_labels
from qiskit_genbound.training.missing_cells import fill_values, filled, numbers_with_gaps
from qiskit_genbound.training.task import infer_task, task_kind

_UNSEEN = "the weights never saw these rows"
_FRESH_START = "the initial weights were fixed without these rows"
KNOWN_LABELS = "the list of labels was known in advance"


def freeze(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    *,
    method: str | Method = "holdout",
    delta: float = 0.05,
    seed: int | None = None,
    weights: Any = None,
    seen: bool = True,
    train_runner: Runner | None = None,
    groups: Any = None,
    independent: bool = False,
    metric: str = "error",
    preprocessor: Any = None,
    uncounted: int | None = None,
    task: str = "auto",
    classes: Any = None,
    y_range: Any = None,
    loss: str | None = None,
    early_stop: bool = False,
    training: dict[str, Any] | None = None,
    head: bool = False,
    initial: Any = None,
    **method_options: Any,
) -> Frozen:
    """Everything in `certify` that comes before counting."""
    check_call(model, runner)
    check_call(model, train_runner or runner)
    call = Call(
        preprocessor is not None,
        weights is not None,
        seen,
        runner.exact,
        head=checks.flag("head", head),
    )
    model = with_features(model) if head else model
    chosen = for_metric(resolve(method, method_options, _KEYWORDS), metric, call)
    parts = _parts(chosen, call)
    delta, settings = checks.fraction("delta", delta), TrainingOptions.of(training)
    _check_combination(call, runner, [part for part, _ in parts], training or {}, train_runner)
    if metric == "balanced" and settings.class_weight is None:
        settings = replace(settings, class_weight="balanced")
    root = runner.split_seed if seed is None else checks.whole("seed", seed, 0)
    given = None if weights is None else model.check_weights(weights).copy()
    if call.has_weights:
        checks.unused(
            "with weights, which are not trained further", initial=initial, head=head or None
        )
    start = None if initial is None else model.check_weights(initial).copy()
    if start is not None:
        checks.unused("with initial weights", starts=settings.starts)

    table = X.rows.X if isinstance(X, Split) else X
    rows = X if isinstance(X, Split) or call.preprocessing else _angles(model, X)
    whole = _split(rows, y, root, uncounted, groups, independent)
    kind = task_kind(model, whole.rows.y, task, classes, y_range, head)
    if kind == "regression" and metric != "error":
        raise GenboundError(f'metric="{metric}" has no meaning for regression')
    if early_stop and (runner.exact or kind == "regression"):
        raise GenboundError("early_stop applies to classification with a runner that takes shots")
    check_weighted_labels(settings.class_weight, whole.rows.y)

    def frozen(split: Split) -> Frozen:
        own_call, listed = replace(call, earlier=split.earlier), ClassList(classes)
        promises = [_UNSEEN] if call.has_weights and not seen else []
        promises += [] if start is None else [_FRESH_START]
        if kind == "classification" and classes is None:
            if call.has_weights or split.uncounted == 0 or split.earlier:
                promises.append(KNOWN_LABELS)
            else:
                free = free_rows(chosen, split, own_call)
                listed = list_classes(split, free, 2 if head else max(2, len(model.outputs)))
        circuit, meaning = infer_task(
            model, split.rows.y, kind, listed.classes, y_range, loss, head
        )
        blank = CircuitPredictor(
            circuit,
            meaning,
            runner,
            centres=np.zeros((1, model.n_weights)),
            shares=np.ones(1),
            early_stop=early_stop,
            columns=list(map(str, table.columns)) if hasattr(table, "columns") else None,
            reading=TableReading.of(table),
            head=np.zeros((len(circuit.outputs) + 1, head_width(meaning))) if head else None,
        )

        def candidate(position: int, part: Method, share: float) -> Candidate:
            own = split.setting_aside(max(free_rows(part, split, own_call), listed.rows)).thinned()
            search, draws = (method_generator(root, position, stream) for stream in MethodStream)
            fitted = replace(_prepared(blank, preprocessor, own), random=draws)
            sizes = len(own.rows) - len(own.free), len(own.free)
            problem = Problem(
                fitted,
                own_call,
                *sizes,
                delta * share,
                given,
                train_runner,
                settings,
                search,
                start,
            )
            return Candidate(part, _proposal(part, problem, own, root), own, share)

        candidates = [candidate(position, *part) for position, part in enumerate(parts)]
        doubted = replace(split, doubt=split.doubt or listed.doubt)
        return Frozen(candidates, doubted, circuit, runner, delta, root, metric, tuple(promises))

    return resumed(runner, whole, root, frozen)


_KEYWORDS = set(inspect.signature(freeze).parameters) - {"method_options"}


def for_metric(method: Method, metric: str, call: Call) -> Method:
    """The method, or its one part that can bound the metric."""
    if checks.one_of("metric", metric, METRICS) == "error":
        return method
    for part, _ in method.parts(call):
        if part.bounds_classes:
            return part
    raise GenboundError(
        f'metric="{metric}" needs a bound for each class, which method "{method.name}" does not '
        'give; use method="holdout"'
    )


def _parts(method: Method, call: Call) -> list[tuple[Method, float]]:
    parts = method.parts(call)
    if min(share for _, share in parts) <= 0 or sum(share for _, share in parts) > 1 + 1e-12:
        raise GenboundError(
            f'the shares of delta in method "{method.name}" must add up to at most 1'
        )
    return parts


def _check_combination(
    call: Call,
    runner: Runner,
    methods: Sequence[Method],
    training: dict[str, Any],
    train_runner: Runner | None,
) -> None:
    if call.has_weights and call.preprocessing:
        raise GenboundError(
            "weights trained elsewhere need their own preprocessing; pass angles as X"
        )
    if not (call.has_weights or call.seen):
        raise GenboundError("seen=False has no meaning without weights")
    for method in methods if call.head else ():
        if not method.takes_a_head:
            raise GenboundError(
                f'method "{method.name}" does not pay for the weights of a head; use '
                'method="holdout", or leave the head out'
            )
    if not runner.independent_rows:
        raise GenboundError(
            "error mitigation and init_qubits=False tie rows together, which voids a certificate; "
            "leave that option out"
        )
    read = [method.training_options(call) for method in methods]
    if None not in read:
        used = {"progress", *(name for names in read for name in names or ())}
        idle = {f"training's {name}": value for name, value in training.items() if name not in used}
        checks.unused("where nothing is trained", train_runner=train_runner, **idle)


def _angles(model: Model, X: Any) -> Any:
    """X, checked as the model's inputs but for its gaps. A frame stays one, for its groups."""
    if X is None:
        return model.check_rows(X)
    numbers = numbers_with_gaps("X", X)
    shape = model.check_rows(np.where(np.isnan(numbers), 0.0, numbers)).shape
    return X if hasattr(X, "columns") else numbers.reshape(shape)


def _split(
    X: Any, y: Any, seed: int, uncounted: int | None, groups: Any, independent: bool
) -> Split:
    if not isinstance(X, Split):
        return Split.shuffled(X, y, seed, uncounted, groups=groups, independent=independent)
    checks.unused("with a Split, which has the labels and the groups", y=y, groups=groups)
    if X.uncounted is not None:
        checks.unused("with a Split that has set rows aside", uncounted=uncounted)
    return X.trusted(independent).setting_aside(uncounted)


def _prepared(blank: CircuitPredictor, preprocessor: Any, split: Split) -> CircuitPredictor:
    """The predictor with what it learns from the free rows before its circuit."""
    fill = None if split.earlier else fill_values(split.free.X, preprocessor)
    if preprocessor is None:
        return replace(blank, fill=fill)
    if not len(split.free):
        raise GenboundError("the preprocessor needs uncounted rows to be fitted on")
    free: Rows = split.free.labelled if len(split.free.labelled) else split.free
    fitted = clone(preprocessor).fit(in_double(filled(free.X, fill or [])), free.y)
    return replace(blank, fill=fill, preprocessor=fitted)


def _proposal(method: Method, problem: Problem, split: Split, seed: int) -> Proposal:
    """The method's proposal, or the one that a ledger keeps from an earlier try."""

    def make() -> Proposal:
        return method.refine(problem, method.propose(problem, split.free.labelled), split)

    method.check(problem)
    return problem.runner.recall(
        key=lambda: proposal_key(problem, split, method, seed),
        make=never_trained if split.earlier or split.recalled else make,
        write=lambda made: remembered(made, problem),
        read=lambda record: recalled(record, problem),
    )
