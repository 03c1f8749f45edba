"""The reduced state of a few qubits, and what measuring it in Pauli bases records."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from qiskit_genbound.checks import Array
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.paulis import PauliSum, bit_table, reading_matrix
from qiskit_genbound.models.program import Op, Program, X, Y, Z
from qiskit_genbound.runners.basis import walsh
from qiskit_genbound.runners.marginals import Group, group_axes
from qiskit_genbound.runners.protocol import Request
from qiskit_genbound.simulator.choice import engine_for
from qiskit_genbound.simulator.dense import DenseStates
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.pauli_plan import plan_paulis
from qiskit_genbound.simulator.pauli_set import TooWideError
from qiskit_genbound.simulator.states import final_state_engine

_NUMBERS_AT_ONCE = 2**22
# For a group of a wide circuit. Past these, contraction is tried, which many outputs make slow.
_FEW_QUBITS, _PAIRS_FOR_FEW, _MOST_PAIRS = 4, 10_000_000, 40_000_000
_KEPT_WORK = 30_000_000


def past_of(program: Program, group: Group) -> list[Op]:
    """The ops that can change the state of those qubits."""
    key = ("past", group)
    if key not in program.cache:
        reads: list[PauliSum] = [
            {((program.wires[q], axis),): 1.0} for q in group for axis in (X, Y, Z)
        ]
        program.cache[key] = [program.ops[index] for index in light_cone(program.ops, reads)]
    return program.cache[key]


def reduced_engine(
    program: Program, group: Group, most_pairs: int | None = None
) -> Engine | DenseStates:
    """The engine whose outputs are the Pauli coefficients of the state of those qubits.

    With `most_pairs`, it is a Pauli plan of at most that size, or `TooWideError` is raised.
    """
    if len(group) > 1 and group == tuple(range(len(program.wires))):
        return final_state_engine(program)
    kept = program.cache.setdefault("reduced", {})
    if group not in kept:
        wires = [program.wires[qubit] for qubit in group]
        engine = _plan(past_of(program, group), wires, most_pairs)
        # The oldest go, but never the last, which is about to be asked for again.
        while kept and engine.work + sum(each.work for each in kept.values()) > _KEPT_WORK:
            kept.pop(next(iter(kept)))
        kept[group] = engine
    return kept[group]


def _plan(ops: list[Op], wires: list[int], most_pairs: int | None) -> Engine:
    codes, outputs = np.arange(4 ** len(wires)), sparse.eye_array(4 ** len(wires), format="csr")
    usual = _PAIRS_FOR_FEW if len(wires) <= _FEW_QUBITS else _MOST_PAIRS
    try:
        return Engine(plan_paulis(ops, wires, codes, outputs, most_pairs or usual))
    except TooWideError:
        if most_pairs:
            raise
        # The first wire is the lowest digit of a code.
        spelled = (zip(wires[::-1], row) for row in itertools.product(range(4), repeat=len(wires)))
        return engine_for(
            ops, [{tuple(sorted(p for p in pairs if p[1])): 1.0} for pairs in spelled]
        )


def reduced_states(programs: Sequence[Program], group: Group, angles: Array) -> Array:
    """The mean over the copies of the group's Pauli coefficients, for each row of slot angles."""
    total: Any = sum(reduced_engine(program, group).at_angles(angles) for program in programs)
    return total / len(programs)


def string_codes(axes: Array) -> Array:
    """For each basis, the Pauli code of each of its parities, shaped (bases, masks)."""
    width = axes.shape[1]
    return (axes << 2 * np.arange(width)) @ bit_table(width).T


def chances_of(coefficients: Array, codes: Array) -> Array:
    """The chance of each outcome of each basis, from Pauli coefficients on the last axis."""
    return walsh(coefficients[..., codes]) / codes.shape[1]


def on_each_qubit(matrices: Sequence[Array], coefficients: Array) -> Array:
    """Rows of Pauli coefficients after one 4 x 4 matrix on each qubit."""
    for place, matrix in enumerate(matrices):
        if (matrix != np.eye(4)).any():
            split = coefficients.reshape(-1, 4, 4**place)
            moved = matrix @ split if place else split[..., 0] @ matrix.T
            coefficients = moved.reshape(coefficients.shape)
    return coefficients


def marginal_chances(program: Program, bases: Sequence[Any], angles: Array) -> list[Array]:
    """For each group of some `Marginals`, its recorded outcomes: (rows, bases, outcomes)."""
    found = []
    for group, axes in zip(bases[0].groups, group_axes(bases)):
        engine, codes = reduced_engine(program, group), string_codes(axes)
        readings = [reading_matrix(program, program.wires[qubit]) for qubit in group]
        step = max(1, _NUMBERS_AT_ONCE // engine.n_outputs)
        states = (engine.at_angles(angles[k : k + step]) for k in range(0, len(angles), step))
        chances = np.concatenate([chances_of(on_each_qubit(readings, s), codes) for s in states])
        np.maximum(chances, 0, out=chances)
        found.append(chances / chances.sum(axis=-1, keepdims=True))
    return found


def drawn_moments(
    program: Program, request: Request, shots: int | None, random: np.random.Generator
) -> list[Array]:
    """For each of a request's `Marginals`, the means of its outputs and of their squares."""
    parts = []
    for chances in marginal_chances(program, request.bases, request.angles):
        frequencies = chances if shots is None else random.multinomial(shots, chances) / shots
        parts.append(walsh(frequencies)[..., 1:])
    means = np.concatenate(parts, axis=2).swapaxes(0, 1)
    return [np.stack([mean, np.ones_like(mean)]) for mean in means]
