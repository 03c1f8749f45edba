"""A hold-out certificate for any scikit-learn estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import in_double
from qiskit_genbound.certificates.class_list import list_classes
from qiskit_genbound.certificates.counting import Candidate, Frozen
from qiskit_genbound.certificates.estimator_predictor import Elsewhere, EstimatorPredictor
from qiskit_genbound.certificates.methods.base import Proposal
from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.certificates.tally import METRICS
from qiskit_genbound.data.labels import is_labelled, is_quantity
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.estimators import defaults
from qiskit_genbound.estimators.enclosing import certifying_outside
from qiskit_genbound.estimators.quantum import QuantumEstimator
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.training.missing_cells import fill_values, filled
from qiskit_genbound.training.scaler_records import steps_of
from qiskit_genbound.training.task import (
    REGRESSION_LOSSES,
    Classification,
    Regression,
    Task,
    checked_classes,
)

_PROBED_ROWS = 16


def certify_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    delta: float = 0.05,
    seed: int = 0,
    *,
    independent: bool = False,
    metric: str = "error",
    uncounted: int | None = None,
    y_range: Any = None,
    loss: str | None = None,
) -> Certificate:
    """Fit a copy of the estimator on some of the rows, and certify its error on the others.

    Args:
        estimator: Anything unfitted with `fit` and `predict`: a whole `Pipeline`, a search, a
            quantum or a classical model. It is not changed.
        X: The rows, as the estimator takes them. Gaps are filled, unless it has an imputer.
        y: The labels, or the targets of a regressor.
        groups: As for `certify`. A search whose `cv` splits by group gets them too.
        delta: The chance that the guarantee is false.
        seed: Fixes the split. Trying several voids the certificate.
        independent: As for `certify`.
        metric: "error", or "balanced" for the mean of the classes' errors.
        uncounted: How many rows to fit on; by default 35%.
        y_range: For regression, the range that errors are divided by; by default half as wide again
            as that of the uncounted rows.
        loss: For regression, "squared" or "absolute".

    Returns:
        The certificate. `predictor.estimator` is the fitted copy, unless the estimator is one of
        ours, whose circuit is the predictor.

    Raises:
        GenboundError: The estimator is no classifier or regressor, or cannot be copied unfitted.

    Example:
        >>> from sklearn.svm import SVC
        >>> data = gb.load_dataset("iris")
        >>> round(gb.certify_estimator(SVC(), data.X, data.y).risk_bound, 3)
        0.045
    """
    split = shared_split(X, y, groups, seed, independent, uncounted)
    frozen = freeze_estimator(estimator, split, seed, metric, y_range, loss)
    return replace(frozen, delta=checks.fraction("delta", delta)).count()


def shared_split(
    X: Any, y: Any, groups: Any, seed: int, independent: bool, uncounted: int | None = None
) -> Split:
    """The split of a hold-out, with its free rows set aside."""
    split = Split.shuffled(X, y, seed, uncounted, groups=groups, independent=independent)
    if uncounted is None:
        return split.setting_aside(split.rows_in(Call().training_size(split.units)))
    return split


def freeze_estimator(
    estimator: Any, split: Split, seed: int, metric: str, y_range: Any = None, loss: Any = None
) -> Frozen:
    """A copy of the estimator, fitted on the split's free rows."""
    checks.one_of("metric", metric, METRICS)
    fresh = _unfitted_copy(estimator)
    if isinstance(fresh, QuantumEstimator):
        checks.unused("for an estimator of ours, which sets its own", y_range=y_range, loss=loss)
        if fresh.metric not in ("error", metric):
            raise GenboundError(f'the estimator has metric="{fresh.metric}"; pass that here too')
        return fresh.set_params(metric=metric).frozen_on(split.trusted(fresh.independent), seed)
    split, task = _task(fresh, split, metric, y_range, loss)
    own, name = split.thinned(), type(estimator).__name__
    if not len(free := own.free.labelled):
        raise GenboundError("a hold-out certificate needs uncounted, labelled rows to fit on")
    columns = list(map(str, free.X.columns)) if hasattr(free.X, "columns") else None
    fill, by_group = fill_values(own.free.X, fresh), {}
    if own.groups and "Group" in type(getattr(fresh, "cv", None)).__name__:
        by_group["groups"] = own.groups.codes[: len(own.free)][is_labelled(own.free.y)]
    with certifying_outside():
        fresh.fit(in_double(filled(free.X, fill)), free.y, **by_group)
    predictor = _row_safe(EstimatorPredictor(fresh, task, columns, fill), free[:_PROBED_ROWS].X)
    candidate = Candidate(Holdout(), Proposal(predictor), own, 1.0)
    return Frozen([candidate], split, None, Elsewhere(name), 0.05, seed, metric)


