"""A whole noisy state together with its derivatives in many rates of noise, or angles.

A jet is an array whose first axis holds a transfer matrix and then its derivative in each.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array

Step = tuple[tuple[int, ...], Array]
_GROUND = np.array([1.0, 0, 0, 1])


def state_jet(steps: Iterable[Step], wires: Sequence[int], size: int, kind: Any = float) -> Array:
    """The Pauli coefficients on `wires` after the steps, and their derivatives: (size, 4^n).

    Each step has its wires and a jet, which may end early if its later derivatives are zero.
    """
    state = np.ones(1, kind)
    order: list[int] = []
    for block_wires, jet in _fused(steps):
        for wire in block_wires:
            if wire not in order:
                state, order = np.multiply.outer(state, _GROUND.astype(kind)), [*order, wire]
        # A matrix's first wire is its lowest digit, and so comes last.
        order, moved = [w for w in order if w not in block_wires] + [*block_wires[::-1]], order
        flat = state.transpose(0, *(1 + moved.index(wire) for wire in order))
        flat, jet = flat.reshape(len(state), -1, jet.shape[-1]), jet.astype(kind)
        state = np.empty((max(len(flat), len(jet)), *flat.shape[1:]), kind)
        np.matmul(
            flat.reshape(-1, len(jet[0])), jet[0].T, out=state[: len(flat)].reshape(-1, len(jet[0]))
        )
        state[len(flat) :] = 0
        for k in 1 + np.flatnonzero(jet[1:].any(axis=(1, 2))):
            state[k] += flat[0] @ jet[k].T
        state = state.reshape(len(state), *[4] * len(order))
    kept = state[(slice(None), *(slice(None) if wire in wires else 0 for wire in order))]
    order = [wire for wire in order if wire in wires]
    found = np.zeros((size, 4 ** len(wires)), kind)
    found[: len(kept)] = kept.transpose(0, *(1 + order.index(w) for w in wires[::-1])).reshape(
        len(kept), -1
    )
    return found


def _fused(steps: Iterable[Step]) -> list[Step]:
    """Fewer steps with the same effect, since each one is a pass over all the derivatives."""
    blocks: list[Step] = []
    last: dict[int, int] = {}
    waiting: dict[int, Array] = {}
    for wires, jet in steps:
        if len(wires) == 1:
            waiting[wires[0]] = _times(jet, waiting[wires[0]]) if wires[0] in waiting else jet
            continue
        for place, wire in enumerate(wires):
            if wire in waiting:
                jet = _times(jet, _widened(waiting.pop(wire), place, len(wires)))
        owners = {last.get(wire) for wire in wires}
        owner = owners.pop() if len(owners) == 1 else None
        if owner is not None and blocks[owner][0] == wires:
            blocks[owner] = wires, _times(jet, blocks[owner][1])
        else:
            last.update(dict.fromkeys(wires, len(blocks)))
            blocks.append((wires, jet))
    for wire, jet in waiting.items():
        if wire in last:
            wires, block = blocks[last[wire]]
            blocks[last[wire]] = wires, _times(_widened(jet, wires.index(wire), len(wires)), block)
        else:
            blocks.append(((wire,), jet))
    return blocks


def _times(later: Array, earlier: Array) -> Array:
    if len(later) == 1 or len(earlier) == 1:
        return later @ earlier
    product = np.zeros((max(len(later), len(earlier)), *later.shape[1:]))
    product[: len(later)] = later @ earlier[0]
    product[1 : len(earlier)] += later[0] @ earlier[1:]
    return product


def _widened(jet: Array, place: int, width: int) -> Array:
    above, below = np.eye(4 ** (width - 1 - place)), np.eye(4**place)
    return np.einsum("ab,kcd,ef->kacebdf", above, jet, below).reshape(len(jet), 4**width, -1)
