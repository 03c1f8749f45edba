"""What a model's outputs mean: how they become predictions, and what a mistake costs.

Outputs are shaped (..., rows, outputs). Targets are class indices, or numbers in output units.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import PauliSum, projectors
from qiskit_genbound.models.program import Z

# A margin this small is a tie, and ties count as errors.
TIE = 1e-12
REGRESSION_LOSSES = {"squared": 2, "absolute": 1}
TASKS = ("auto", "classification", "regression")
_MOST_WHOLE_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Classification:
    """One output picks `classes[1]` above `threshold`; with one a class, the largest wins."""

    classes: Array
    threshold: float = 0.0
    zero_one = True
    loss_name = "0-1 (the error rate)"

    def encode(self, y: Array) -> Array:
        """Labels as indices into `classes`."""
        matches = y[:, None] == self.classes
        if not matches.any(axis=1).all():
            stray = y[~matches.any(axis=1)].tolist()[0]
            raise GenboundError(f"the label {stray!r} is not among {self.classes.tolist()}")
        return matches.argmax(axis=1)

    def scores(self, outputs: Array) -> Array:
        """One score for each class."""
        if outputs.shape[-1] > 1:
            return outputs
        return np.concatenate([np.zeros_like(outputs), outputs - self.threshold], axis=-1)

    def decode(self, outputs: Array) -> Array:
        """The predicted labels."""
        return self.classes[self.scores(outputs).argmax(axis=-1)]

    def margins(self, outputs: Array, targets: Array) -> Array:
        """How far the right class leads the best wrong one."""
        if outputs.shape[-1] == 1:
            return (outputs[..., 0] - self.threshold) * (2.0 * targets - 1)
        right = targets[:, None] == np.arange(len(self.classes))
        return (outputs * right).sum(axis=-1) - np.where(right, -np.inf, outputs).max(axis=-1)

    def losses(self, outputs: Array, targets: Array, slack: float = 0.0) -> Array:
        """Each row's largest loss if every output may move by `slack`."""
        reach = slack * min(outputs.shape[-1], 2)
        return (self.margins(outputs, targets) <= reach + TIE).astype(float)


@dataclass(frozen=True, eq=False)
class Regression:
    """The output's range stands for `y_range`. Errors are divided by its width and capped at 1."""

    y_range: tuple[float, float]
    output_range: tuple[float, float]
    loss: str = "squared"
    zero_one = False

    @property
    def loss_name(self) -> str:
        """The bounded loss, as a formula."""
        power = "^2" if self.loss == "squared" else ""
        return f"min(1, |y - prediction| / {self.y_range[1] - self.y_range[0]:.6g}){power}"

    @property
    def width(self) -> float:
        """The width of the output's range."""
        return self.output_range[1] - self.output_range[0]

    def encode(self, y: Array) -> Array:
        """Targets in output units."""
        return _rescale(checks.finite("y", y), self.y_range, self.output_range)

    def decode(self, outputs: Array) -> Array:
        """Predictions in the targets' units."""
        return _rescale(outputs[..., 0], self.output_range, self.y_range)

    def losses(self, outputs: Array, targets: Array, slack: float = 0.0) -> Array:
        """Each row's largest loss if the output may move by `slack`."""
        error = (np.abs(outputs[..., 0] - targets) + slack) / self.width
        return np.minimum(error, 1) ** REGRESSION_LOSSES[self.loss]


Task = Classification | Regression


def task_from_record(record: dict[str, Any]) -> Task:
    """The inverse of `vars(task)`, once JSON has held it."""
    if "classes" in record:
        return Classification(np.array(record["classes"]), record["threshold"])
    return Regression(tuple(record["y_range"]), tuple(record["output_range"]), record["loss"])


