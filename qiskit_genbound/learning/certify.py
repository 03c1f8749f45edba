"""The procedure that owns the split, the preprocessing, the prior, the draws and delta."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data.reading import Reading
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import checked_ranges
from qiskit_genbound.learning.certificate import Certificate
from qiskit_genbound.learning.counting import count
from qiskit_genbound.learning.gaps import GAP_METHODS
from qiskit_genbound.learning.methods.base import Job, Method, Options, Proposal
from qiskit_genbound.learning.methods.holdout import Holdout
from qiskit_genbound.learning.methods.occam import Occam
from qiskit_genbound.learning.methods.pac_bayes import PacBayes
from qiskit_genbound.learning.methods.progressive import Progressive
from qiskit_genbound.learning.methods.uniform import Gap, Net
from qiskit_genbound.learning.predictor import Predictor, in_double, to_angles
from qiskit_genbound.learning.task import checked_labels, infer_task
from qiskit_genbound.learning.training import Settings
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.streams import MethodStream, Stream, generator, method_generator

_SAMPLES = 64
_ALL = (Holdout(), Occam(), PacBayes(), Progressive(), Net(), *map(Gap, GAP_METHODS))
METHODS: dict[str, Method] = {method.name: method for method in _ALL}


@dataclass(frozen=True)
class Prepared:
    """Frozen predictors whose rows have not been counted yet.

    Attributes:
        first: The job and the predictor of the method with the largest share of delta.
        finish: Counts the rows, and returns the best certificate.
    """

    first: tuple[Job, Predictor]
    finish: Callable[[], Certificate]


def certify(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    method: str = "holdout",
    delta: float = 0.05,
    seed: int | None = None,
    weights: Any = None,
    seen: bool = True,
    train_runner: Runner | None = None,
    **options: Any,
) -> Certificate:
    """Train a predictor, and prove a bound on its error on new data.

    Args:
        X: Rows of angles, or with `preprocessor` rows of anything that it takes.
        runner: Where the predictor will run. With shots, the certificate is for that many.
        method: "holdout", "progressive", "occam", "pac-bayes", "net", "trace-norm", "chaining",
            "local", or "best", which splits `delta` between several and returns the winner.
        delta: The chance that the guarantee is false.
        seed: Fixes the split and every draw; by default the runner's. Trying several voids it.
        weights: Weights trained elsewhere; nothing is trained then.
        seen: Whether those weights may have seen these rows.
        train_runner: Where to train; by default the exact simulation of `runner`.
        preprocessor: An unfitted scikit-learn transformer. A clone is fitted on uncounted rows.
        uncounted: How many rows to set aside, if not the method's own choice.
        task: "classification", "regression" or "auto", where fractional labels mean regression.
        classes: The labels in the outputs' order; by default sorted. Of two, the second is +1.
        y_range: For regression, the targets that the ends of the observable's range stand for.
        loss: For regression, "squared" or "absolute" error, over that range and capped at 1.
        early_stop: With shots, stop each row's vote once it is decided.
        training: Options of `train`.
        prior: For "occam", "grid" or "codebook"; for "pac-bayes", "data-free" or "learned".
        shape: What shapes the PAC-Bayes posterior: output "gradients", the "qfim" or "round".
        shape_runner: Measure that shape here, from shots if it takes them.
        randomised: Certify the PAC-Bayes predictor that draws fresh weights for every row.
        input_range: For "net" and the gap methods, where every input lies.
        weight_range: For the same methods, a range of the weights that was fixed in advance.
    """
    return prepare(
        model, X, y, runner, method, delta, seed, weights, seen, train_runner, **options
    ).finish()


def prepare(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    method: str = "holdout",
    delta: float = 0.05,
    seed: int | None = None,
    weights: Any = None,
    seen: bool = True,
    train_runner: Runner | None = None,
    *,
    preprocessor: Any = None,
    uncounted: int | None = None,
    task: str = "auto",
    classes: Any = None,
    y_range: Any = None,
    loss: str | None = None,
    early_stop: bool = False,
    training: dict[str, Any] | None = None,
    prior: str | None = None,
    shape: str | None = None,
    shape_runner: Runner | None = None,
    randomised: bool = False,
    input_range: Any = None,
    weight_range: Any = None,
) -> Prepared:
    """Everything in `certify` that comes before counting."""
    check_call(model, runner)
    check_call(model, train_runner or runner)
    options = Options(
        prior, shape, shape_runner, randomised, *checked_ranges(input_range, weight_range)
    )
    shares = _shares(method, weights is not None, seen, runner, options)
    delta, settings = checks.fraction("delta", delta), Settings.of(training)
    seed = runner.seed if seed is None else checks.whole("seed", seed, 0)
    _check_training_is_used(shares, weights is not None, seen, options, training, train_runner)
    given = None if weights is None else model.check_weights(weights).copy()
    if given is not None and preprocessor is not None:
        raise GenboundError(
            "weights trained elsewhere need their own preprocessing; pass angles as X"
        )
    if not runner.independent_rows:
        raise GenboundError(
            "error mitigation ties rows together, which voids a certificate; turn it off"
        )

    columns = list(map(str, X.columns)) if hasattr(X, "columns") else None
    rows = model.check_rows(X) if preprocessor is None else X if columns else np.asarray(X)
    limits.check_count(len(rows), limits.ROWS, "rows", "certify on a random sample")
    labels = checked_labels(y, len(rows))
    model, meaning = infer_task(model, labels, task, classes, y_range, loss)
    if early_stop and not (meaning.zero_one and runner.shots):
        raise GenboundError("early_stop applies to classification with a runner that takes shots")
    order = shuffled_order(len(rows), seed)
    rows, labels = take(rows, order), labels[order]
    targets = meaning.encode(labels)

    def freeze(index: int, name: str) -> tuple[Job, Proposal, Predictor]:
        chosen = METHODS[name]
        aside = chosen.uncounted(len(rows), preprocessor is not None, given is not None, options)
        aside = aside if uncounted is None else checks.whole("uncounted", uncounted, 0)
        if aside >= len(rows):
            raise GenboundError(
                f"no row is left to count: {len(rows)} sample(s), {aside} set aside"
            )
        fitted = _fit_preprocessor(preprocessor, take(rows, np.arange(aside)), labels[:aside])
        search, draws = (method_generator(seed, index, stream) for stream in MethodStream)
        data = (to_angles(model, fitted, rows), targets, aside)
        job = Job(
            model,
            meaning,
            *data,
            runner,
            train_runner,
            delta * shares[name],
            given,
            seen,
            options,
            settings,
            search,
        )
        chosen.check(job)
        proposal = runner.recall(
            lambda: _key(job, name, seed),
            lambda: chosen.propose(job).to_record(),
            Proposal.from_record,
        )
        predictor = Predictor(
            model,
            meaning,
            runner,
            proposal.centres,
            proposal.shares,
            proposal.spread,
            fitted,
            early_stop,
            columns,
            draws,
            Reading.of(X),
            take(rows, np.arange(min(len(rows), _SAMPLES))),
        )
        return job, proposal, predictor

    frozen = {name: freeze(index, name) for index, name in enumerate(shares)}

    def finish() -> Certificate:
        counts = [partial(count, METHODS[name], *parts, seed) for name, parts in frozen.items()]
        winner = min(runner.together(counts), key=float)
        if len(shares) == 1:
            return winner
        terms = {**winner.terms, "delta_share": shares[winner.method]}
        return replace(winner, delta=delta, terms=terms)

    job, _, predictor = next(iter(frozen.values()))
    return Prepared((job, predictor), finish)


def fewest_uncounted(method: str, rows: int, runner: Runner) -> int:
    """How many leading rows of `shuffled_order` no part of `method` counts, with a preprocessor."""
    options = Options()
    names = _shares(method, False, True, runner, options)
    return min(METHODS[name].uncounted(rows, True, False, options) for name in names)


def shuffled_order(rows: int, seed: int) -> Array:
    """The order in which `certify` takes the rows; the uncounted ones come first."""
    return generator(seed, Stream.SPLIT).permutation(rows)


def take(rows: Any, index: Array) -> Any:
    """Rows of an array or a DataFrame, by position."""
    return rows.iloc[index] if hasattr(rows, "iloc") else rows[index]


def _shares(
    method: str, has_weights: bool, seen: bool, runner: Runner, options: Options
) -> dict[str, float]:
    """Each method's share of delta, from nothing but the form of the call."""
    best = checks.one_of("method", method, [*METHODS, "best"]) == "best"
    with_net = has_weights and seen and runner.shots is None
    reads = METHODS["net"].reads * with_net if best else METHODS[method].reads
    for option in fields(options):
        if getattr(options, option.name) and option.name not in reads:
            raise GenboundError(f'{option.name} has no meaning for method "{method}"')
    if not best:
        return {method: 1.0}
    if not has_weights:
        return {"holdout": 0.6, "progressive": 0.3, "occam": 0.05, "pac-bayes": 0.05}
    if not seen:
        return {"holdout": 1.0}
    return (
        {"pac-bayes": 0.45, "occam": 0.45, "net": 0.1}
        if runner.shots is None
        else {"pac-bayes": 0.5, "occam": 0.5}
    )


