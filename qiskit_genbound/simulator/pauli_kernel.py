"""Runs a Pauli plan: values by one forward pass, and each output's gradient by one backward."""

from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.lanes import (
    clear,
    inlined,
    kernel,
    load,
    new_buffer,
    scatter,
    splat,
    store,
)
from qiskit_genbound.simulator.pauli_plan import PauliTables
from qiskit_genbound.simulator.turns import (
    Turns,
    deposit,
    first_trained_turn,
    set_shared,
    set_tile,
)


@kernel
def run_paulis(
    tables: PauliTables,
    turns: Turns,
    table: Array,
    shared: Array,
    span: tuple[int, int],
    values: Array,
    first_trained: int,
    jacobian: Array,
    lanes: Any,
) -> None:
    """Fill rows `span` of values[m] and jacobian[m], for each row m of shared variables.

    A row of `jacobian` holds the derivatives of one output after another; it may be empty.
    """
    starts, cells, amounts = tables.output_starts, tables.output_cells, tables.output_values
    outputs = len(starts) - 1
    columns = jacobian.shape[2] // outputs
    state = new_buffer(len(tables.start), lanes)
    adjoint = new_buffer(len(tables.start) if columns else 0, lanes)
    base, trig = np.empty(len(turns.offset)), new_buffer(2 * len(turns.offset), lanes)
    means, sums = new_buffer(outputs, lanes), new_buffer(jacobian.shape[2], lanes)
    stop = first_trained_turn(turns, first_trained)

    for m in range(len(shared)):
        set_shared(turns, shared[m], table.shape[1], base, trig, lanes)
        for row in range(span[0], span[1], len(lanes)):
            rows = min(len(lanes), span[1] - row)
            set_tile(turns, table, row, span[1] - 1, base, trig, lanes)
            clear(sums)
            for output in range(outputs):
                if columns or output == 0:
                    _forward(tables, trig, state, lanes)
                mean = splat(0.0, lanes)
                for k in range(starts[output], starts[output + 1]):
                    mean = mean + amounts[k] * load(state, cells[k], lanes)
                store(means, output, mean)
                if columns:
                    clear(adjoint)
                    for k in range(starts[output], starts[output + 1]):
                        store(adjoint, cells[k], splat(amounts[k], lanes))
                    for step in range(len(base) - 1, stop - 1, -1):
                        slope = _undo(tables, step, trig, state, adjoint, lanes)
                        deposit(turns, step, slope, first_trained, sums, output * columns, lanes)
            scatter(means, values[m], row, rows, lanes)
            scatter(sums, jacobian[m], row, rows, lanes)


@inlined
def _forward(tables: PauliTables, trig: Array, state: Array, lanes: Any) -> None:
    bounds, rotates, left, right, ratio, start, _, _, _ = tables
    for cell in range(len(start)):
        store(state, cell, splat(start[cell], lanes))
    for step in range(len(rotates)):
        cosine, sine = load(trig, 2 * step, lanes), load(trig, 2 * step + 1, lanes)
        pairs = range(np.uint64(bounds[step]), np.uint64(bounds[step + 1]))
        if rotates[step]:
            for k in pairs:
                a, b, z = left[k], right[k], ratio[k]
                u, v = load(state, a, lanes), load(state, b, lanes)
                store(state, a, cosine * u - sine * (z * v))
                store(state, b, cosine * v + sine * ((1 / z) * u))
        else:
            for k in pairs:
                a, b, z = left[k], right[k], ratio[k]
                store(state, a, load(state, a, lanes) + z * load(state, b, lanes))


@inlined
def _undo(
    tables: PauliTables, step: int, trig: Array, state: Array, adjoint: Array, lanes: Any
) -> Any:
    """Take the state and the adjoint back over one step. Returns the derivative in its angle."""
    bounds, rotates, left, right, ratio, _, _, _, _ = tables
    cosine, sine = load(trig, 2 * step, lanes), load(trig, 2 * step + 1, lanes)
    rising = falling = splat(0.0, lanes)
    pairs = range(np.uint64(bounds[step]), np.uint64(bounds[step + 1]))
    if rotates[step]:
        for k in pairs:
            a, b, z = left[k], right[k], ratio[k]
            u, v = load(state, a, lanes), load(state, b, lanes)
            p, q = load(adjoint, a, lanes), load(adjoint, b, lanes)
            down, up = z * sine, (1 / z) * sine
            rising, falling = rising + ((1 / z) * q) * u, falling + (z * p) * v
            store(state, a, cosine * u + down * v)
            store(state, b, cosine * v - up * u)
            store(adjoint, a, cosine * p + up * q)
            store(adjoint, b, cosine * q - down * p)
    else:
        for k in pairs:
            a, b, z = left[k], right[k], ratio[k]
            store(state, a, load(state, a, lanes) - z * load(state, b, lanes))
            store(adjoint, b, load(adjoint, b, lanes) + z * load(adjoint, a, lanes))
    return rising - falling
