"""What the counted rows show about each class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_genbound.bounds.tails import binomial_tail
from qiskit_genbound.certificates.methods.base import Count
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import distinct_labels, is_labelled
from qiskit_genbound.training.task import NO_CLASS, Classification


@dataclass(frozen=True)
class ClassTable:
    """Counts and bounds by class, as lists in the order of `labels`.

    Attributes:
        labels: The predictor's classes, and then any other label of a counted row.
        confusion: The rows of each label, by the class that was answered.
        errors: Each label's errors, ties included.
        unlabelled: The rows with no label, by the class that was answered.
        bounds: On each label's error, all at once; None unless the method has them.
        worst: On the error of the worst class, on its own.
        precision: A lower bound for each class that is answered, each on its own.
    """

    labels: list[Any]
    confusion: list[list[int]]
    errors: list[int]
    unlabelled: list[int]
    bounds: list[float] | None = None
    worst: float | None = None
    precision: list[float] | None = None

    @classmethod
    def of(cls, count: Count, others: list[Any] | None = None) -> ClassTable:
        """From the first answer for each row. `others` are the labels beyond the predictor's."""
        task, y = count.task, count.rows.y
        assert isinstance(task, Classification)
        classes, targets = task.classes.tolist(), task.encode(y)
        if others is None:
            others = distinct_labels(y[targets == NO_CLASS]).tolist()
        for index, label in enumerate(others, len(classes)):
            targets[y == label] = index
        labels = [*classes, *others]
        targets[~is_labelled(y)] = len(labels)
        answers = task.scores(count.outputs[: count.n]).argmax(axis=1)
        shape = len(labels) + 1, len(classes)
        table = np.bincount(targets * shape[1] + answers, minlength=np.prod(shape)).reshape(shape)
        errors = np.bincount(targets, count.losses[: count.n], shape[0]).astype(int)
        return cls(labels, table[:-1].tolist(), errors[:-1].tolist(), table[-1].tolist())

    @property
    def rows(self) -> Array:
        """The number of counted rows with each label."""
        return np.sum(self.confusion, axis=1)

    @property
    def known(self) -> int:
        """How many of the labels the predictor can answer."""
        return len(self.unlabelled)

    @property
    def error_rates(self) -> Array:
        """The share of each label's counted rows that were errors; 0 if it has none."""
        return np.divide(self.errors, self.rows.clip(1))

    def error_bounds(self, delta: float) -> Array:
        """A bound on each label's error, each of which fails with chance `delta` at most."""
        # A row with no label may be of any class, and is an error for all but the one answered.
        doubtful = sum(self.unlabelled) - np.pad(
            self.unlabelled, (0, len(self.labels) - self.known)
        )
        return binomial_tail(self.errors + doubtful, self.rows + doubtful, -np.log(delta))

    def joint_bounds(self, delta: float) -> Array:
        """Bounds that hold together. A label that is never answered has 1, at no cost."""
        return self.error_bounds(delta / self.known)

    def precision_bounds(self, delta: float) -> Array:
        """A lower bound on the share of each answer that is right."""
        answered = np.sum(self.confusion, axis=0) + self.unlabelled
        right = (self.rows - self.errors)[: self.known]
        return 1 - binomial_tail(answered - right, answered, -np.log(delta))

    def bounded(self, delta: float, readings: list[ClassTable]) -> ClassTable:
        """With the weakest of the bounds that those tables give."""
        return replace(
            self,
            bounds=np.max([table.joint_bounds(delta) for table in readings], axis=0).tolist(),
            worst=float(np.max([table.error_bounds(delta) for table in readings])),
            precision=np.min(
                [table.precision_bounds(delta) for table in readings], axis=0
            ).tolist(),
        )

    def voided(self) -> ClassTable:
        """With bounds that claim nothing."""
        if self.bounds is None:
            return self
        return replace(
            self, bounds=[1.0] * len(self.labels), worst=1.0, precision=[0.0] * self.known
        )
