"""The quantum Fisher information matrix of a model's state, by each of its methods."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.budget import ShotBudget
from qiskit_genbound.geometry.exact import exact_qfim, exact_route
from qiskit_genbound.geometry.fisher import Fisher, checked_call
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.shot_fisher import fisher_request, measure_fisher, shots_within
from qiskit_genbound.geometry.tomography import methods_for, state_design
from qiskit_genbound.geometry.twin_fit.fit import FittedTwin, checked_point, checked_twin
from qiskit_genbound.geometry.twin_fit.matrix import fitted_qfim, measure_fitted
from qiskit_genbound.geometry.windows.estimate import measure_windows, settle_windows
from qiskit_genbound.geometry.witness.design import WitnessDesign
from qiskit_genbound.geometry.witness.estimate import measure_witness
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Request, Runner
from qiskit_genbound.simulator.runner import exact_twin

_WITH_A_TWIN = {"witness": measure_witness, "fitted": measure_fitted, "windows": measure_windows}
METHODS = ("sld", "hilbert-schmidt", *_WITH_A_TWIN)
CONTRADICTED = (
    "the measured lower bound passes the fitted twin's QFIM, and so contradicts that twin"
)
# Tomography's noise floor falls as one over the shots, and an eigenvalue must clear it.
_CLEARANCE = 2.5
# For the twin beside a matrix that needs none. Past it, that would be the larger part of the work.
_CHEAP_TWIN = 2**22


def qfim(
    model: Model,
    weights: Any,
    X: Any,
    runner: Runner,
    method: str = "sld",
    twin: Runner | None = None,
    total_shots: int | None = None,
    *,
    shots: int | None = None,
    bases: int | None = None,
) -> Fisher:
    """The QFIM of the whole noisy state, averaged over the rows of X.

    It is the SLD matrix, which is 4 times the Fubini-Study metric on pure states. Readout error is
    no part of the state, so an estimate from shots is corrected for the runner's model of it.
    With copies, each patch is corrected apart, and the state is the mean of theirs.

    Args:
        model: The circuit.
        weights: Where the matrix is taken.
        X: The rows to average over.
        runner: Where the circuits run.
        method: "sld" is the matrix itself, which shots give on 3 qubits. "witness" is a measured
            lower bound on it, and "fitted" that of a twin fitted to counts, both on 9 qubits.
            "windows" bounds its diagonal from both sides, at any width. "hilbert-schmidt" is H = 2
            Tr[d_i rho d_j rho], a looser lower bound that needs no twin.
        twin: For "witness", "fitted" and "windows", a `Simulator` of the runner; by default
            `exact_twin(runner)`. A wrong one can loosen the bounds, but not break them.
        total_shots: The most shots to take in all.
        shots: Instead, the shots of each circuit; by default the runner's own number.
        bases: The number of random Pauli bases for "hilbert-schmidt" (default 27).

    Returns:
        The matrix and its standard errors; for "windows", a `FisherDiagonal`. A warning is given if
        the counts contradict a fitted twin.

    Raises:
        LimitError: The circuit is too wide for the method. Nothing has been sent then.
        GenboundError: `total_shots` is too few for the circuits.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> weights, X = rng.normal(size=12), rng.normal(size=(8, 4))
        >>> found = gb.qfim(gb.paper_model(4), weights, X, gb.Simulator(gb.Depolarizing(0.1)))
        >>> found.value.shape, found.rank
        ((12, 12), 10)
    """
    options = {"twin": twin, "total_shots": total_shots, "shots": shots, "bases": bases}
    found = measure_qfim(model, weights, X, runner, method, **options)()
    if found.fit is not None and found.fit.contradicted:
        warnings.warn(str(found.fit), stacklevel=2)
    # The fit's own uncertainty is worked out only if it could matter.
    if isinstance(twin, FittedTwin) and found.twin and found.contradicts(found.twin):
        point = checked_point(model, weights, X, runner)
        if found.contradicts(fitted_qfim(point, twin)):
            warnings.warn(CONTRADICTED, stacklevel=2)
    return found


def measure_qfim(
    model: Model,
    weights: Any,
    X: Any,
    runner: Runner,
    method: str,
    twin: Any = None,
    total_shots: Any = None,
    shots: Any = None,
    bases: Any = None,
) -> Callable[[], Fisher]:
    """Take the shots of `qfim`, and return what does the rest, which a plan has no use for."""
    weights, X = checked_call(model, weights, X, runner)
    checks.one_of("method", method, METHODS)
    budget = ShotBudget.of(runner, shots, total_shots)
    if budget.exact or method != "hilbert-schmidt":
        checks.unused('but for "hilbert-schmidt" from shots', bases=bases)
    if method not in _WITH_A_TWIN:
        checks.unused(f'for the method "{method}"', twin=twin)
        if budget.exact:
            return lambda: exact_qfim(model, weights, X, runner, method)
        asked = _tomography(model, X, runner, method, budget, bases)
        found = replace(measure_fisher(model, weights, X, runner, *asked), weights=model.weights)
        return lambda: _beside_its_twin(found, model, weights, X, runner)
    twin = checked_twin(twin, runner)
    _check_width(model, method)
    if not len(model.angles.trained_slots):
        return lambda: exact_qfim(model, weights, X, runner, "sld")
    finish = _WITH_A_TWIN[method](Point(model, weights, X), runner, twin, budget)
    return lambda: replace(finish(), weights=model.weights)


def check_qfim(point: Point, runner: Runner, method: str, budget: ShotBudget) -> None:
    """Refuse now what a measured method would refuse later, and settle its circuits."""
    _check_width(point.model, method)
    if budget.exact:
        if method not in _WITH_A_TWIN:
            exact_route(point.model, runner, method)
    elif not len(point.slots):
        return
    elif method in _WITH_A_TWIN:
        settle = WitnessDesign.settle if method == "witness" else settle_windows
        settle(point, runner, exact_twin(runner), budget)
    else:
        at = point.model, point.weights, point.X
        fisher_request(*at, *_tomography(point.model, point.X, runner, method, budget, None))


def _check_width(model: Model, method: str) -> None:
    if method in ("witness", "fitted"):
        widest, n = limits.MIXED_QFIM_QUBITS, model.n_qubits
        limits.check_count(n, widest, f'qubits for method="{method}"', methods_for(n))


def _tomography(
    model: Model, X: Array, runner: Runner, method: str, budget: ShotBudget, bases: Any
) -> tuple[int, Any]:
    """The shots of each circuit, and the design."""
    design, copies = state_design(model, runner, method, bases), len(runner.noise.programs(model))
    return budget.each or shots_within(budget.on(0), model, len(X), design, copies), design


def _beside_its_twin(
    found: Fisher, model: Model, weights: Array, X: Array, runner: Runner
) -> Fisher:
    """With what the runner's own twin says of the directions that were not resolved."""
    if found.rank == len(found.value) or len(X) * len(weights) * 4**model.n_qubits > _CHEAP_TWIN:
        return found
    with suppress(LimitError):
        twin = exact_qfim(model, weights, X, runner, found.method)
        found = replace(found, twin=twin)
        if found.rank < twin.rank:
            # The rank test works on the derivatives themselves, whose Gram matrix this is.
            plain = exact_qfim(model, weights, X, runner, "hilbert-schmidt")
            weakest = max(plain.eigenvalues[twin.rank - 1] / plain.trace, 1e-16)
            floor = found.shot_floor / found.trace if found.trace > 0 else 1.0
            growth = max(floor / weakest, 1) * _CLEARANCE
            found = replace(found, shots_to_resolve=math.ceil(growth * found.shots))
    return found


def training_metric(model: Model, weights: Array, X: Array, runner: Runner) -> Array:
    """The QFIM where the runner can give it, and otherwise its lower bound, as a bare matrix."""
    checked_call(model, weights, X, runner)
    if runner.exact:
        return exact_qfim(model, weights, X, runner, "sld").value
    design = state_design(model, runner, _measurable_method(model), None)
    return measure_fisher(model, weights, X, runner, runner.shots or 0, design).value


def qfim_request(model: Model, weights: Array, X: Array, runner: Runner) -> Request:
    """What `training_metric` would ask of a shot runner."""
    design = state_design(model, runner, _measurable_method(model), None)
    return fisher_request(model, weights, X, max(runner.shots or 0, 4), design)


def _measurable_method(model: Model) -> str:
    return "hilbert-schmidt" if model.n_qubits > limits.TOMOGRAPHY_QUBITS else "sld"
