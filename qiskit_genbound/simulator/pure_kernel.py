"""Runs a pure-state plan. Amplitude i is vectors 2i (real) and 2i + 1 (imaginary) of a buffer.

A block's unitary is the quaternion (w, x, y, z): w - i(x X + y Y + z Z).
"""

from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.lanes import (
    clear,
    cos_sin,
    inlined,
    kernel,
    load,
    new_buffer,
    parity,
    scatter,
    splat,
    store,
)
from qiskit_genbound.simulator.pulls import gradient_passes, outputs_in, pull_on
from qiskit_genbound.simulator.pure_plan import PureTables
from qiskit_genbound.simulator.turns import (
    Turns,
    deposit,
    first_trained_turn,
    set_shared,
    set_tile,
)


@kernel
def run_pure(
    tables: PureTables,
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
    """As `run_paulis`."""
    outputs, blocks = len(tables.output_starts) - 1, len(tables.blocks)
    passes, columns = gradient_passes(outputs, jacobian, pulls)
    state = new_buffer(2 * tables.size, lanes)
    adjoint = new_buffer(2 * tables.size if columns else 0, lanes)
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
                clear(state)
                store(state, 0, splat(1.0, lanes))
                _advance(tables, 0, blocks, trig, state, lanes)
                clear(adjoint)
                for output in outputs_in(derived, passes, outputs):
                    pull = pull_on(pulls, row, output, lanes)
                    store(means, output, _observe(tables, output, pull, state, adjoint, lanes))
                for block in range(blocks - 1 if columns else -1, -1, -1):
                    if tables.bounds[block + 1] <= stop:
                        break
                    torque = _undo(tables, block, trig, state, adjoint, lanes)
                    for k in range(tables.bounds[block + 1] - 1, tables.bounds[block] - 1, -1):
                        slope, torque = _step_back(tables.axes[k], k, trig, torque, lanes)
                        deposit(turns, k, slope, first_trained, sums, derived * columns, lanes)
            scatter(means, values[m], row, rows, lanes)
            scatter(sums, jacobian[m], row, rows, lanes)


@kernel
def pure_tangents(
    tables: PureTables, halves: Array, turns: Array, states: Array, lanes: Any
) -> None:
    """states[k], as real and imaginary parts, is the state with rotation turns[k] turned by pi.

    That is twice the derivative in its angle; a turn of -1 gives the state itself. Each lane takes
    one turn, and since `turns` ascends, a tile starts from the block where its first one acts.
    """
    state, prefix = new_buffer(2 * tables.size, lanes), new_buffer(2 * tables.size, lanes)
    trig, blocks = new_buffer(2 * halves.shape[1], lanes), len(tables.blocks)
    for row in range(len(halves)):
        for k in range(halves.shape[1]):
            cosine, sine = cos_sin(splat(halves[row, k], lanes), lanes)
            store(trig, 2 * k, cosine)
            store(trig, 2 * k + 1, sine)
        clear(prefix)
        store(prefix, 0, splat(1.0, lanes))
        done = 0
        for first in range(0, len(turns), len(lanes)):
            count, start = min(len(lanes), len(turns) - first), done
            while done < blocks and not 0 <= turns[first] < tables.bounds[done + 1]:
                done += 1
            _advance(tables, start, done, trig, prefix, lanes)
            for index in range(2 * tables.size):
                store(state, index, load(prefix, index, lanes))
            _quarter_turns(trig, turns[first : first + count], 1.0, len(lanes))
            _advance(tables, done, blocks, trig, state, lanes)
            _quarter_turns(trig, turns[first : first + count], -1.0, len(lanes))
            for chunk in range(0, 2 * tables.size, 256):
                for lane in range(count):
                    for index in range(chunk, min(chunk + 256, 2 * tables.size)):
                        states[row, first + lane, index] = state[index * len(lanes) + lane]


@inlined
def _quarter_turns(trig: Array, turns: Array, sign: float, width: int) -> None:
    for lane in range(len(turns)):
        if turns[lane] >= 0:
            at = 2 * turns[lane] * width + lane
            trig[at], trig[at + width] = -sign * trig[at + width], sign * trig[at]


@inlined
def _fuse(tables: PureTables, block: int, trig: Array, lanes: Any) -> Any:
    w, x, y, z = splat(1.0, lanes), splat(0.0, lanes), splat(0.0, lanes), splat(0.0, lanes)
    for k in range(tables.bounds[block], tables.bounds[block + 1]):
        c, s = load(trig, 2 * k, lanes), load(trig, 2 * k + 1, lanes)
        if tables.axes[k] == 1:
            w, x, y, z = c * w - s * x, c * x + s * w, c * y - s * z, c * z + s * y
        elif tables.axes[k] == 2:
            w, x, y, z = c * w - s * y, c * x + s * z, c * y + s * w, c * z - s * x
        else:
            w, x, y, z = c * w - s * z, c * x - s * y, c * y + s * x, c * z + s * w
    return w, x, y, z


@inlined
def _geometry(tables: PureTables, block: int) -> Any:
    row = tables.blocks
    lowest = row[block, 1] & -row[block, 1]
    return (
        row[block, 0],
        row[block, 1],
        row[block, 2],
        row[block, 3],
        lowest - 1,
        row[block, 4] // 2,
    )


@inlined
def _pair(k: int, geometry: Any) -> Any:
    """The k-th pair of amplitudes, the qubit's 0 first, and the sign of X between them."""
    sign, flip, x_phase, z_phase, below, _ = geometry
    i = (k & ~below) << 1 | k & below
    i ^= flip & -parity(i & z_phase)
    return 2 * i, 2 * (i ^ flip), float(sign * (1 - 2 * parity(i & x_phase)))


@inlined
def _read(buffer: Array, i: int, j: int, lanes: Any) -> Any:
    a, b = load(buffer, i, lanes), load(buffer, i + 1, lanes)
    return a, b, load(buffer, j, lanes), load(buffer, j + 1, lanes)


@inlined
def _write_turned(buffer: Array, i: int, j: int, pair: Any, w: Any, x: Any, y: Any, z: Any) -> None:
    a, b, c, d = pair
    store(buffer, i, w * a + z * b + x * d - y * c)
    store(buffer, i + 1, w * b - z * a - x * c - y * d)
    store(buffer, j, w * c - z * d + x * b + y * a)
    store(buffer, j + 1, w * d + z * c - x * a + y * b)


@kernel
def _advance(
    tables: PureTables, start: int, stop: int, trig: Array, state: Array, lanes: Any
) -> None:
    for block in range(start, stop):
        w, x, y, z = _fuse(tables, block, trig, lanes)
        geometry = _geometry(tables, block)
        for k in range(geometry[5]):
            i, j, sign = _pair(k, geometry)
            _write_turned(state, i, j, _read(state, i, j, lanes), w, sign * x, sign * y, z)


@inlined
def _observe(
    tables: PureTables, output: int, pull: Any, state: Array, adjoint: Array, lanes: Any
) -> Any:
    """The output's mean. A non-empty `adjoint` gains `pull` times the observable on the state."""
    mean = splat(0.0, lanes)
    for term in range(tables.output_starts[output], tables.output_starts[output + 1]):
        flip, phase, imaginary = tables.terms[term, 0], tables.terms[term, 1], tables.terms[term, 2]
        for i in range(tables.size):
            value, j = tables.term_values[term] * (1 - 2 * parity(i & phase)), 2 * (i ^ flip)
            a, b, c, d = _read(state, 2 * i, j, lanes)
            a, b = (-value * b, value * a) if imaginary else (value * a, value * b)
            mean = mean + (a * c + b * d)
            if len(adjoint):
                store(adjoint, j, load(adjoint, j, lanes) + pull * a)
                store(adjoint, j + 1, load(adjoint, j + 1, lanes) + pull * b)
    return mean


@inlined
def _undo(
    tables: PureTables, block: int, trig: Array, state: Array, adjoint: Array, lanes: Any
) -> Any:
    """Undo a block on both vectors. Returns Im <adjoint|P|state> after it, for P = X, Y, Z."""
    w, x, y, z = _fuse(tables, block, trig, lanes)
    z = -1.0 * z
    geometry = _geometry(tables, block)
    along_x = along_y = along_z = splat(0.0, lanes)
    for k in range(geometry[5]):
        i, j, sign = _pair(k, geometry)
        a, b, c, d = here = _read(state, i, j, lanes)
        p, q, r, s = there = _read(adjoint, i, j, lanes)
        along_x = along_x + sign * (p * d - q * c + r * b - s * a)
        along_y = along_y + sign * (r * a + s * b - p * c - q * d)
        along_z = along_z + (p * b - q * a - r * d + s * c)
        _write_turned(state, i, j, here, w, -sign * x, -sign * y, z)
        _write_turned(adjoint, i, j, there, w, -sign * x, -sign * y, z)
    return along_x, along_y, along_z


@inlined
def _step_back(axis: int, k: int, trig: Array, torque: Any, lanes: Any) -> Any:
    """The derivative in rotation k's half angle, and the torque before that rotation."""
    half_cosine, half_sine = load(trig, 2 * k, lanes), load(trig, 2 * k + 1, lanes)
    c, s = 1.0 - 2.0 * half_sine * half_sine, 2.0 * half_sine * half_cosine
    x, y, z = torque
    if axis == 1:
        return 2.0 * x, (x, c * y + s * z, c * z - s * y)
    if axis == 2:
        return 2.0 * y, (c * x - s * z, y, c * z + s * x)
    return 2.0 * z, (c * x + s * y, c * y - s * x, z)
