"""What a model's outputs mean: how they become predictions, and what a mistake costs.

Outputs are shaped (..., rows, outputs). Targets are class indices, or numbers in output units. A
row whose label is missing, or is not among the classes, has no target and costs a loss of 1.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import distinct_labels, is_labelled, is_quantity, present_labels
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import PauliSum, projectors
from qiskit_genbound.models.program import Z

# A margin this small is a tie, and ties count as errors.
TIE = 1e-12
REGRESSION_LOSSES = {"squared": 2, "absolute": 1}
TASKS = ("auto", "classification", "regression")
NO_CLASS = -1


@dataclass(frozen=True, eq=False)
class Classification:
    """One output picks `classes[1]` above `threshold`; with one a class, the largest wins."""

    classes: Array
    threshold: float = 0.0
    zero_one = True
    loss_name = "0-1 (the error rate)"

    def encode(self, y: Array) -> Array:
        """Labels as indices into `classes`, or `NO_CLASS`."""
        targets = np.full(len(y), NO_CLASS)
        for index, label in enumerate(self.classes.tolist()):
            targets[y == label] = index
        return targets

    def has_target(self, targets: Array) -> Array:
        """Which rows can be learned from."""
        return targets != NO_CLASS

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
            leads = (outputs[..., 0] - self.threshold) * (2.0 * targets - 1)
        else:
            right = targets[:, None] == np.arange(len(self.classes))
            leads = (outputs * right).sum(axis=-1) - np.where(right, -np.inf, outputs).max(axis=-1)
        leads[..., targets == NO_CLASS] = -np.inf
        return leads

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
        """Targets in output units, or NaN."""
        known, values = is_labelled(y), np.full(len(y), np.nan)
        values[known] = checks.finite("y", y[known])
        return _rescale(values, self.y_range, self.output_range)

    def has_target(self, targets: Array) -> Array:
        """Which rows can be learned from."""
        return ~np.isnan(targets)

    def decode(self, outputs: Array) -> Array:
        """Predictions in the targets' units."""
        return _rescale(outputs[..., 0], self.output_range, self.y_range)

    def losses(self, outputs: Array, targets: Array, slack: float = 0.0) -> Array:
        """Each row's largest loss if the output may move by `slack`."""
        error = (np.abs(outputs[..., 0] - targets) + slack) / self.width
        return np.fmin(error, 1) ** REGRESSION_LOSSES[self.loss]


Task = Classification | Regression


def task_from_record(record: dict[str, Any]) -> Task:
    """The inverse of `vars(task)`, once JSON has held it."""
    if "classes" in record:
        return Classification(np.array(record["classes"]), record["threshold"])
    return Regression(tuple(record["y_range"]), tuple(record["output_range"]), record["loss"])


def task_kind(
    model: Model, y: Array, kind: str, classes: Any = None, y_range: Any = None, head: bool = False
) -> str:
    """Whether it is "classification" or "regression", if `kind` leaves that to the labels."""
    if checks.one_of("task", kind, TASKS) != "auto":
        return kind
    told_classes = classes is not None or (len(model.outputs) > 1 and not head)
    regression = y_range is not None or (not told_classes and is_quantity(y))
    return "regression" if regression else "classification"


def infer_task(
    model: Model,
    y: Array,
    kind: str = "auto",
    classes: Any = None,
    y_range: Any = None,
    loss: str | None = None,
    head: bool = False,
) -> tuple[Model, Task]:
    """The task, and the model with one output for each class if it needs that and has no head."""
    if task_kind(model, y, kind, classes, y_range, head) == "regression":
        checks.unused("for regression", classes=classes)
        targets = checks.finite("y", present_labels(y))
        ranges = np.array([[-1.0, 1.0]]) if head else model.output_ranges
        return model, _regression(ranges, targets, y_range, "squared" if loss is None else loss)

    checks.unused("for classification", y_range=y_range)
    checks.unused("for classification, which certifies the error rate", loss=loss)
    labels = checked_classes(y, classes)
    if head:
        return model, Classification(labels)
    if len(model.outputs) == 1 and len(labels) == 2:
        low, high = model.output_ranges[0]
        return model, Classification(labels, 0.0 if low < -TIE < TIE < high else (low + high) / 2)
    return _with_output_per_class(model, len(labels)), Classification(labels)


def checked_classes(y: Array, classes: Any) -> Array:
    """The given classes, or those of y."""
    found = distinct_labels(y)
    labels = found if classes is None else np.asarray(classes)
    if labels.ndim != 1 or len(np.unique(labels)) != len(labels):
        raise GenboundError("classes must list each label once")
    most = max(len(labels), len(found))
    limits.check_count(most, limits.CLASSES, "classes", 'for numbers, use task="regression"')
    if len(labels) < 2:
        raise GenboundError(
            f"y holds one class only ({labels.tolist()}); list at least two as classes="
        )
    strays = [label for label in found.tolist() if label not in labels.tolist()]
    if strays and len(found) - len(strays) < len(labels):  # a listed class is absent: a misspelling
        raise GenboundError(f"the label {strays[0]!r} is not among {labels.tolist()}")
    return labels


def batch_targets(task: Task, y: Array) -> Array:
    """The targets of rows that must all have one."""
    targets = task.encode(y)
    if len(strays := y[~task.has_target(targets)]):
        raise GenboundError(f"the label {strays.tolist()[0]!r} is not among classes=")
    return targets


def _regression(ranges: Array, y: Array, y_range: Any, loss: str) -> Regression:
    low, high = ranges[0].tolist()
    if len(ranges) > 1 or low == high:
        raise GenboundError("regression needs a model with one observable that is not constant")
    if y_range is None and not low - 1e-9 <= y.min() <= y.max() <= high + 1e-9:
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
