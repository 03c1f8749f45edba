"""The quantum Fisher information matrix of a model's state."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.checks import Array
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.fisher import Fisher, checked_call, gram
from qiskit_genbound.geometry.shot_fisher import fisher_request, measure_fisher
from qiskit_genbound.geometry.tomography import state_design, whole_state
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import is_unitary, wires_of
from qiskit_genbound.runners.protocol import Request, Runner
from qiskit_genbound.simulator.pool import pooled
from qiskit_genbound.simulator.states import final_state_engine, state_tangents
from qiskit_genbound.threads import in_threads, serial_blas

_METRICS = {"sld": metrics.sld, "hilbert-schmidt": metrics.hilbert_schmidt}
_NUMBERS_IN_CACHE = 2**17
_TILE_NUMBERS = 2**24
_SMALL_ROW = 2**19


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
    With copies, each patch is corrected apart, and the state is the mean of theirs.

    Args:
        method: "sld", or "hilbert-schmidt" for H = 2 Tr[d_i rho d_j rho]. H is at most the QFIM,
            equals it on pure states, and can be measured on wider circuits.
        shots: Shots for each circuit, if not the runner's own number.
        bases: The number of random Pauli bases for "hilbert-schmidt" (default 27).
    """
    weights, X = checked_call(model, weights, X, runner)
    checks.one_of("method", method, _METRICS)
    shots = runner.shots if shots is None else checks.whole("shots", shots)
    if shots is None or method != "hilbert-schmidt":
        checks.unused('but for "hilbert-schmidt" from shots', bases=bases)
    if shots is not None:
        design = state_design(model, runner, method, bases)
        return measure_fisher(model, weights, X, runner, shots, design)

    total = np.zeros((model.n_weights,) * 2)
    if len(model.angles.trained_slots):
        part, numbers = exact_route(model, runner, method)
        # Whole tiles of rows, where they fit, and few enough that they stay in the cache.
        step = max(_NUMBERS_IN_CACHE // numbers // 8 * 8, min(8, _TILE_NUMBERS // numbers), 1)

        def add_up(starts: range) -> Array:
            return sum((part(weights, X[start : start + step]) for start in starts), total)

        # BLAS threads the products of large matrices itself.
        threads = len(X) // (16 * step) if numbers < _SMALL_ROW else 1
        with serial_blas(threads > 1):
            total = np.sum(in_threads(add_up, range(0, len(X), step), threads), axis=0)
    return Fisher.exact(total / len(X), method, len(X))


def measurable_method(model: Model, runner: Runner) -> str:
    """The QFIM where the runner can give it, and otherwise its lower bound."""
    wide = not runner.exact and model.n_qubits > limits.TOMOGRAPHY_QUBITS
    return "hilbert-schmidt" if wide else "sld"


def qfim_request(model: Model, weights: Array, X: Array, runner: Runner) -> Request:
    """What `qfim` would ask of a shot runner, by `measurable_method`."""
    method = measurable_method(model, runner)
    design = state_design(model, runner, method, None)
    return fisher_request(model, weights, X, max(runner.shots or 0, 4), design)


def exact_route(
    model: Model, runner: Runner, method: str
) -> tuple[Callable[[Array, Array], Array], int]:
    """The sum of the QFIM over some rows, as a function, and the numbers that one row holds."""
    programs = runner.noise.programs(model, whole_state(model))
    program = programs[0]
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
        state = pooled(list(map(final_state_engine, programs))).tangents(model.angles, weights, X)
        return gram(_METRICS[method](*state, None))

    if all(is_unitary(each.ops) for each in programs) and wires <= set(program.wires):
        limits.check_count(len(wires), limits.PURE_QUBITS, "qubits for a QFIM", way_out)
        part, numbers = pure, (len(slots) + 1) * (2 ** (len(wires) + 1) + 4 * len(slots))
    else:
        widest = limits.MIXED_QFIM_QUBITS
        limits.check_count(model.n_qubits, widest, "noisy qubits for a QFIM", way_out)
        variables = model.angles.matrix.shape[1] - model.angles.first_trained
        part, numbers = mixed, 8 * variables * 4**model.n_qubits
    limits.check_array(numbers, "the QFIM of one row", "use fewer qubits or weights")
    return part, numbers
