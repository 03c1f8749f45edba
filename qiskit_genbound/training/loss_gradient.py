"""The gradient of the mean loss, with the shots spent where they lower its error most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import checked_labels
from qiskit_genbound.geometry.estimates import (
    Estimate,
    output_request,
    outputs,
    shift_gradient,
    shift_request,
)
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Request, Runner, check_call
from qiskit_genbound.simulator.runner import exact_twin, live_slots
from qiskit_genbound.training.losses import Loss, loss_for
from qiskit_genbound.training.task import batch_targets, infer_task

# A job takes one shots value, so a row gets more shots by appearing more often.
_PORTIONS = 4
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Objective:
    """The mean loss on some rows, as a function of the weights."""

    model: Model
    X: Array
    targets: Array
    loss: Loss
    runner: Runner
    random: np.random.Generator
    weighted: bool = True

    def value(self, weights: Array) -> float:
        """The mean loss."""
        values = outputs(self.model, weights, self.X, self.runner).value
        return float(self.loss(values, self.targets)[0].mean())

    def value_and_slope(self, weights: Array) -> tuple[float, Array]:
        """The mean loss and its gradient."""
        if not (direct := self.runner.direct):
            value, slope = self.measured(weights)
            return value, slope.value
        total, gradient = 0.0, np.zeros(len(weights))
        step = max(64, _NUMBERS_AT_ONCE // max(len(weights), len(self.model.outputs)))
        for start in range(0, len(self.X), step):
            call = self.model, weights, self.X[start : start + step]
            targets = self.targets[start : start + step]
            if len(self.model.outputs) == 1:
                values, jacobian = direct.jacobian(*call)
                losses, slopes = self.loss(values, targets)
                gradient += slopes.ravel() @ jacobian[:, 0]
            else:  # one more pass forward spares one back for each class
                losses, slopes = self.loss(direct.values(*call), targets)
                gradient += direct.pulled_back(*call, slopes)
            total += losses.sum()
        return total / len(self.X), gradient / len(self.X)

    def measured(self, weights: Array) -> tuple[float, Estimate]:
        """Measure the outputs, again where the loss bends, then shift the rows that pull."""
        found = self._sharpened(weights, outputs(self.model, weights, self.X, self.runner))
        losses, slopes = self.loss(found.value, self.targets)
        _, rows, shots = self._portions()
        picked, shares = self._pick(np.linalg.norm(slopes, axis=1), rows)
        jacobian = shift_gradient(self.model, weights, self.X[picked], self.runner, shots)
        factors = slopes[picked] / (shares[picked, None] * rows * len(self.X))
        variance = np.einsum("rk,rkd->d", factors**2, jacobian.stderr**2)

        # The outputs' own shot noise reaches the gradient through the loss's curvature.
        counts = np.bincount(picked, minlength=len(self.X))[picked, None, None]
        bent = np.einsum("rk,rkd->rd", self._bend(found)[picked], jacobian.value / np.sqrt(counts))
        variance += (bent**2).sum(axis=0) / len(self.X) ** 2
        value = np.einsum("rk,rkd->d", factors, jacobian.value)
        return float(losses.mean()), Estimate(
            value, np.sqrt(variance), found.shots + jacobian.shots
        )

    def requests(self, weights: Array, slope: bool) -> list[Request]:
        """Requests as large as those of one `value`, or one `value_and_slope`."""
        repeats, rows, shots = self._portions()
        model, angles = self.model, self.model.angles(weights, self.X)
        found = [output_request(model, angles, self.runner.shots)]
        if slope:
            found.append(
                output_request(model, angles[np.arange(repeats) % len(angles)], self.runner.shots)
            )
            found.append(
                shift_request(
                    model, weights, self.X[np.arange(rows) % len(self.X)], self.runner, shots
                )
            )
        return found

    def _sharpened(self, weights: Array, first: Estimate) -> Estimate:
        repeats = self._portions()[0]
        if not repeats:
            return first
        picked = self._pick(np.linalg.norm(self._bend(first), axis=1), repeats)[0]
        again = outputs(self.model, weights, self.X[picked], self.runner)
        sums, variances = first.value.copy(), first.stderr**2
        np.add.at(sums, picked, again.value)
        np.add.at(variances, picked, again.stderr**2)
        counts = 1 + np.bincount(picked, minlength=len(self.X))[:, None]
        return Estimate(sums / counts, np.sqrt(variances) / counts, first.shots + again.shots)

    def _bend(self, found: Estimate) -> Array:
        """How far one standard error of each output moves the loss's slope."""
        up, down = (self.loss(found.value + s * found.stderr, self.targets)[1] for s in (1, -1))
        return (up - down) / 2

    def _pick(self, pull: Array, count: int) -> tuple[Array, Array]:
        """`count` rows by systematic sampling, so that each row's expected number is its share."""
        shares = (
            pull / pull.sum() if self.weighted and pull.any() else np.ones(len(pull)) / len(pull)
        )
        marks = (self.random.uniform() + np.arange(count)) / count
        return np.searchsorted(np.cumsum(shares), marks).clip(max=len(pull) - 1), shares

    def _portions(self) -> tuple[int, int, int]:
        """Repeats of outputs, rows to shift, and their shots. The total is uniform's."""
        shots, rows = self.runner.shots or 0, len(self.X)
        if not self.weighted or shots < _PORTIONS:
            return 0, rows, shots
        shifts = 2 * len(live_slots(self.model, self.runner.noise.program(self.model)))
        # The logistic loss bends sharply, so the outputs' noise matters more than the shifts'.
        given_up = 2 if self.loss.name == "logistic" else 0
        return (
            rows * shifts * given_up // _PORTIONS,
            rows * (_PORTIONS - given_up),
            shots // _PORTIONS,
        )


