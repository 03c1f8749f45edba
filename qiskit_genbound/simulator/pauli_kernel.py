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
from qiskit_genbound.simulator.pulls import gradient_passes, outputs_in, pull_on
from qiskit_genbound.simulator.turns import (
    Turns,
    deposit,
    first_trained_turn,
    is_trained,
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
    pulls: Array,
    lanes: Any,
) -> None:
    """Fill rows `span` of values[m] and jacobian[m], for each row m of shared variables.

    A row of `jacobian` holds the derivatives of one output after another; it may be empty. With
    `pulls`, shaped (rows, outputs), it holds those of the outputs' sum with these factors.
    """
    starts, cells, amounts = tables.output_starts, tables.output_cells, tables.output_values
    outputs = len(starts) - 1
    passes, columns = gradient_passes(outputs, jacobian, pulls)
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
            for derived in range(passes):
                _restart(tables, state, lanes)
                _forward(tables, 0, len(base), trig, state, lanes)
                clear(adjoint)
                for output in outputs_in(derived, passes, outputs):
                    mean, pull = splat(0.0, lanes), pull_on(pulls, row, output, lanes)
                    for k in range(starts[output], starts[output + 1]):
                        mean = mean + amounts[k] * load(state, cells[k], lanes)
                        if columns:
                            seed = load(adjoint, cells[k], lanes) + amounts[k] * pull
                            store(adjoint, cells[k], seed)
                    store(means, output, mean)
                for step in range(len(base) - 1 if columns else -1, stop - 1, -1):
                    slope = _undo(tables, step, trig, state, adjoint, lanes)
                    deposit(turns, step, slope, first_trained, sums, derived * columns, lanes)
            scatter(means, values[m], row, rows, lanes)
            scatter(sums, jacobian[m], row, rows, lanes)


@kernel
def pauli_tangents(
    tables: PauliTables,
    turns: Turns,
    table: Array,
    shared: Array,
    first_trained: int,
    found: Array,
    lanes: Any,
) -> None:
    """For a plan whose outputs are single cells, add their derivative in each trained variable to
    found[row, variable], and their values to found[row, -1].

    With many outputs, carrying each rotation's derivative forward beats a backward pass for each.
    """
    bounds, _, left, right, ratio, start, _, cells, _ = tables
    _, starts, variables, slopes = turns
    state, tangent = new_buffer(len(start), lanes), new_buffer(len(start), lanes)
    base, trig = np.empty(len(turns.offset)), new_buffer(2 * len(turns.offset), lanes)
    set_shared(turns, shared, table.shape[1], base, trig, lanes)
    for row in range(0, len(table), len(lanes)):
        rows = found[row : row + len(lanes)]
        set_tile(turns, table, row, len(table) - 1, base, trig, lanes)
        _restart(tables, state, lanes)
        for step in range(len(base)):
            _forward(tables, step, step + 1, trig, state, lanes)
            if not is_trained(turns, step, first_trained):
                continue
            clear(tangent)
            for k in range(bounds[step], bounds[step + 1]):
                store(tangent, left[k], -ratio[k] * load(state, right[k], lanes))
                store(tangent, right[k], (1 / ratio[k]) * load(state, left[k], lanes))
            _forward(tables, step + 1, len(base), trig, tangent, lanes)
            for entry in range(starts[step], starts[step + 1]):
                if variables[entry] >= first_trained:
                    _add_cells(
                        rows, variables[entry] - first_trained, slopes[entry], tangent, cells, lanes
                    )
        _add_cells(rows, found.shape[1] - 1, 1.0, state, cells, lanes)


@inlined
def _add_cells(
    rows: Array, column: int, factor: float, buffer: Array, cells: Array, lanes: Any
) -> None:
    for output in range(len(cells)):
        at = np.uint64(cells[output] * len(lanes))
        for lane in range(np.uint64(len(rows))):
            rows[lane, np.uint64(column), output] += factor * buffer[at + lane]


@inlined
def _restart(tables: PauliTables, state: Array, lanes: Any) -> None:
    start = tables.start
    for cell in range(len(start)):
        store(state, cell, splat(start[cell], lanes))


@inlined
def _forward(
    tables: PauliTables, first: int, stop: int, trig: Array, state: Array, lanes: Any
) -> None:
    bounds, rotates, left, right, ratio, _, _, _, _ = tables
    for step in range(first, stop):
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
