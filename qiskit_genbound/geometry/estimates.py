"""A model's outputs and their gradients, exact or from shots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.basis import Basis, group_terms
from qiskit_genbound.runners.protocol import Reading, Request, Runner, check_call
from qiskit_genbound.simulator.runner import live_slots

_ZERO = bytes(8)  # read-only, and shared by every entry of an exact standard error


@dataclass(frozen=True, repr=False)
class Estimate(Readable):
    """A measured array.

    Attributes:
        value: The estimate.
        stderr: Its standard error from shot noise, in the same shape; zero if exact.
        shots: The shots spent in all; 0 if exact.
    """

    value: Array
    stderr: Array
    shots: int

    def __str__(self) -> str:
        source = "exact"
        if self.shots:
            source = f"{self.shots:,} shots, standard error up to {self.stderr.max():.2g}"
        values = np.array2string(self.value, precision=4, threshold=40, suppress_small=True)
        return f"Estimate of shape {self.value.shape} ({source})\n{values}"


def expectation(model: Model, weights: Any, X: Any, runner: Runner) -> Estimate:
    """f(x; w) for each row.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: A value for each of the model's weights.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Where the circuits run.

    Returns:
        The values, shaped (N,), or (N, K) for a list of K observables, with their standard errors.

    Raises:
        GenboundError: The weights or rows do not fit the model.
        LimitError: The circuit is past the runner's reach.

    Example:
        >>> model, X = gb.pauli_model(["Y"]), [[0.0], [1.0]]  # f = cos(x + 2 w)
        >>> gb.expectation(model, [0.25], X, gb.Simulator()).value.round(3)
        array([0.878, 0.071])
    """
    check_call(model, runner)
    return _per_model(
        model, outputs(model, model.check_weights(weights), model.check_rows(X), runner)
    )


def gradient(model: Model, weights: Any, X: Any, runner: Runner, method: str = "auto") -> Estimate:
    """df/dw for each row.

    With shots, each gate that can matter is shifted by +-pi/2 and the chain rule sums the gates.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: A value for each of the model's weights.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Where the circuits run.
        method: With "auto", an exact runner gets the same numbers from one backward pass;
            "parameter-shift" shifts the gates there too.

    Returns:
        The derivatives, shaped (N, d), or (N, K, d) for a list of K observables, with their
        standard errors.

    Raises:
        GenboundError: The weights or rows do not fit the model.
        LimitError: The circuit is past the runner's reach.

    Example:
        >>> model, X = gb.pauli_model(["Y"]), [[0.0], [1.0]]  # f = cos(x + 2 w)
        >>> gb.gradient(model, [0.25], X, gb.Simulator()).value.round(3)
        array([[-0.959],
               [-1.995]])
    """
    check_call(model, runner)
    weights, X = model.check_weights(weights), model.check_rows(X)
    if checks.one_of("method", method, ("auto", "parameter-shift")) == "auto" and runner.direct:
        slopes = runner.direct.jacobian(model, weights, X)[1]
        return _exact(slopes[:, 0] if model.single_output else slopes)
    return _per_model(model, shift_gradient(model, weights, X, runner, runner.shots))


def outputs(model: Model, weights: Array, X: Array, runner: Runner) -> Estimate:
    """The outputs on checked rows, shaped (rows, outputs). Each row may have its own weights."""
    if runner.direct:
        return _exact(runner.direct.values(model, weights, X))
    return measure_outputs(
        model, output_request(model, model.angles(weights, X), runner.shots), runner
    )


def jacobian(model: Model, weights: Array, X: Array, runner: Runner) -> Array:
    """The derivatives of `outputs`, shaped (rows, outputs, weights), by the runner's best route."""
    if runner.direct:
        return runner.direct.jacobian(model, weights, X)[1]
    return shift_gradient(model, weights, X, runner, runner.shots).value


def output_request(model: Model, angles: Array, shots: int | None) -> Request:
    """The request that measures the model's outputs, commuting terms together."""
    key = ("bases", model.outputs_key)
    if key not in model.ideal.cache:
        model.ideal.cache[key] = group_terms(model.outputs)
    return Request(angles, model.ideal.cache[key], shots)


def measure_outputs(model: Model, request: Request, runner: Runner) -> Estimate:
    """Run an `output_request` and add up its bases."""
    mean = np.tile([terms.get((), 0.0) for terms in model.outputs], (len(request.angles), 1))
    variance = np.zeros_like(mean)
    readings = runner.measure(model, [request])[0] if request.circuits else []
    spent = sum(reading.spent for reading in readings)
    runner.shots_spent += spent
    for basis, reading in zip(request.bases, readings):
        mean += reading.mean
        if request.shots:
            variance += _variance_of_mean(basis, reading, reading.shots)
    return Estimate(mean, np.sqrt(variance), spent)


def shifted(angles: Array, slots: Array) -> Array:
    """Each row of angles with each slot moved up and down by pi/2: (rows, slots, 2, all slots)."""
    limits.check_array(2 * angles.size * len(slots), "the shifted circuits", "pass fewer rows")
    table = np.tile(angles[:, None, None, :], (1, len(slots), 2, 1))
    table[:, np.arange(len(slots)), :, slots] += [np.pi / 2, -np.pi / 2]
    return table


def shift_request(
    model: Model, weights: Array, X: Array, runner: Runner, shots: int | None
) -> Request:
    """The circuits of a parameter-shift gradient, without the gates that cannot matter."""
    table = shifted(model.angles(weights, X), live_slots(model, runner.noise.program(model)))
    return output_request(model, table.reshape(2 * len(X) * table.shape[1], table.shape[3]), shots)


def shift_gradient(
    model: Model, weights: Array, X: Array, runner: Runner, shots: int | None
) -> Estimate:
    """The parameter-shift Jacobian on checked rows, shaped (rows, outputs, weights)."""
    slots = live_slots(model, runner.noise.program(model))
    measured = measure_outputs(model, shift_request(model, weights, X, runner, shots), runner)
    shape = (len(X), len(slots), 2, len(model.outputs))
    up, down = measured.value.reshape(shape).transpose(2, 0, 3, 1)
    variance = (measured.stderr.reshape(shape) ** 2).sum(axis=2).swapaxes(1, 2) / 4
    value = model.angles.chain_slots((up - down) / 2, slots, weights, X)
    variance = model.angles.chain_slots(variance, slots, weights, X, power=2)
    return Estimate(value, np.sqrt(variance), measured.shots)


def _variance_of_mean(basis: Basis, reading: Reading, shots: int) -> Array:
    # Shots that all agree do not show a variance of zero, only one below about 1/shots.
    largest = np.array([sum(map(abs, output.values())) for output in basis.outputs])
    return np.maximum(reading.variance * shots / max(shots - 1, 1), largest**2 / shots) / shots


def _exact(value: Array) -> Estimate:
    return Estimate(value, np.ndarray(value.shape, float, _ZERO, 0, (0,) * value.ndim), 0)


def _per_model(model: Model, estimate: Estimate) -> Estimate:
    if model.single_output:
        return Estimate(estimate.value[:, 0], estimate.stderr[:, 0], estimate.shots)
    return estimate
