"""Fuses ops into blocks, so that noise and fixed gates add no tensors of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.program import Channel, Op, Rotation, Transfer
from qiskit_genbound.models.transfers import reset, transfer_of


@dataclass(frozen=True, eq=False)
class Action:
    """Transfer matrices, stacked as a tensor's parts. Equal ones are one object, for caches."""

    parts: Array


@dataclass(slots=True)
class Block:
    """Consecutive ops on some wires. Only a block on one wire holds a rotation, and at most one."""

    wires: tuple[int, ...]
    action: Action
    rotation: Rotation | None


def fuse(ops: Sequence[Op], wires: Sequence[int]) -> list[Block]:
    """The blocks that prepare |0...0> on `wires` and then run `ops`, in order."""
    blocks: list[Block] = []
    last: dict[int, Block] = {}
    for op in [*(Channel(reset(), (wire,)) for wire in wires), *ops]:
        rotation = op if isinstance(op, Rotation) else None
        action = _turning(rotation.axis) if rotation else _fixed(transfer_of(op))
        block = last.get(op.qubits[0])
        follows = all(last.get(wire) is block for wire in op.qubits)
        if block and follows and not (rotation and (block.rotation or len(block.wires) > 1)):
            block.action = _then(block.action, action, tuple(map(block.wires.index, op.qubits)))
            block.rotation = block.rotation or rotation
        else:
            blocks.append(Block(op.qubits, action, rotation))
            last.update(dict.fromkeys(op.qubits, blocks[-1]))
    return blocks


@cache
def _turning(axis: int) -> Action:
    first = axis % 3 + 1
    second = first % 3 + 1
    parts = np.zeros((3, 4, 4))
    parts[0, 0, 0] = parts[0, axis, axis] = parts[1, first, first] = parts[1, second, second] = 1
    parts[2, first, second], parts[2, second, first] = -1, 1
    return Action(parts)


@lru_cache(maxsize=16384)
def _fixed(transfer: Transfer) -> Action:
    return Action(transfer.matrix[None])


@lru_cache(maxsize=16384)
def _then(first: Action, second: Action, places: tuple[int, ...]) -> Action:
    """`first`, and then `second` on those `places` among its wires."""
    codes = np.arange(first.parts.shape[1])
    local = sum((codes >> 2 * place & 3) << 2 * k for k, place in enumerate(places))
    others = codes & ~sum(3 << 2 * place for place in places)
    widened = second.parts[:, local][:, :, local] * (others[:, None] == others)
    return Action(widened @ first.parts)
