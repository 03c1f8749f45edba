"""Whether an estimator is being fitted inside another that has already used all its rows.

scikit-learn tells an inner estimator nothing about the outer one, so the call stack is read.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFE
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import get_tags

from qiskit_genbound.training.scaler_records import steps_of

_REWRITES_ROWS = (RFE, SelfTrainingClassifier)
OUTSIDE = "it is a part of a larger estimator, whose own certificate counts"
_WAY_OUT = "or hand the whole to certify_estimator"
_certified_outside = ContextVar("certified outside", default=False)


@contextmanager
def certifying_outside() -> Iterator[None]:
    """Within the block, all rows are free, so an estimator of ours need keep none back."""
    token = _certified_outside.set(True)
    try:
        yield
    finally:
        _certified_outside.reset(token)


def is_certified_outside() -> bool:
    """Whether this fit is within `certifying_outside`."""
    return _certified_outside.get()


def upstream_doubt(estimator: BaseEstimator) -> str | None:
    """Why this fit can have no certificate, and the way out."""
    inner: Any = estimator
    for outer in _being_fitted():
        if outer is inner:
            continue
        name = type(outer).__name__
        if isinstance(outer, Pipeline) and (fitted := _fitted_steps(outer)):
            return (
                f"the Pipeline's {type(fitted[0]).__name__} was fitted on the counted rows; pass "
                f"such steps to the estimator as preprocessor= instead, {_WAY_OUT}"
            )
        if hasattr(outer, "best_params_") and hasattr(outer, "cv"):  # a search, now refitting
            return (
                f"{name} chose its settings on the counted rows; pass them to the estimator as "
                f"param_grid= instead, {_WAY_OUT}"
            )
        if _has_used_the_rows(outer, inner):
            return f"{name} prepared its rows from the counted ones; fit it on its own, {_WAY_OUT}"
        inner = outer
    return None


def _being_fitted() -> Iterator[BaseEstimator]:
    """The estimators whose `fit` is running, from the innermost."""
    frame = inspect.currentframe()
    while frame is not None:
        if "fit" in frame.f_code.co_name:
            owner = frame.f_locals.get("self")
            if isinstance(owner, BaseEstimator):
                yield owner
        frame = frame.f_back


def _fitted_steps(pipeline: Pipeline) -> list[Any]:
    """The steps before the last that learn from rows, or resample them."""
    return [part for _, step in pipeline.steps[:-1] for part in steps_of(step) if _learns(part)]


def _learns(step: Any) -> bool:
    if type(step).__name__ == "FrozenEstimator":
        return False
    if hasattr(step, "fit_resample") or not hasattr(step, "__sklearn_tags__"):
        return True
    return get_tags(step).requires_fit


def _has_used_the_rows(outer: Any, inner: Any) -> bool:
    if isinstance(outer, TransformedTargetRegressor):
        return outer.transformer is not None
    if isinstance(outer, StackingClassifier | StackingRegressor):
        return getattr(outer, "final_estimator_", None) is inner
    return isinstance(outer, _REWRITES_ROWS)
