"""Smooth training losses. Each returns every row's loss and its derivative in the outputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import distinct_labels
from qiskit_genbound.errors import GenboundError, LimitError
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.training.task import Classification, Regression, Task

LOSSES = ("logistic", "squared", "cross-entropy")
_SHARPNESS = 10.0
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True)
class Loss:
    """A training loss.

    Attributes:
        name: "logistic" on the margin; "squared", which is (y - f)^2 / 4 for f in [-1, 1]; or
            "cross-entropy", with the output's range read as a chance from 0 to 1 (Eq 11).
        sharpness: The factor on the margin in the logistic loss.
        class_weights: The factor on each class's rows.
    """

    name: str
    task: Task
    ranges: Array
    sharpness: float = _SHARPNESS
    class_weights: Array | None = None

    def __call__(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        losses, slopes = self._unweighted(outputs, targets)
        if self.class_weights is None:
            return losses, slopes
        factors = self.class_weights[targets]
        return losses * factors, slopes * factors[:, None]

    def weighted(self, class_weight: Any, targets: Array) -> Loss:
        """With `class_weight`, "balanced" or {label: weight}, scaled to a mean of 1 on the rows."""
        if class_weight is None:
            return self
        if isinstance(self.task, Regression):
            raise GenboundError("class_weight has no meaning for regression")
        counts = np.bincount(targets, minlength=len(self.task.classes))
        if isinstance(class_weight, Mapping):
            given = (class_weight.get(label, 1.0) for label in self.task.classes.tolist())
            weights = np.array([checks.non_negative("a class's weight", value) for value in given])
        else:
            checks.one_of("class_weight, unless it is a dict,", class_weight, ["balanced"])
            weights = 1 / counts.clip(1)
        if not 0 < weights @ counts < np.inf:
            raise GenboundError("class_weight must be finite, and positive for some training row")
        return replace(self, class_weights=weights * len(targets) / (weights @ counts))

    def _unweighted(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        low, width = self.ranges[:, 0], np.diff(self.ranges)[:, 0].clip(_LEAST_CHANCE)
        if isinstance(self.task, Regression):
            error = (outputs - targets[:, None]) / width
            return error[..., 0] ** 2, 2 * error / width
        single = outputs.shape[-1] == 1
        if self.name == "logistic" and single:
            margins = self.sharpness * self.task.margins(outputs, targets)
            slopes = expit(-margins) * (self.sharpness * (1 - 2.0 * targets))
            return np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins))), slopes[..., None]
        right = targets[:, None] == (1 if single else np.arange(outputs.shape[-1]))
        if self.name == "logistic":
            logits = self.sharpness * (outputs - outputs.max(axis=-1, keepdims=True))
            logits -= np.log(np.exp(logits).sum(axis=-1, keepdims=True))
            return -(logits * right).sum(axis=-1), self.sharpness * (np.exp(logits) - right)
        chances = (outputs - low) / width
        if self.name == "squared":
            return ((chances - right) ** 2).sum(axis=-1), 2 * (chances - right) / width
        agreeing = np.where(right, chances, 1 - chances).clip(_LEAST_CHANCE)
        return -np.log(agreeing).sum(axis=-1), np.where(right, -1, 1) / agreeing / width

    def bounded(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        """A smooth stand-in, between 0 and 1, for the loss that certificates count."""
        if isinstance(self.task, Regression):
            error = (outputs - targets[:, None]) / self.task.width
            slopes = 2 * error if self.task.loss == "squared" else np.sign(error)
            return self.task.losses(outputs, targets), np.nan_to_num(slopes) / self.task.width
        losses, slopes = Loss("logistic", self.task, self.ranges, 2 * self.sharpness)(
            outputs, targets
        )
        losses[..., ~self.task.has_target(targets)] = np.inf
        return -np.expm1(-losses), np.exp(-losses)[..., None] * slopes


def loss_for(model: Model, task: Task, X: Array, runner: Runner, name: str | None = None) -> Loss:
    """The named loss, or the task's usual one, scaled to the outputs that `runner` will give."""
    name = name or ("logistic" if isinstance(task, Classification) else "squared")
    if checks.one_of("loss", name, LOSSES) != "squared" and isinstance(task, Regression):
        raise GenboundError(f"regression trains on the squared loss, not the {name} loss")
    size = _half_range(model)
    sharpness = _SHARPNESS / size
    if name == "logistic":
        sharpness = _SHARPNESS / swing(model, X, runner)
        if runner.shots:
            # A margin smaller than the shot noise is no margin; 1.7 matches logistic to normal.
            sharpness = min(sharpness, 1.7 * math.sqrt(runner.shots) / size)
    return Loss(name, task, model.output_ranges, sharpness)


def swing(model: Model, X: Array, runner: Runner) -> float:
    """How far noise lets the outputs move to either side."""
    size = _half_range(model)
    return max(_amplitude(model, X, runner) or size, 1e-6 * size)


def _half_range(model: Model) -> float:
    return max(float(np.diff(model.output_ranges).max()) / 2, _LEAST_CHANCE)


def _amplitude(model: Model, X: Array, runner: Runner) -> float | None:
    """How far noise lets the outputs swing, or None where the model is too wide to simulate."""
    weights = np.random.default_rng(0).uniform(-np.pi, np.pi, (64, model.n_weights))
    try:
        engine = exact_twin(runner).engine(model)
    except LimitError:
        return None
    sets = int(np.clip(2e8 // (8 * engine.work), 2, len(weights)))
    values = engine.for_each(model.angles, weights[:sets], X[:8])
    return float(np.ptp(values, axis=(0, 1)).max()) / 2


def check_weighted_labels(class_weight: Any, y: Array) -> None:
    """Refuse the weight of a label that no row has, which would otherwise do nothing."""
    if isinstance(class_weight, Mapping):
        labels = distinct_labels(y).tolist()
        for label in class_weight:
            if label not in labels:
                raise GenboundError(f"class_weight names {label!r}, and the labels are {labels}")
