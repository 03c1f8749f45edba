"""Runs a contraction plan: values by one pass, and each output's gradient by one pass back."""

from typing import Any

import numpy as np
from numba.core.codegen import get_host_cpu_features

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.contraction.plan import (
    BACKWARD,
    FILL,
    FORWARD,
    PRODUCT,
    VALUES,
    ContractionTables,
)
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
from qiskit_genbound.simulator.pulls import gradient_passes, outputs_in, pull_on
from qiskit_genbound.simulator.turns import Turns, deposit, is_trained, set_shared, set_tile

# `_multiply` holds 13 vectors at once. At eight lanes, only AVX-512 has the registers for that.
CONTRACTION_LANES = (0,) * (8 if "+avx512f" in get_host_cpu_features() else 4)


@kernel
def run_contraction(
    tables: ContractionTables,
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
    """Fill rows `span` of values[m] and jacobian[m], as `run_paulis` does."""
    starts, outputs, count = tables.output_starts, tables.outputs, len(turns.offset)
    passes, columns = gradient_passes(values.shape[2], jacobian, pulls)
    cells = new_buffer(tables.cells if columns else tables.kept, lanes)
    base, trig, slopes = np.empty(count), new_buffer(2 * count, lanes), new_buffer(count, lanes)
    means, sums = new_buffer(values.shape[2], lanes), new_buffer(jacobian.shape[2], lanes)
    trained_before = np.zeros(count + 1, np.int64)
    for k in range(count):
        trained_before[k + 1] = trained_before[k] + is_trained(turns, k, first_trained)
    opening, root = (FORWARD, tables.kept) if columns else (VALUES, 0)

    for m in range(len(shared)):
        set_shared(turns, shared[m], table.shape[1], base, trig, lanes)
        for row in range(span[0], span[1], len(lanes)):
            set_tile(turns, table, row, span[1] - 1, base, trig, lanes)
            clear(means)
            clear(sums)
            for network in range(len(starts) - 1):
                own = outputs[starts[network] : starts[network + 1]]
                _replay(tables, 3 * network + opening, trained_before, trig, cells, slopes, lanes)
                for k, output in enumerate(own):
                    store(means, output, load(means, output, lanes) + load(cells, root + k, lanes))
                own_passes = 1 if passes == 1 else len(own)
                for k in range(own_passes if columns else 0):
                    clear(cells[: len(own) * len(lanes)])
                    for j in outputs_in(k, own_passes, len(own)):
                        store(cells, j, pull_on(pulls, row, own[j], lanes))
                    start = 0 if passes == 1 else own[k] * columns
                    first, stop = _replay(
                        tables, 3 * network + BACKWARD, trained_before, trig, cells, slopes, lanes
                    )
                    for turn in range(first, stop):
                        slope = load(slopes, turn, lanes)
                        deposit(turns, turn, slope, first_trained, sums, start, lanes)
            rows = min(len(lanes), span[1] - row)
            scatter(means, values[m], row, rows, lanes)
            scatter(sums, jacobian[m], row, rows, lanes)


@kernel
def _replay(
    tables: ContractionTables,
    which: int,
    trained_before: Array,
    trig: Array,
    cells: Array,
    slopes: Array,
    lanes: Any,
) -> tuple[int, int]:
    """One pass. Going back, it skips what no weight is in, and returns the turns that it found."""
    instructions, bounds, offsets, coefficients = tables[:4]
    first, stop = len(trained_before), 0
    for step in range(bounds[which], bounds[which + 1]):
        kind, turn, last = instructions[step, 0], instructions[step, 1], instructions[step, 2]
        if which % 3 == BACKWARD and trained_before[turn] == trained_before[last]:
            continue
        if kind == PRODUCT:
            _multiply(instructions, step, offsets, cells, lanes)
            continue
        place, size, start = instructions[step, 3], instructions[step, 4], instructions[step, 5]
        if turn == last:
            for k in range(size):
                store(cells, place + k, splat(_at(coefficients, start + k), lanes))
            continue
        cosine, sine = load(trig, 2 * turn, lanes), load(trig, 2 * turn + 1, lanes)
        slope = splat(0.0, lanes)
        for k in range(size):
            even = _at(coefficients, start + size + k)
            odd = _at(coefficients, start + 2 * size + k)
            if kind == FILL:
                store(cells, place + k, _at(coefficients, start + k) + even * cosine + odd * sine)
            else:
                slope = slope + load(cells, place + k, lanes) * (odd * cosine - even * sine)
        store(slopes, turn, slope)
        first, stop = min(first, turn), max(stop, last)
    return first, stop


@inlined
def _at(array: Array, index: int) -> Any:
    # An unsigned index spares numba's test for a negative one.
    return array[np.uint64(index)]


@inlined
def _multiply(instructions: Array, step: int, offsets: Array, cells: Array, lanes: Any) -> None:
    """Four of i by two of j at a time, so that the sums stay in registers.

    Past the last i, that one is worked out and written again.
    """
    out, out_i, out_j = instructions[step, 3], instructions[step, 4], instructions[step, 5]
    left, left_i, left_k = instructions[step, 6], instructions[step, 7], instructions[step, 8]
    right, right_j, right_k = instructions[step, 9], instructions[step, 10], instructions[step, 11]
    n_i, n_j, n_k = instructions[step, 12], instructions[step, 13], instructions[step, 14]
    zero = splat(0.0, lanes)
    for i in range(0, n_i, 4):
        a, o = _four(offsets, left, left_i, i, n_i), _four(offsets, out, out_i, i, n_i)
        for j in range(0, n_j - 1, 2):
            b0, b1 = right + _at(offsets, right_j + j), right + _at(offsets, right_j + j + 1)
            first = second = (zero, zero, zero, zero)
            for k in range(n_k):
                column = _load_four(cells, a, _at(offsets, left_k + k), lanes)
                along = _at(offsets, right_k + k)
                first = _add_times(first, column, load(cells, b0 + along, lanes))
                second = _add_times(second, column, load(cells, b1 + along, lanes))
            _store_four(cells, o, _at(offsets, out_j + j), first)
            _store_four(cells, o, _at(offsets, out_j + j + 1), second)
        if n_j % 2:
            b0, first = right + _at(offsets, right_j + n_j - 1), (zero, zero, zero, zero)
            for k in range(n_k):
                column = _load_four(cells, a, _at(offsets, left_k + k), lanes)
                first = _add_times(
                    first, column, load(cells, b0 + _at(offsets, right_k + k), lanes)
                )
            _store_four(cells, o, _at(offsets, out_j + n_j - 1), first)


@inlined
def _four(offsets: Array, place: int, start: int, i: int, count: int) -> Any:
    return (
        place + _at(offsets, start + i),
        place + _at(offsets, start + min(i + 1, count - 1)),
        place + _at(offsets, start + min(i + 2, count - 1)),
        place + _at(offsets, start + min(i + 3, count - 1)),
    )


@inlined
def _load_four(cells: Array, places: Any, shift: int, lanes: Any) -> Any:
    return (
        load(cells, places[0] + shift, lanes),
        load(cells, places[1] + shift, lanes),
        load(cells, places[2] + shift, lanes),
        load(cells, places[3] + shift, lanes),
    )


@inlined
def _add_times(sums: Any, column: Any, factor: Any) -> Any:
    return (
        sums[0] + column[0] * factor,
        sums[1] + column[1] * factor,
        sums[2] + column[2] * factor,
        sums[3] + column[3] * factor,
    )


@inlined
def _store_four(cells: Array, places: Any, shift: int, sums: Any) -> None:
    store(cells, places[0] + shift, sums[0])
    store(cells, places[1] + shift, sums[1])
    store(cells, places[2] + shift, sums[2])
    store(cells, places[3] + shift, sums[3])
