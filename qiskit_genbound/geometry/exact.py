"""The QFIM of a simulated state, or its Hilbert-Schmidt lower bound, with no shots."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.fisher import Fisher, gram
from qiskit_genbound.geometry.tomography import whole_state
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import is_unitary, wires_of
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.pool import pooled
from qiskit_genbound.simulator.states import final_state_engine, state_tangents
from qiskit_genbound.threads import in_threads, serial_blas

_METRICS = {"sld": metrics.sld, "hilbert-schmidt": metrics.hilbert_schmidt}
_NUMBERS_IN_CACHE = 2**17
_TILE_NUMBERS = 2**24
_SMALL_ROW = 2**19


def exact_qfim(model: Model, weights: Array, X: Array, runner: Runner, method: str) -> Fisher:
    """The matrix under the runner's noise, for checked weights and rows."""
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
    return Fisher.exact(total / len(X), method, len(X), model.weights)


def exact_route(
    model: Model, runner: Runner, method: str
) -> tuple[Callable[[Array, Array], Array], int]:
    """The sum of the QFIM over some rows, as a function, and the numbers that one row holds."""
    programs = runner.noise.programs(model, whole_state(model))
    program = programs[0]
    slots, wires = model.angles.trained_slots, set(wires_of(program.ops))
    way_out = 'use method="windows" for bounds on the diagonal'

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
        engines: list[Any] = list(map(final_state_engine, programs))
        state = pooled(engines).tangents(model.angles, weights, X)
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