def loss_gradient(
    model: Model,
    weights: Any,
    X: Any,
    y: Any,
    runner: Runner,
    loss: str | None = None,
    *,
    allocation: str | None = None,
    seed: int | None = None,
    task: str = "auto",
    classes: Any = None,
) -> Estimate:
    """The gradient of the mean training loss.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: A value for each of the model's weights.
        X: Rows of angles, with a column for each of the model's inputs.
        y: A label for each row, or for regression a number.
        runner: Where the circuits run.
        loss: "logistic" (the default for labels), "squared" or "cross-entropy".
        allocation: "weighted" (the default) gives each row shots by its loss's slope and curvature,
            for the same total as "uniform".
        seed: Fixes which rows get more shots; by default the runner's seed.
        task: As for `certify`.
        classes: The labels in the outputs' order, for a batch that may not hold them all.

    Returns:
        The gradient, shaped (d,), with its standard errors.

    Raises:
        GenboundError: The weights, rows or labels do not fit the model.
        LimitError: The circuit is past the runner's reach.
    """
    check_call(model, runner)
    weights, X = model.check_weights(weights), model.check_rows(X)
    labels = checked_labels(y, len(X))
    model, meaning = infer_task(model, labels, task, classes)
    if runner.exact:
        checks.unused("without shots", allocation=allocation)
    weighted = (
        checks.one_of("allocation", allocation or "weighted", ("weighted", "uniform")) == "weighted"
    )
    # Scaled without regard to shots, so that the same loss is measured at any number of them.
    chosen = loss_for(model, meaning, X, exact_twin(runner), loss)
    random = np.random.default_rng(runner.seed if seed is None else seed)
    objective = Objective(
        model, X, batch_targets(meaning, labels), chosen, runner, random, weighted
    )
    if runner.direct:
        return Estimate(objective.value_and_slope(weights)[1], np.zeros(len(weights)), 0)
    runner.foresee(model, [[request] for request in objective.requests(weights, slope=True)])
    return objective.measured(weights)[1]
