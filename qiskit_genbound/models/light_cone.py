"""Which ops can affect an observable, and which come before every weight."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from qiskit_genbound.models.paulis import PauliSum
from qiskit_genbound.models.program import Op, Program, Rotation, Transfer
from qiskit_genbound.models.transfers import transfer_of

Axes = frozenset[int]
_IDLE: Axes = frozenset({0})


def light_cone(ops: Sequence[Op], observables: Iterable[PauliSum]) -> list[int]:
    """The indices of the ops that can change the mean of any term of the observables.

    Walks backwards with the set of Paulis that each wire can carry. An op that fixes every product
    of those is dropped, so commuting gates do not widen the cone.
    """
    carried: dict[int, Axes] = {}
    for string in {string for terms in observables for string in terms}:
        for wire, axis in string:
            carried[wire] = carried.get(wire, _IDLE) | {axis}
    kept = []
    for index in reversed(range(len(ops))):
        op = ops[index]
        if any(wire in carried for wire in op.qubits):
            before = _carry_back(transfer_of(op), tuple(carried.get(w, _IDLE) for w in op.qubits))
            if before is not None:
                kept.append(index)
                carried.update(zip(op.qubits, before))
    return kept[::-1]


def split_at(ops: Sequence[Op], slots: Collection[int]) -> tuple[list[Op], list[Op]]:
    """The ops that no rotation in `slots` precedes, and the rest. Run in turn, they equal `ops`."""
    reached: set[int] = set()
    before: list[Op] = []
    after: list[Op] = []
    for op in ops:
        if (isinstance(op, Rotation) and op.slot in slots) or reached.intersection(op.qubits):
            reached.update(op.qubits)
            after.append(op)
        else:
            before.append(op)
    return before, after


def stopped(program: Program, slots: tuple[int, ...]) -> Program:
    """The program up to those slots, of which none precedes another, with their wires to read."""
    key = ("stopped", slots)
    if slots and key not in program.cache:
        wire = {op.slot: op.qubits[0] for op in program.ops if isinstance(op, Rotation)}
        ops = tuple(split_at(program.ops, set(slots))[0])
        program.cache[key] = Program(ops, tuple(wire[slot] for slot in slots), program.readout)
    return program.cache.get(key, program)


@lru_cache(maxsize=16384)
def _carry_back(transfer: Transfer, after: tuple[Axes, ...]) -> tuple[Axes, ...] | None:
    rows = [sum(a << 2 * k for k, a in enumerate(axes)) for axes in itertools.product(*after)]
    block = transfer.matrix[rows]
    if np.array_equal(block, np.eye(len(transfer.matrix))[rows]):
        return None
    columns = np.flatnonzero(block.any(axis=0)).tolist()
    return tuple(frozenset(c >> 2 * k & 3 for c in columns) for k in range(len(after)))
