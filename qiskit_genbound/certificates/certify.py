"""The procedure that owns the split, the preprocessing, the prior, the draws and delta."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor, in_double
from qiskit_genbound.certificates.counting import Candidate, Frozen
from qiskit_genbound.certificates.methods.base import Method, Proposal, resolve
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.proposal_records import proposal_key, recalled, remembered
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.data.reading import Reading
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.streams import MethodStream, method_generator
from qiskit_genbound.training.fitting import TrainingOptions
from qiskit_genbound.training.task import infer_task

_SAMPLES = 64


def certify(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    method: str | Method = "holdout",
    delta: float = 0.05,
    seed: int | None = None,
    weights: Any = None,
    seen: bool = True,
    train_runner: Runner | None = None,
    **options: Any,
) -> Certificate:
    """Train a predictor, and prove a bound on its error on new data.

    Args:
        X: Rows of angles, or with `preprocessor` rows of anything that it takes; or a `Split`,
            and then y is None.
        runner: Where the predictor will run. With shots, the certificate is for that many.
        method: "holdout", "progressive", "occam", "pac-bayes", "net", "trace-norm", "chaining",
            "local", or "best", which splits `delta` between several and returns the winner; or a
            `Method`. Its options, which `gb.methods` describes, may come as keywords.
        delta: The chance that the guarantee is false.
        seed: Fixes the split and every draw; by default the runner's. Trying several voids it.
        weights: Weights trained elsewhere; nothing is trained then.
        seen: Whether those weights may have seen these rows.
        train_runner: Where to train; by default the exact simulation of `runner`.
        preprocessor: An unfitted scikit-learn transformer. A clone is fitted on uncounted rows.
        uncounted: How many rows to set aside, if not the method's own choice.
        task: "classification", "regression" or "auto", where labels that are fractional or take
            more than 20 whole values mean regression.
        classes: The labels in the outputs' order; by default sorted. Of two, the second is +1.
        y_range: For regression, the targets that the ends of the observable's range stand for.
        loss: For regression, "squared" or "absolute" error, over that range and capped at 1.
        early_stop: With shots, stop each row's vote once it is decided.
        training: Options of `train`.
    """
    given = {"weights": weights, "seen": seen, "train_runner": train_runner}
    return freeze(
        model, X, y, runner, method=method, delta=delta, seed=seed, **given, **options
    ).count()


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
    preprocessor: Any = None,
    uncounted: int | None = None,
    task: str = "auto",
    classes: Any = None,
    y_range: Any = None,
    loss: str | None = None,
    early_stop: bool = False,
    training: dict[str, Any] | None = None,
    **method_options: Any,
) -> Frozen:
    """Everything in `certify` that comes before counting."""
    check_call(model, runner)
    check_call(model, train_runner or runner)
    call = Call(preprocessor is not None, weights is not None, seen, runner.exact)
    parts = _parts(resolve(method, method_options, _KEYWORDS), call)
    delta, settings = checks.fraction("delta", delta), TrainingOptions.of(training)
    _check_combination(call, runner, [part for part, _ in parts], training or {}, train_runner)
    seed = runner.seed if seed is None else checks.whole("seed", seed, 0)
    given = None if weights is None else model.check_weights(weights).copy()

    table = X.rows.X if isinstance(X, Split) else X
    split = _split(model, X, y, seed, uncounted, call.preprocessing)
    model, meaning = infer_task(model, split.rows.y, task, classes, y_range, loss)
    if early_stop and (runner.exact or not meaning.zero_one):
        raise GenboundError("early_stop applies to classification with a runner that takes shots")
    blank = CircuitPredictor(
        model,
        meaning,
        runner,
        centres=np.zeros((1, model.n_weights)),
        shares=np.ones(1),
        early_stop=early_stop,
        columns=list(map(str, table.columns)) if hasattr(table, "columns") else None,
        reading=Reading.of(table),
    )

    def candidate(position: int, part: Method, share: float) -> Candidate:
        own = split
        if own.uncounted is None:
            own = split.setting_aside(part.uncounted(len(split.rows), call))
        search, draws = (method_generator(seed, position, stream) for stream in MethodStream)
        fitted = replace(blank, preprocessor=_fitted(preprocessor, own.free), random=draws)
        sizes = len(own.counted), len(own.free)
        problem = Problem(
            fitted, call, *sizes, delta * share, given, train_runner, settings, search
        )
        return Candidate(part, _proposal(part, problem, own, seed), own, share)

    candidates = [candidate(position, *part) for position, part in enumerate(parts)]
    return Frozen(candidates, model, runner, delta, seed, call.has_weights and not seen)


_KEYWORDS = set(inspect.signature(freeze).parameters) - {"method_options"}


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
    if not runner.independent_rows:
        raise GenboundError(
            "error mitigation ties rows together, which voids a certificate; turn it off"
        )
    read = [method.training_options(call) for method in methods]
    if None not in read:
        used = {"progress", *(name for names in read for name in names or ())}
        idle = {f"training's {name}": value for name, value in training.items() if name not in used}
        checks.unused("where nothing is trained", train_runner=train_runner, **idle)


def _split(
    model: Model, X: Any, y: Any, seed: int, uncounted: int | None, preprocessing: bool
) -> Split:
    if not isinstance(X, Split):
        return Split.shuffled(X if preprocessing else model.check_rows(X), y, seed, uncounted)
    checks.unused("with a Split, which has the labels", y=y)
    if X.uncounted is not None:
        checks.unused("with a Split that has set rows aside", uncounted=uncounted)
    return X.setting_aside(uncounted)


def _fitted(preprocessor: Any, free: Rows) -> Any:
    if preprocessor is None:
        return None
    if not len(free):
        raise GenboundError("the preprocessor needs uncounted rows to be fitted on")
    from sklearn.base import clone

    return clone(preprocessor).fit(in_double(free.X), free.y)


def _proposal(method: Method, problem: Problem, split: Split, seed: int) -> Proposal:
    """The method's proposal, or the one that a ledger keeps from an earlier try."""
    method.check(problem)
    return problem.runner.recall(
        key=lambda: proposal_key(problem, split, method, seed),
        make=lambda: method.refine(problem, method.propose(problem, split.free), split),
        write=lambda made: remembered(made, problem),
        read=lambda record: recalled(record, problem),
    )
