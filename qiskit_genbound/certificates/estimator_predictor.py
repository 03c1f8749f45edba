"""Any fitted scikit-learn estimator, as a predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.circuit_predictor import in_columns, in_double
from qiskit_genbound.certificates.predictor import OpenRunner, Predictor
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Noiseless
from qiskit_genbound.runners.protocol import Reading, Request, Runner
from qiskit_genbound.training.missing_cells import filled
from qiskit_genbound.training.scaler_records import (
    Chain,
    scaler_from_record,
    scaler_to_record,
    steps_of,
)
from qiskit_genbound.training.task import Classification, Task, task_from_record

_LINEAR = (
    *("LogisticRegression", "LogisticRegressionCV", "LinearSVC", "RidgeClassifier"),
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "LinearSVR"),
)


@dataclass(eq=False)
class EstimatorPredictor(Predictor):
    """Its outputs are 1 for the class that `estimator.predict` answers, or the number.

    Attributes:
        columns: The names of the columns that it was fitted on, if they had any.
        fill: What goes into each column's gaps, or nothing if the estimator imputes.
        row_by_row: Each row is predicted alone, since its answer depends on those beside it.
    """

    kind: ClassVar[str] = "estimator"
    simulated: ClassVar[bool] = False

    estimator: Any
    task: Task
    columns: list[str] | None
    fill: list[Any]
    row_by_row: bool = False

    def outputs(self, X: Any) -> Array:
        """Shaped (rows, classes), or (rows, 1). An answer that is no class sets none."""
        rows = in_columns(X, self.columns) if hasattr(X, "iloc") else np.asarray(X)
        rows = in_double(filled(rows, self.fill))
        alone = (rows[k : k + 1] for k in range(len(rows)))
        parts = alone if self.row_by_row else [rows]
        answers = np.concatenate([np.ravel(self.estimator.predict(part)) for part in parts])
        if len(answers) != len(rows):
            raise GenboundError(
                f"predict gave {len(answers)} values for {len(rows)} rows, not one each"
            )
        if isinstance(self.task, Classification):
            return (self.task.encode(answers)[:, None] == np.arange(len(self.task.classes))) * 1.0
        return checks.finite("the estimator's predictions", answers)[:, None]

    def to_record(self) -> dict[str, Any]:
        """A linear model behind scalers that can be saved. Any other is refused."""
        *scalers, last = steps_of(self.estimator)
        name = type(last).__name__
        if not (
            isinstance(last, Linear)
            or (name in _LINEAR and type(last).__module__.startswith("sklearn."))
        ):
            raise GenboundError(
                f"{name} cannot be saved without pickle; these can, alone or behind scalers: "
                f"{', '.join(_LINEAR)}. `certificate.to_dict()` has the certificate itself"
            )
        linear = {key: getattr(last, key, None) for key in ("coef_", "intercept_", "classes_")}
        return {
            "preprocessor": scaler_to_record(Chain([("", step) for step in scalers])),
            "linear": linear,
            "task": vars(self.task),
            "predictor": {"columns": self.columns, "fill": self.fill},
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], open_runner: OpenRunner) -> EstimatorPredictor:
        """The inverse of `to_record`."""
        own = record["linear"]
        slopes, offsets = (checks.finite(key, own[key]) for key in ("coef_", "intercept_"))
        linear = Linear(slopes, offsets, own["classes_"] and np.array(own["classes_"]))
        steps = [*steps_of(scaler_from_record(record["preprocessor"])), linear]
        estimator = _Stored([("", step) for step in steps])
        return cls(estimator, task_from_record(record["task"]), **record["predictor"])


@dataclass(frozen=True, eq=False)
class Linear:
    """A stored linear model."""

    coef_: Array
    intercept_: Array
    classes_: Any

    def predict(self, X: Any) -> Array:
        """Labels, or numbers."""
        rows = checks.finite("X", X)
        if rows.ndim != 2 or rows.shape[1] != self.coef_.shape[-1]:
            raise GenboundError(f"X has shape {rows.shape}, not (rows, {self.coef_.shape[-1]})")
        scores = rows @ np.atleast_2d(self.coef_).T + self.intercept_
        if self.classes_ is None:
            return scores[:, 0]
        return self.classes_[(scores[:, 0] > 0) * 1 if scores.shape[1] == 1 else scores.argmax(1)]


class _Stored(Chain):
    def predict(self, X: Any) -> Array:
        return self.steps[-1][1].predict(Chain(self.steps[:-1]).transform(X))


class Elsewhere(Runner):
    """Stands for wherever an estimator that is not ours does its work."""

    def __init__(self, name: str) -> None:
        super().__init__(_Unknown(), None, 0)
        self.name = name

    def measure(self, model: Model, requests: Sequence[Request]) -> list[list[Reading]]:
        raise GenboundError(f"{self.name} runs its own circuits, if it has any")

    def describe(self) -> str:
        return f"the predict method of {self.name}"

    def speaks_for(self) -> str:
        return (
            "the estimator answers each row on its own, with the same simulator or device, if "
            "any, as it did here"
        )


class _Unknown(Noiseless):
    def describe(self, model: Model) -> str:
        return "whatever the estimator has"