def _unfitted_copy(estimator: Any) -> Any:
    # Some offer `predict` only once they are fitted, but their class has it.
    offers = (
        hasattr(estimator, name) or hasattr(type(estimator), name) for name in ("fit", "predict")
    )
    if isinstance(estimator, type) or not all(offers):
        raise GenboundError(
            f"expected an estimator with fit and predict, such as SVC(), not {estimator!r}"
        )
    fresh = clone(estimator, safe=False)
    # What scikit-learn cannot clone is copied as it stands, with all that it has learned.
    for part in (fresh, *steps_of(fresh), getattr(fresh, "estimator", None)):
        learned = getattr(part, "_fit_result", None) is not None or hasattr(part, "n_features_in_")
        if learned and (type(part).__name__ != "FrozenEstimator" or hasattr(part, "predict")):
            raise GenboundError(
                f"{type(part).__name__} is fitted already, and may have seen these rows; pass a "
                "new one"
            )
    return fresh


def _task(estimator: Any, split: Split, metric: str, y_range: Any, loss: Any) -> tuple[Split, Task]:
    """The task, from free rows alone, and the split with enough of them to show two classes."""
    if not _is_regressor(estimator, split.rows.y):
        checks.unused("for a classifier", y_range=y_range, loss=loss)
        listed = list_classes(split, len(split.free))
        split = split.setting_aside(max(len(split.free), listed.rows))
        classes = checked_classes(split.rows.y, listed.classes)
        return replace(split, doubt=split.doubt or listed.doubt), Classification(classes)
    if metric != "error":
        raise GenboundError(f'metric="{metric}" has no meaning for regression')
    if y_range is None:
        y_range = defaults.regression_options(split, Holdout(), Call(True))["y_range"]
    ends = checks.interval("y_range", y_range)
    return split, Regression(
        ends, ends, checks.one_of("loss", loss or "squared", REGRESSION_LOSSES)
    )


def _is_regressor(estimator: Any, y: Any) -> bool:
    last = steps_of(estimator)[-1]
    names = " ".join(
        kind.__name__ for kind in type(getattr(last, "estimator", None) or last).__mro__
    )
    own = " ".join(kind.__name__ for kind in type(last).__mro__)
    for said in (own, names):
        if "Regressor" in said or "Classifier" in said:
            return "Regressor" in said
    return is_quantity(y)


def _row_safe(predictor: EstimatorPredictor, rows: Any) -> EstimatorPredictor:
    """One that predicts row by row, if a row's answer can depend on the rest of its batch.

    The bound needs each counted row to be a trial of its own.
    """
    settings: Any = getattr(predictor.estimator, "get_params", dict)().values()
    if any(isinstance(value, Runner) and value.device_settings() for value in settings):
        return predictor  # each probe would be a paid job
    alone = replace(predictor, row_by_row=True)
    together = predictor.outputs(rows)
    if np.allclose(together, alone.outputs(rows)):
        return predictor
    # One whose answers are random differs from itself too, and nothing can be told.
    return alone if np.allclose(together, predictor.outputs(rows)) else predictor