def checked_labels(y: Any, rows: int) -> Array:
    """`y` as a vector with one label for each row and none missing."""
    labels = np.asarray(y)
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.shape != (rows,):
        raise GenboundError(f"y has shape {labels.shape}, and X has {rows} rows")
    if labels.dtype == object:
        if len({isinstance(label, str) for label in labels}) > 1 or None in labels.tolist():
            raise GenboundError("y mixes text with numbers or missing values")
        labels = np.array(labels.tolist())
    return checks.finite("y", labels) if labels.dtype.kind in "fc" else labels


def is_quantity(y: Array) -> bool:
    """Whether labels are amounts and not classes: several fractions, or many whole numbers."""
    if y.dtype.kind not in "iuf":
        return False
    distinct = np.unique(y)
    return len(distinct) > (2 if (distinct % 1).any() else _MOST_WHOLE_CLASSES)


def infer_task(
    model: Model,
    y: Array,
    kind: str = "auto",
    classes: Any = None,
    y_range: Any = None,
    loss: str | None = None,
) -> tuple[Model, Task]:
    """The task, and the model with one output for each class if it needs that."""
    if checks.one_of("task", kind, TASKS) == "auto":
        told_classes = classes is not None or len(model.outputs) > 1
        regression = y_range is not None or (not told_classes and is_quantity(y))
        kind = "regression" if regression else "classification"
    if kind == "regression":
        checks.unused("for regression", classes=classes)
        return model, _regression(model, y, y_range, "squared" if loss is None else loss)

    checks.unused("for classification", y_range=y_range)
    checks.unused("for classification, which certifies the error rate", loss=loss)
    labels = np.unique(y) if classes is None else np.asarray(classes)
    if labels.ndim != 1 or len(np.unique(labels)) != len(labels):
        raise GenboundError("classes must list each label once")
    if len(labels) < 2:
        raise GenboundError(f"y holds one class only ({labels.tolist()}); at least two are needed")
    limits.check_count(len(labels), limits.CLASSES, "classes", 'for numbers, use task="regression"')
    if len(model.outputs) == 1 and len(labels) == 2:
        low, high = model.output_ranges[0]
        return model, Classification(labels, 0.0 if low < -TIE < TIE < high else (low + high) / 2)
    return _with_output_per_class(model, len(labels)), Classification(labels)


def _regression(model: Model, y: Array, y_range: Any, loss: str) -> Regression:
    low, high = model.output_ranges[0].tolist()
    if len(model.outputs) > 1 or low == high:
        raise GenboundError("regression needs a model with one observable that is not constant")
    if y_range is None and not low - 1e-9 <= checks.finite("y", y).min() <= y.max() <= high + 1e-9:
        raise GenboundError(
            f"y leaves the observable's range [{low:g}, {high:g}]; pass y_range=(low, high), fixed "
            'without these rows, or use QuantumRegressor; for classes, pass task="classification"'
        )
    ends = (low, high) if y_range is None else checks.interval("y_range", y_range)
    return Regression(ends, (low, high), checks.one_of("loss", loss, REGRESSION_LOSSES))


def _with_output_per_class(model: Model, count: int) -> Model:
    bits = (count - 1).bit_length()
    if len(model.outputs) == count:
        return model
    qubits = len(model.logical_qubits or range(model.n_qubits))
    if not model.has_default_observable or bits > qubits:
        raise GenboundError(
            f"y has {count} classes, and the model {len(model.outputs)} observable(s) on "
            f"{qubits} qubit(s); give one observable for each class, or pick two classes"
        )
    if count <= qubits:
        outputs: list[PauliSum] = [{((qubit, Z),): 1.0} for qubit in range(count)]
    else:
        outputs = projectors(tuple((qubit, Z) for qubit in range(bits)), np.arange(2**bits))[:count]
    return model.with_outputs([model.on_logical_qubits(terms) for terms in outputs])


def _rescale(values: Array, source: tuple[float, float], target: tuple[float, float]) -> Array:
    return target[0] + (values - source[0]) * ((target[1] - target[0]) / (source[1] - source[0]))
