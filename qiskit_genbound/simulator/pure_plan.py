"""Plans a noiseless circuit as fused single-qubit blocks on a state vector.

CX and CZ never touch the vector. They go into a frame that says which amplitudes each later block
pairs, so a layer costs one pass for each qubit, whatever its gates.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.paulis import PauliSum
from qiskit_genbound.models.program import ROTATION_AXES, Gate, Op, Rotation, X, Y, Z
from qiskit_genbound.simulator.turns import CONSTANT, Steps, steps_from

_QUARTER = math.pi / 2
_AS_ROTATIONS = {
    "h": [(Z, math.pi), (Y, _QUARTER)],
    "s": [(Z, _QUARTER)],
    "sdg": [(Z, -_QUARTER)],
    "sx": [(X, _QUARTER)],
    "sxdg": [(X, -_QUARTER)],
    "x": [(X, math.pi)],
    "y": [(Y, math.pi)],
    "z": [(Z, math.pi)],
}


class PureTables(NamedTuple):
    """What the kernel reads.

    Attributes:
        bounds: Block b fuses the rotations bounds[b] to bounds[b + 1].
        axes: Each rotation's axis.
        blocks: For each block, its qubit's X as (sign, flip, phase), its Z's phase mask, and how
            many amplitudes can be nonzero by then.
        size: The number of amplitudes.
        output_starts: Output k sums the terms output_starts[k] to output_starts[k + 1].
        terms: For each term, (flip, phase, whether its factor is imaginary).
        term_values: That factor.
    """

    bounds: Array
    axes: Array
    blocks: Array
    size: int
    output_starts: Array
    terms: Array
    term_values: Array


@dataclass(frozen=True)
class PurePlan:
    """The tables and their half angles."""

    tables: PureTables
    steps: Steps


class _Real(NamedTuple):
    """sign X^flip Z^phase."""

    sign: int
    flip: int
    phase: int

    def times(self, other: _Real) -> _Real:
        sign = self.sign * other.sign * (-1) ** (self.phase & other.flip).bit_count()
        return _Real(sign, self.flip ^ other.flip, self.phase ^ other.phase)


def plan_pure(ops: Sequence[Op], wires: Sequence[int], observables: Sequence[PauliSum]) -> PurePlan:
    """Plan unitary `ops` on `wires`. In order of first use, early blocks touch few amplitudes."""
    xs = {wire: _Real(1, 1 << k, 0) for k, wire in enumerate(wires)}
    zs = {wire: _Real(1, 0, 1 << k) for k, wire in enumerate(wires)}
    waiting: dict[int, list[tuple[int, int, float, float]]] = defaultdict(list)
    rotations: list[tuple[int, int, float, float]] = []
    bounds = [0]
    blocks: list[tuple[int, ...]] = []

    def flush(wire: int) -> None:
        if waiting[wire]:
            rotations.extend(waiting.pop(wire))
            bounds.append(len(rotations))
            filled = max(1 << xs[wire].flip.bit_length(), blocks[-1][-1] if blocks else 0)
            blocks.append((*xs[wire], zs[wire].phase, filled))

    for op in ops:
        if len(op.qubits) == 1:
            waiting[op.qubits[0]] += _half_turns(op)
            continue
        a, b = op.qubits
        flush(a)
        flush(b)
        if isinstance(op, Gate) and op.name == "cx":
            xs[a], zs[b] = xs[a].times(xs[b]), zs[a].times(zs[b])
        else:
            xs[a], xs[b] = xs[a].times(zs[b]), xs[b].times(zs[a])
    for wire in wires:
        flush(wire)

    terms, values = [], []
    for string, value in (term for observable in observables for term in observable.items()):
        product, ys = _Real(1, 0, 0), sum(axis == Y for _, axis in string)
        for wire, axis in string:  # Y = i X Z
            product = product.times(xs[wire]) if axis != Z else product
            product = product.times(zs[wire]) if axis != X else product
        terms.append((product.flip, product.phase, ys % 2))
        values.append(value * product.sign * (-1) ** (ys // 2))
    tables = PureTables(
        np.array(bounds),
        np.array([rotation[0] for rotation in rotations], np.int64),
        np.array(blocks, np.int64).reshape(-1, 5),
        2 ** len(wires),
        np.cumsum([0, *map(len, observables)]),
        np.array(terms, np.int64).reshape(-1, 3),
        np.array(values, float),
    )
    return PurePlan(tables, steps_from([rotation[1:] for rotation in rotations]))


def _half_turns(op: Op) -> list[tuple[int, int, float, float]]:
    if isinstance(op, Rotation):
        return [(op.axis, op.slot, op.sign / 2, 0.0)]
    assert isinstance(op, Gate)
    turns = _AS_ROTATIONS[op.name] if op.angle is None else [(ROTATION_AXES[op.name], op.angle)]
    return [(axis, CONSTANT, 0.0, angle / 2) for axis, angle in turns]
