"""The QFIM of a fitted twin."""

from collections.abc import Callable

import numpy as np

from qiskit_genbound.geometry.budget import ShotBudget
from qiskit_genbound.geometry.exact import exact_qfim, exact_route
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.twin_fit.fit import FittedTwin, measure_fit
from qiskit_genbound.runners.protocol import Runner

_FEWEST_DRAWS, _MOST_DRAWS = 6, 16
# Of weights x 4^qubits, what the standard errors may take in all.
_WORK = 2 * 10**6


def measure_fitted(
    point: Point, runner: Runner, twin: Runner, budget: ShotBudget
) -> Callable[[], Fisher]:
    """Take the shots, and return what fits the twin and computes its matrix."""
    exact_route(point.model, twin, "sld")  # or the shots would be paid for and then be of no use
    fit = measure_fit(point, runner, twin, budget)
    return lambda: fitted_qfim(point, fit())


def fitted_qfim(point: Point, twin: FittedTwin) -> Fisher:
    """Its standard errors are the scatter of a few plausible twins, and so trust the model too."""
    model, weights = point.model, point.weights
    found = exact_qfim(model, weights, point.X, twin, "sld")
    work = model.n_weights * max(4**model.n_qubits, 4096)
    draws = int(np.clip(_WORK // work, _FEWEST_DRAWS, _MOST_DRAWS))
    rows = point.X[: max(10 * _WORK // (draws * model.n_weights * 4**model.n_qubits), 1)]
    others = np.array(
        [exact_qfim(model, weights, rows, each, "sld").value for each in twin.plausible(draws)]
    )
    return Fisher(
        found.value,
        others.std(axis=0, ddof=1),
        "fitted",
        len(point.X),
        twin.fit.shots,
        float(np.einsum("kii->k", others).std(ddof=1)),
        fit=twin.fit,
        weights=model.weights,
    )
