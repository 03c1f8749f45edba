"""The angles of a plan's rotations inside a kernel, and the chain rule back to the variables."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.lanes import cos_sin, gather, inlined, load, splat, store

CONSTANT = -1


class Turns(NamedTuple):
    """angle[k] = offset[k] + the sum of slope * variable over entries starts[k] to starts[k + 1].

    The first variables are the columns of a table, one row for each lane; the rest are shared.
    """

    offset: Array
    starts: Array
    variables: Array
    slopes: Array


class Steps(NamedTuple):
    """For each rotation of a plan: angle = constant + scale * the angle in `slot`."""

    slot: Array
    scale: Array
    constant: Array

    def reading(self, offset: Array, matrix: sparse.csr_array) -> Turns:
        """The turns when the slots hold offset + matrix @ variables."""
        first = np.append(matrix.indptr[:-1], 0)[self.slot]
        counts = np.append(np.diff(matrix.indptr), 0)[self.slot]
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
        entries = np.arange(starts[-1]) + np.repeat(first - starts[:-1], counts)
        return Turns(
            self.constant + self.scale * np.append(offset, 0)[self.slot],
            starts,
            matrix.indices[entries].astype(np.int64),
            matrix.data[entries] * np.repeat(self.scale, counts),
        )


def steps_from(rows: list[tuple[int, float, float]]) -> Steps:
    """`Steps` from (slot, scale, constant) rows."""
    slot, scale, constant = np.array(rows, float).reshape(-1, 3).T
    return Steps(slot.astype(np.int64), scale.copy(), constant.copy())


@inlined
def set_shared(
    turns: Turns, shared: Array, columns: int, base: Array, trig: Array, lanes: Any
) -> None:
    """Fold the shared variables into `base`, and fill `trig` as if no table took part."""
    offset, starts, variables, slopes = turns
    for k in range(len(offset)):
        angle = offset[k]
        for entry in range(starts[k], starts[k + 1]):
            if variables[entry] >= columns:
                angle += slopes[entry] * shared[variables[entry] - columns]
        base[k] = angle
        cosine, sine = cos_sin(splat(angle, lanes), lanes)
        store(trig, 2 * k, cosine)
        store(trig, 2 * k + 1, sine)


@inlined
def set_tile(
    turns: Turns, table: Array, row: int, last_row: int, base: Array, trig: Array, lanes: Any
) -> None:
    """Overwrite `trig` for the turns that read the table."""
    _, starts, variables, slopes = turns
    for k in range(len(base)):
        # Variables are sorted, so the first one tells whether any is a column.
        if starts[k] < starts[k + 1] and variables[starts[k]] < table.shape[1]:
            angle = splat(base[k], lanes)
            for entry in range(starts[k], starts[k + 1]):
                if variables[entry] < table.shape[1]:
                    column = gather(table, row, last_row, variables[entry], lanes)
                    angle = angle + slopes[entry] * column
            cosine, sine = cos_sin(angle, lanes)
            store(trig, 2 * k, cosine)
            store(trig, 2 * k + 1, sine)


@inlined
def is_trained(turns: Turns, k: int, first_trained: int) -> bool:
    """Whether turn k reads a trained variable. They are sorted, so its last one tells."""
    last = turns.starts[k + 1] - 1
    return last >= turns.starts[k] and turns.variables[last] >= first_trained


@inlined
def first_trained_turn(turns: Turns, first_trained: int) -> int:
    """Where a backward pass can stop."""
    for k in range(len(turns.offset)):
        if is_trained(turns, k, first_trained):
            return k
    return len(turns.offset)


@inlined
def deposit(
    turns: Turns, k: int, slope: Any, first_trained: int, sums: Array, start: int, lanes: Any
) -> None:
    """Add the derivative in turn k to the derivatives in its trained variables."""
    _, starts, variables, slopes = turns
    for entry in range(starts[k], starts[k + 1]):
        if variables[entry] >= first_trained:
            target = start + variables[entry] - first_trained
            store(sums, target, load(sums, target, lanes) + slopes[entry] * slope)
