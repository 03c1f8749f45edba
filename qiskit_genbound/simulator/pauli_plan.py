"""Plans a noisy circuit as 2x2 rotations and shears on the Pauli coefficients that matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.models.paulis import PauliSum
from qiskit_genbound.models.program import ROTATION_AXES, Gate, Op, Rotation
from qiskit_genbound.models.transfers import transfer_of
from qiskit_genbound.simulator.factoring import Relabel, factor
from qiskit_genbound.simulator.lanes import kernel
from qiskit_genbound.simulator.pauli_set import PLACES, PauliSet, TooWideError
from qiskit_genbound.simulator.turns import CONSTANT, Steps, steps_from

MOST_PAIRS = limits.ARRAY_BYTES // 16
_MOST_WIDE_STRINGS = 2**19
_MOST_CELLS = 4 ** (limits.MIXED_QUBITS + 1)
# The backward pass undoes each step. Past this amplification of rounding, it restarts from a copy.
_CHECKPOINT_AT = 1e4
_LOW_BITS = 0x1555555555555555

_Turn = tuple[int, float, float]


class PauliTables(NamedTuple):
    """What the kernel reads. Step k acts on pairs bounds[k] to bounds[k + 1]."""

    bounds: Array
    rotates: Array
    left: Array
    right: Array
    ratio: Array
    start: Array
    output_starts: Array
    output_cells: Array
    output_values: Array


@dataclass(frozen=True)
class PauliPlan:
    """The tables, their angles, and for each cell the code and scale of the string it starts as."""

    tables: PauliTables
    steps: Steps
    start_codes: Array
    start_scales: Array

    def starting_from(self, coefficients: Array) -> PauliPlan:
        """The plan on another initial operator, given as its Pauli coefficients by code."""
        tables = self.tables._replace(start=self.start_scales * coefficients[self.start_codes])
        return PauliPlan(tables, self.steps, self.start_codes, self.start_scales)


def coded_outputs(
    observables: Sequence[PauliSum], wires: Sequence[int]
) -> tuple[Array, sparse.csr_array]:
    """The `codes` and `outputs` of `plan_paulis` for observables on `wires`."""
    if len(wires) > PLACES:
        raise TooWideError
    shift = {wire: 2 * k for k, wire in enumerate(wires)}
    codes = [sum(axis << shift[wire] for wire, axis in s) for terms in observables for s in terms]
    distinct, columns = np.unique(np.array(codes, np.int64), return_inverse=True)
    values = [value for terms in observables for value in terms.values()]
    starts = np.cumsum([0, *map(len, observables)])
    return distinct, sparse.csr_array((values, columns, starts), (len(observables), len(distinct)))


def plan_paulis(
    ops: Sequence[Op],
    wires: Sequence[int],
    codes: Array,
    outputs: sparse.csr_array,
    most_pairs: int = MOST_PAIRS,
    occupied: Array | None = None,
) -> PauliPlan:
    """Plan `outputs @ coefficients[codes]` after `ops`. Bits 2k, 2k + 1 of a code are `wires[k]`.

    The start is |0...0>, or with `occupied` any operator that is zero where that table is false.
    """
    strings = PauliSet(codes, wires)
    trace = _walk_back(ops, strings, most_pairs)
    first_codes, cells = strings.codes[: strings.size], strings.cells[: strings.size]
    diagonal = (first_codes ^ first_codes >> 1) & _LOW_BITS == 0
    present = diagonal if occupied is None else occupied[first_codes]

    # Forward again, keeping what the start can reach and numbering cells as they are first used.
    number = np.full(strings.cells_used, -1, np.int32)
    used = int(present.sum())
    number[cells[present]] = np.arange(used)
    kept: list[Any] = []
    while trace:
        turn, *pairs = trace.pop()
        count, used = _prune(*pairs, number, used, turn is not None)
        if count:
            kept.append((turn, *(array[:count].copy() for array in pairs)))

    start_codes, start_scales = np.zeros(used + 1, np.int64), np.zeros(used + 1)
    start_codes[: present.sum()] = first_codes[present]
    start_scales[: present.sum()] = strings.scales[: strings.size][present]
    bounds = np.cumsum([0, *(len(step[1]) for step in kept)])
    rotates = np.array([step[0] is not None for step in kept], bool)
    steps = steps_from([step[0] or (CONSTANT, 0.0, 0.0) for step in kept])
    left, right, ratio = (np.empty(bounds[-1], kind) for kind in (np.int32, np.int32, float))
    for k in reversed(range(len(kept))):
        part = slice(bounds[k], bounds[k + 1])
        _, left[part], right[part], ratio[part] = kept.pop()
    # Strings that nothing reaches read the spare last cell, which stays zero.
    output_cells = (number[outputs.indices] % (used + 1)).astype(np.int64)
    reading = (outputs.indptr.astype(np.int64), output_cells, outputs.data.astype(float))
    tables = PauliTables(bounds, rotates, left, right, ratio, start_scales, *reading)
    return PauliPlan(tables, steps, start_codes, start_scales)


def add_plans(plans: Sequence[PauliPlan]) -> PauliPlan:
    """One plan that runs these in turn, on cells of their own, and adds up their outputs."""
    tables = [plan.tables for plan in plans]
    first_cells = np.cumsum([0, *(len(table.start) for table in tables)])
    if sum(len(table.left) for table in tables) > MOST_PAIRS or first_cells[-1] > _MOST_CELLS:
        raise TooWideError
    outputs = sparse.hstack(
        [
            sparse.csr_array(
                (t.output_values, t.output_cells, t.output_starts),
                (len(t.output_starts) - 1, len(t.start)),
            )
            for t in tables
        ],
        format="csr",
    )
    start = np.concatenate([table.start for table in tables])
    merged = PauliTables(
        np.concatenate([[0], *(np.diff(table.bounds) for table in tables)])
        .cumsum()
        .astype(np.int64),
        np.concatenate([table.rotates for table in tables]),
        np.concatenate([table.left + np.int32(first) for table, first in zip(tables, first_cells)]),
        np.concatenate(
            [table.right + np.int32(first) for table, first in zip(tables, first_cells)]
        ),
        np.concatenate([table.ratio for table in tables]),
        start,
        outputs.indptr.astype(np.int64),
        outputs.indices.astype(np.int64),
        outputs.data,
    )
    steps = Steps(*map(np.concatenate, zip(*(plan.steps for plan in plans))))
    return PauliPlan(merged, steps, np.zeros(len(start), np.int64), start)


def _walk_back(
    ops: Sequence[Op], strings: PauliSet, most_pairs: int
) -> list[tuple[_Turn | None, Array, Array, Array]]:
    trace: list = []
    turns = [_turn(op) for op in ops]
    turns_left = sum(turn is not None for turn in turns)
    growth, pairs = 1.0, 0
    for op, turn in zip(reversed(ops), reversed(turns)):
        turns_left -= turn is not None
        if not any(wire in strings.places for wire in op.qubits):
            continue
        shifts, before = strings.shifts(op.qubits), len(trace)
        if turn is not None:
            axis = op.axis if isinstance(op, Rotation) else ROTATION_AXES[op.name]  # type: ignore[union-attr]
            first = axis % 3 + 1
            trace.append((turn, *strings.pair(shifts, first, first % 3 + 1, True)))
        else:
            steps, amplification = factor(transfer_of(op))
            for step in reversed(steps):
                if isinstance(step, Relabel):
                    strings.relabel(shifts, *step)
                else:
                    left, right, ratio = strings.pair(shifts, step.target, step.source, False)
                    trace.append((None, left, right, ratio * step.amount))
            growth *= amplification
            if growth > _CHECKPOINT_AT:
                trace.append((None, *strings.checkpoint()))
                growth = 1.0
        pairs += sum(len(step[1]) for step in trace[before:])
        # A rotation pairs about a quarter of the strings, so a hopeless plan shows early.
        foreseen = pairs + turns_left * strings.size // 5
        crowded = len(strings.places) > limits.MIXED_QUBITS and strings.size > _MOST_WIDE_STRINGS
        if foreseen > most_pairs or crowded or strings.cells_used > _MOST_CELLS:
            raise TooWideError
    return trace


def _turn(op: Op) -> _Turn | None:
    """(slot, scale, constant) of an op that runs as a rotation; Clifford angles do not."""
    if isinstance(op, Rotation):
        return op.slot, op.sign, 0.0
    if isinstance(op, Gate) and op.angle and np.count_nonzero(transfer_of(op).matrix) > 4:
        return CONSTANT, 0.0, op.angle
    return None


@kernel
def _prune(
    left: Array, right: Array, ratio: Array, number: Array, used: int, rotates: bool
) -> tuple[int, int]:
    count = 0
    for k in range(len(left)):
        a, b = left[k], right[k]
        if number[b] >= 0 or (rotates and number[a] >= 0):
            for cell in (a, b):
                if number[cell] < 0:
                    number[cell] = used
                    used += 1
            left[count], right[count], ratio[count] = number[a], number[b], ratio[k]
            count += 1
    return count, used
