"""A circuit and its observables as a network of Pauli transfer matrices."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qiskit_genbound.checks import Array
from qiskit_genbound.models.paulis import PauliSum, moved, support
from qiskit_genbound.models.program import Op, wires_of
from qiskit_genbound.simulator.contraction.blocks import Action, Block, fuse
from qiskit_genbound.simulator.contraction.readings import reading_chain
from qiskit_genbound.simulator.contraction.tensors import OUTPUT_LEG, Tensor, rank_factors, squeezed

# The Paulis that a leg runs over.
Axes = tuple[int, ...]
_IDENTITY: Axes = (0,)


def network_of(ops: Sequence[Op], observables: Sequence[PauliSum]) -> list[Tensor]:
    """Tensors that contract to the mean of each observable, none of which may be empty.

    They come wire by wire, with the wires that gates join close together.
    """
    wires = _in_a_line(ops, list(dict.fromkeys([*wires_of(ops), *support(observables)])))
    place = {wire: k for k, wire in enumerate(wires)}
    chain, last_link = reading_chain([moved(terms, place) for terms in observables])
    links = {wires[k]: link for k, link in chain.items()}
    blocks = fuse(ops, wires)
    reached, carried = _reach(blocks)
    for wire in wires:
        read = np.flatnonzero(links[wire].any(axis=(0, 2))).tolist() if wire in links else _IDENTITY
        carried[wire] = _common(carried[wire], tuple(read))

    new_legs = itertools.count()
    leg = {wire: next(new_legs) for wire in wires}
    on_wire: dict[int, list[Tensor]] = {wire: [] for wire in wires}
    before = next(new_legs)
    for wire, link in links.items():
        after = next(new_legs)
        on_wire[wire].append(squeezed((before, leg[wire], after), link[None][:, :, carried[wire]]))
        before = after

    for block, arriving in zip(reversed(blocks), reversed(reached)):
        leaving = tuple(carried[wire] for wire in block.wires)
        entering, pieces = _trimmed(block.action, arriving, leaving)
        carried.update(zip(block.wires, entering))
        for wire, tensor in zip(block.wires, list(_placed(block, pieces, leg, new_legs))):
            on_wire[wire].append(tensor)
    tensors = itertools.chain.from_iterable(on_wire.values())
    needed = [t for t in tensors if t.legs or t.rotation or t.parts[0] != 1]
    return [*needed, squeezed((before, OUTPUT_LEG), last_link[None])]


def _in_a_line(ops: Sequence[Op], wires: list[int]) -> list[int]:
    if len(wires) < 3:
        return wires
    place = {wire: k for k, wire in enumerate(wires)}
    joined = np.zeros((len(wires), len(wires)), bool)
    for first, second in {pair for op in ops for pair in itertools.permutations(op.qubits, 2)}:
        joined[place[first], place[second]] = True
    return [wires[k] for k in reverse_cuthill_mckee(csr_array(joined), symmetric_mode=True)]


def _reach(blocks: Sequence[Block]) -> tuple[list[tuple[Axes, ...]], dict[int, Axes]]:
    """The Paulis that can be nonzero on the wires that enter each block, and at the end."""
    carried: dict[int, Axes] = {}
    reached = []
    for block in blocks:
        reached.append(tuple(carried.get(wire, _IDENTITY) for wire in block.wires))
        carried.update(zip(block.wires, _carry(block.action, reached[-1])))
    return reached, carried


def _placed(
    block: Block, pieces: Sequence[Array], leg: dict[int, int], new_legs: Iterator[int]
) -> Iterator[Tensor]:
    """The block's pieces with their legs. Moves `leg` back to where each wire enters the block."""
    before = next(new_legs)
    for wire, piece in zip(block.wires, pieces):
        entering, after = next(new_legs), next(new_legs)
        yield squeezed((before, leg[wire], entering, after), piece, block.rotation)
        leg[wire], before = entering, after


@lru_cache(maxsize=16384)
def _carry(action: Action, entering: tuple[Axes, ...]) -> tuple[Axes, ...]:
    return _axes(action.parts[:, :, _codes(entering)].any(axis=(0, 2)), len(entering))


@lru_cache(maxsize=16384)
def _trimmed(
    action: Action, arriving: tuple[Axes, ...], leaving: tuple[Axes, ...]
) -> tuple[tuple[Axes, ...], list[Array]]:
    """The Paulis that enter and matter, and a piece (parts, before, out, in, after) for each wire.

    Between the pieces of a CZ or CX runs a leg of size 4, or 5 with depolarizing noise on the pair.
    """
    width, rows = len(leaving), action.parts[:, _codes(leaving)]
    entering = tuple(map(_common, arriving, _axes(rows.any(axis=(0, 1)), width)))
    parts = rows[:, :, _codes(entering)]
    if width == 1:
        return entering, [parts[:, None, :, :, None]]
    by_wire = [axis for k in range(width) for axis in (k, width + k)]
    rest = parts.reshape([len(axes) for axes in (*leaving, *entering)]).transpose(by_wire)[None]
    pieces = []
    for _ in range(width - 1):
        piece, others = rank_factors(rest.reshape(math.prod(rest.shape[:3]), -1))
        pieces.append(piece.reshape(1, *rest.shape[:3], -1))
        rest = others.reshape(-1, *rest.shape[3:])
    return entering, [*pieces, rest[None, ..., None]]


def _codes(axes: tuple[Axes, ...]) -> list[int]:
    return [sum(a << 2 * k for k, a in enumerate(paulis)) for paulis in itertools.product(*axes)]


def _axes(is_used: Any, width: int) -> tuple[Axes, ...]:
    codes = np.flatnonzero(is_used).tolist()
    return tuple(tuple(sorted({code >> 2 * k & 3 for code in codes})) for k in range(width))


def _common(first: Axes, second: Axes) -> Axes:
    # With none in common the value is zero, and any one Pauli yields that.
    return tuple(axis for axis in first if axis in second) or _IDENTITY
