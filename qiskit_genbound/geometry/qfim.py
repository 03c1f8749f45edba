"""The quantum Fisher information matrix of a model's state."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.estimates import shifted
from qiskit_genbound.geometry.fisher import Fisher, checked_call, gram
from qiskit_genbound.geometry.shot_fisher import fisher_request, measure_fisher
from qiskit_genbound.geometry.tomography import state_design
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import Program, is_unitary, wires_of
from qiskit_genbound.runners.protocol import Request, Runner
from qiskit_genbound.simulator.states import final_state_engine, state_tangents

_METRICS = {"sld": metrics.sld, "hilbert-schmidt": metrics.hilbert_schmidt}
_NUMBERS_IN_CACHE = 2**16


def qfim(
    model: Model,
    weights: Any,
    X: Any,
    runner: Runner,
    method: str = "sld",
    *,
    shots: int | None = None,
    bases: int | None = None,
) -> Fisher:
    """The QFIM of the whole noisy state, averaged over the rows of X.

    It is the SLD matrix, which is 4 times the Fubini-Study metric on pure states. Readout error is
    no part of the state, so an estimate from shots is corrected for the runner's model of it.

    Args:
        method: "sld", or "hilbert-schmidt" for H = 2 Tr[d_i rho d_j rho]. H is at most the QFIM,
            equals it on pure states, and can be measured on wider circuits.
        shots: Shots for each circuit, if not the runner's own number.
        bases: The number of random Pauli bases for "hilbert-schmidt" (default 27).
    """
    weights, X = checked_call(model, weights, X, runner)
    checks.one_of("method", method, _METRICS)
    program = runner.noise.program(model)
    shots = runner.shots if shots is None else checks.whole("shots", shots)
    if shots is not None:
        design = state_design(model, program, method, bases, runner.seed)
        return measure_fisher(model, weights, X, runner, shots, design)

    total = np.zeros((model.n_weights,) * 2)
    if len(model.angles.trained_slots):
        part, numbers = _exact_route(model, program, method)
        limits.check_array(numbers, "the QFIM of one row", "use fewer qubits or weights")
        step = max(1, _NUMBERS_IN_CACHE // (numbers // 4))
        for start in range(0, len(X), step):
            total += part(weights, X[start : start + step])
    return Fisher.exact(total / len(X), method, len(X))


def measurable_method(model: Model, runner: Runner) -> str:
    """The QFIM where the runner can give it, and otherwise its lower bound."""
    wide = runner.shots is not None and model.n_qubits > limits.TOMOGRAPHY_QUBITS
    return "hilbert-schmidt" if wide else "sld"


def qfim_request(model: Model, weights: Array, X: Array, runner: Runner) -> Request:
    """What `qfim` would ask of a shot runner, by `measurable_method`."""
    method = measurable_method(model, runner)
    design = state_design(model, runner.noise.program(model), method, None, runner.seed)
    return fisher_request(model, weights, X, runner.shots or 0, design)


def _exact_route(
    model: Model, program: Program, method: str
) -> tuple[Callable[[Array, Array], Array], int]:
    """The sum of the QFIM over some rows, as a function, and the numbers that one row holds."""
    slots, wires = model.angles.trained_slots, set(wires_of(program.ops))
    way_out = "values, gradients and certificates have no such limit"

    def pure(weights: Array, X: Array) -> Array:
        states, order = state_tangents(program, model.angles(weights, X), slots)
        flat = states.view(float)
        products = flat @ flat.swapaxes(1, 2)
        overlaps = states[:, :-1] @ states[:, -1, :, None].conj()
        by_slot = products[:, :-1, :-1] - (overlaps @ overlaps.conj().swapaxes(1, 2)).real
        by_slot[np.abs(by_slot) < 1e-14] = 0
        half = model.angles.chain_slots(by_slot, order, weights, X).swapaxes(1, 2)
        return model.angles.chain_slots(half, order, weights, X).sum(axis=0)

    def mixed(weights: Array, X: Array) -> Array:
        engine, angles = final_state_engine(program), model.angles(weights, X)
        moved = engine.at_angles(shifted(angles, slots).reshape(-1, angles.shape[1]))
        by_slot = (moved[0::2] - moved[1::2]).reshape(len(X), len(slots), -1).swapaxes(1, 2)
        slopes = model.angles.chain_slots(by_slot, slots, weights, X).swapaxes(1, 2)
        return gram(_METRICS[method](engine.at_angles(angles), slopes, None)) / 4

    if is_unitary(program.ops) and wires <= set(program.wires):
        limits.check_count(len(wires), limits.PURE_QUBITS, "qubits for a QFIM", way_out)
        return pure, (len(slots) + 1) * (2 ** (len(wires) + 1) + 4 * len(slots))
    limits.check_count(model.n_qubits, limits.MIXED_QFIM_QUBITS, "noisy qubits for a QFIM", way_out)
    return mixed, len(slots) * (8 * 4**model.n_qubits + 2 * model.angles.n_slots)
