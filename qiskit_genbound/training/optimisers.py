"""Optimisers over a plain vector. Each calls `report` with the loss once a step."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from qiskit_genbound.checks import Array

Slope = Callable[[Array], tuple[float, Array]]
Report = Callable[[float], None]


def lbfgs(slope: Slope, start: Array, steps: int, report: Report) -> Array:
    """SciPy's L-BFGS-B. It needs exact gradients."""
    return minimize(
        slope,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: report(intermediate_result.fun),
        options={"maxiter": steps, "ftol": 1e-7},
    ).x


class AdamSteps:
    """Adam's direction for a stream of gradients."""

    def __init__(self) -> None:
        self.count = 0
        self.mean: Array | float = 0.0
        self.square: Array | float = 0.0

    def __call__(self, gradient: Array) -> Array:
        self.count += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.99 * self.square + 0.01 * gradient**2
        size = np.sqrt(self.square / (1 - 0.99**self.count)) + 1e-8
        return self.mean / (1 - 0.9**self.count) / size


def adam(slope: Slope, start: Array, steps: int, report: Report, rate: float) -> Array:
    """Adam, with a rate that falls linearly to zero."""
    point, direction = start, AdamSteps()
    for step in range(steps):
        value, gradient = slope(point)
        report(value)
        point = point - rate * (1 - step / steps) * direction(gradient)
    return point


def natural_gradient(
    slope: Slope,
    metric: Callable[[Array], Array],
    start: Array,
    steps: int,
    report: Report,
    rate: float,
) -> Array:
    """Steps along the pseudo-inverse of the QFIM times the gradient, at most 1 radian long."""
    point = start
    for _ in range(steps):
        value, gradient = slope(point)
        report(value)
        # The QFIM is usually singular, and its weakest directions would swamp the step.
        move = rate * np.linalg.pinv(metric(point), rcond=1e-2, hermitian=True) @ gradient
        point = point - move / max(1.0, float(np.linalg.norm(move)))
    return point


def spsa(
    value: Callable[[Array], float],
    start: Array,
    steps: int,
    report: Report,
    rate: float,
    random: np.random.Generator,
    *,
    probe: float = 0.1,
    momentum: float = 0.5,
    done: Callable[[Array], bool] = lambda _: False,
) -> Array:
    """Simultaneous perturbation with momentum. Stops early at a point that is `done`."""
    point, velocity = start, np.zeros(len(start))
    for signs in random.choice([-1.0, 1.0], (steps, len(start))):
        above, below = value(point + probe * signs), value(point - probe * signs)
        report((above + below) / 2)
        velocity = momentum * velocity - rate * (above - below) / (2 * probe) * signs
        point = point + velocity
        if done(point):
            break
    return point
