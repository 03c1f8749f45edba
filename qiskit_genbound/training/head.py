"""A trainable linear map from a model's observables to its task's outputs.

A head is a matrix with a row for each observable and a last one of offsets. It has one column for a
regression or for two classes, and otherwise one for each class.
"""

from dataclasses import dataclass

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.estimates import jacobian, output_request, outputs, shift_request
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import X, Y, Z
from qiskit_genbound.runners.protocol import Request
from qiskit_genbound.training.loss_gradient import Objective
from qiskit_genbound.training.losses import LOSSES, Loss
from qiskit_genbound.training.task import Classification, Task

# Shots are drawn jointly for these qubits, so there cannot be many.
_MOST_READ = 8
_PROBIT = np.pi / 8
# What a unit of the trained vector is in the head, which sets how hard weight decay holds it.
_REACH = {"logistic": 4.0, "squared": 0.5}


def with_features(model: Model) -> Model:
    """The model's own observables, or else X, Y and Z on each of up to 8 evenly spaced qubits."""
    if not model.has_default_observable:
        return model
    count = len(model.logical_qubits or range(model.n_qubits))
    read = np.unique((np.arange(_MOST_READ) + 0.5) * count // _MOST_READ).astype(int).tolist()
    strings = (((qubit, axis),) for qubit in read for axis in (Z, X, Y))
    return model.with_outputs([model.on_logical_qubits({string: 1.0}) for string in strings])


def head_width(task: Task) -> int:
    """The number of a head's columns."""
    return len(task.classes) if isinstance(task, Classification) and len(task.classes) > 2 else 1


def through(head: Array | None, values: Array) -> Array:
    """The observables' values after the head, if there is one."""
    return values if head is None else values @ head[:-1] + head[-1]


def head_loss(task: Task, name: str | None) -> Loss:
    """The loss on a head's outputs, which are logits or lie between -1 and 1."""
    name = name or ("logistic" if task.zero_one else "squared")
    if name not in _REACH or (name == "logistic" and not task.zero_one):
        known = "is not a loss" if name not in LOSSES else "does not apply to this head"
        raise GenboundError(f'{name!r} {known}; use "squared", or for labels "logistic"')
    return Loss(name, task, np.tile([-1.0, 1.0], (head_width(task), 1)), sharpness=1.0)


@dataclass(frozen=True)
class HeadObjective:
    """The mean loss as a function of one vector: the circuit's weights, and then the head's.

    Attributes:
        swing: How far noise lets the observables move. The vector holds the head times that, so
            that steps and decay mean the same under any noise.
        shots: Those of the runner that will predict, whose noise the head must not amplify.
    """

    circuit: Objective
    swing: float
    shots: int | None

    @property
    def size(self) -> int:
        """The number of the head's weights."""
        return (len(self.circuit.model.outputs) + 1) * head_width(self.circuit.loss.task)

    def parts(self, vector: Array) -> tuple[Array, Array]:
        """The circuit's weights, and the head."""
        d = self.circuit.model.n_weights
        return vector[:d], vector[d:].reshape(len(self._scales), -1) * self._scales

    def value(self, vector: Array) -> float:
        """The mean loss, as shot noise will leave it."""
        return self._at(vector)[0]

    def value_and_slope(self, vector: Array) -> tuple[float, Array]:
        """`value` and its gradient."""
        value, pulls, by_head = self._at(vector)
        at = self.circuit.model, self.parts(vector)[0], self.circuit.X
        if direct := self.circuit.runner.direct:
            by_weight = direct.pulled_back(*at, pulls)
        else:
            by_weight = np.tensordot(pulls, jacobian(*at, self.circuit.runner))
        return value, np.concatenate([by_weight, (by_head * self._scales).ravel()])

    def requests(self, vector: Array, slope: bool) -> list[Request]:
        """Those of one `value`, or one `value_and_slope`."""
        model, rows, runner = self.circuit.model, self.circuit.X, self.circuit.runner
        weights = self.parts(vector)[0]
        found = [output_request(model, model.angles(weights, rows), runner.shots)]
        if slope:
            found.append(shift_request(model, weights, rows, runner, runner.shots))
        return found

    def _at(self, vector: Array) -> tuple[float, Array, Array]:
        """The mean loss, and its derivatives in the observables' values and in the head."""
        (weights, head), own = self.parts(vector), self.circuit
        values = outputs(own.model, weights, own.X, own.runner).value
        low, high = own.model.output_ranges.T
        # The most that a mean of that many shots can vary, and how the head passes that on to
        # one output, or to the difference of two.
        variances = (high - values) * (values - low) / (self.shots or np.inf)
        share = min(2 / head.shape[1], 1)
        gains = share * np.sum(head[:-1] ** 2, axis=1)
        losses, slopes, by_noise = self._blurred(through(head, values), variances @ gains)
        pulls = slopes @ head[:-1].T
        pulls += np.outer(by_noise, gains) * (high + low - 2 * values) / (self.shots or np.inf)
        by_head = values.T @ slopes + 2 * share * (by_noise @ variances)[:, None] * head[:-1]
        by_head = np.vstack([by_head, slopes.sum(axis=0)])
        return float(losses.mean()), pulls / len(values), by_head / len(values)

    def _blurred(self, scores: Array, noise: Array) -> tuple[Array, Array, Array]:
        """Each row's loss under noise of that variance, and its derivatives in both."""
        loss, targets = self.circuit.loss, self.circuit.targets
        if loss.name == "squared":
            losses, slopes = loss(scores, targets)
            return losses + noise / 4, slopes, np.full(len(noise), 1 / 4)
        # Normal noise on a logit acts much as dividing it by this does.
        damping = (1 + _PROBIT * noise.clip(0))[:, None] ** -0.5
        losses, slopes = loss(scores * damping, targets)
        return losses, slopes * damping, -_PROBIT / 2 * np.vecdot(slopes, scores * damping**3)

    @property
    def _scales(self) -> Array:
        count = len(self.circuit.model.outputs)
        return _REACH[self.circuit.loss.name] * np.r_[np.full(count, 1 / self.swing), 1][:, None]