def _check_training_is_used(
    shares: dict[str, float],
    has_weights: bool,
    seen: bool,
    options: Options,
    training: dict[str, Any] | None,
    train_runner: Runner | None,
) -> None:
    if not (has_weights or seen):
        raise GenboundError("seen=False has no meaning without weights")
    if has_weights or options.prior == "codebook":
        used = ("steps", "loss", "progress") if "pac-bayes" in shares else ("progress",)
        idle = {f"training's {k}": v for k, v in (training or {}).items() if k not in used}
        checks.unused("where nothing is trained", train_runner=train_runner, **idle)


def _fit_preprocessor(preprocessor: Any, rows: Any, labels: Array) -> Any:
    if preprocessor is None:
        return None
    if not len(labels):
        raise GenboundError("the preprocessor needs uncounted rows to be fitted on")
    from sklearn.base import clone

    return clone(preprocessor).fit(in_double(rows), labels)


def _key(job: Job, method: str, seed: int) -> str:
    """Identifies a proposal, so that a resumed run gets the predictor that it paid to measure."""
    trainer = job.train_runner and job.train_runner.describe()
    choices = (
        method,
        seed,
        job.uncounted,
        job.delta,
        job.seen,
        job.options,
        job.runner.shots,
        trainer,
    )
    decay = job.training.weight_decay
    training = asdict(
        replace(job.training, progress=None, weight_decay=0.005 if decay is None else decay)
    )
    digest = hashlib.sha256(
        repr((job.model.fingerprint(), choices, training, job.task.loss_name)).encode()
    )
    for array in (job.X, job.targets, np.empty(0) if job.weights is None else job.weights):
        digest.update((array.round(7) + 0.0).tobytes())
    return digest.hexdigest()
