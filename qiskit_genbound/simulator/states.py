"""Whole states and their derivatives, for the QFIM and the trace norm."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.models.program import Op, Program, wires_of
from qiskit_genbound.simulator.dense import DenseStates
from qiskit_genbound.simulator.engine import NARROW, WIDE, Engine
from qiskit_genbound.simulator.lanes import inlined, kernel
from qiskit_genbound.simulator.pauli_plan import plan_paulis
from qiskit_genbound.simulator.pauli_set import TooWideError
from qiskit_genbound.simulator.pure_kernel import pure_tangents
from qiskit_genbound.simulator.pure_plan import plan_pure


def state_engine(ops: Sequence[Op], wires: Sequence[int]) -> Engine:
    """The engine whose outputs are all 4^n Pauli coefficients of the state on `wires`."""
    size = 4 ** len(wires)
    try:
        return Engine(
            plan_paulis(ops, wires, np.arange(size), sparse.eye_array(size, format="csr"))
        )
    except TooWideError:
        raise LimitError(
            f"the whole state of {len(wires_of(ops))} entangled qubits at this depth is past the "
            f"limit of {limits.MIXED_QUBITS} noisy qubits and {limits.ARRAY_BYTES / 2**30:g} GiB; "
            "use fewer qubits or layers"
        ) from None


def final_state_engine(program: Program) -> Engine | DenseStates:
    """What gives the state of the model's qubits at the end of a program, and its derivatives."""
    if "state" not in program.cache:
        dense = DenseStates.suits(program)
        program.cache["state"] = (
            DenseStates(program) if dense else state_engine(program.ops, program.wires)
        )
    return program.cache["state"]


def state_tangents(program: Program, angles: Array, slots: Array) -> tuple[Array, Array]:
    """Twice the derivative of a noiseless state in each of `slots`, followed by the state itself.

    Shaped (rows, slots + 1, amplitudes), in a basis that the angles do not move. Also returns the
    slots in the order used.
    """
    if "pure" not in program.cache:
        program.cache["pure"] = plan_pure(program.ops, wires_of(program.ops), [])
    tables, steps = program.cache["pure"].tables, program.cache["pure"].steps
    turns = np.flatnonzero(np.isin(steps.slot, slots))
    halves = steps.constant + steps.scale * np.column_stack([angles, angles[:, :1]])[:, steps.slot]
    states = np.empty((len(angles), len(turns) + 1, 2 * tables.size))
    lanes = WIDE if 32 * tables.size * len(WIDE) <= limits.ARRAY_BYTES // 2 else NARROW
    pure_tangents(tables, np.ascontiguousarray(halves), np.append(turns, -1), states, lanes)
    states[:, np.flatnonzero(steps.scale[turns] < 0)] *= -1
    return states.view(complex), steps.slot[turns]


def to_matrices(coefficients: Array, kind: Any = complex) -> Array:
    """sum_P c_P P / 2^n along the last axis, which is indexed by Pauli code."""
    dimension = math.isqrt(coefficients.shape[-1])
    flat = np.ascontiguousarray(coefficients).reshape(-1, dimension**2)
    matrices = np.empty((len(flat), dimension, dimension), kind)
    _fill_matrices(flat, *_layout(dimension), matrices)
    return matrices.reshape(*coefficients.shape[:-1], dimension, dimension)


def to_coefficients(matrices: Array) -> Array:
    """Re Tr[M P] for each Pauli code: the inverse of `to_matrices`, on the Hermitian part."""
    dimension = matrices.shape[-1]
    flat = np.ascontiguousarray(matrices).reshape(-1, dimension, dimension)
    coefficients = np.empty((len(flat), dimension**2))
    _fill_coefficients(flat, *_layout(dimension), coefficients)
    return coefficients.reshape(*matrices.shape[:-2], -1)


@kernel
def _fill_matrices(coefficients: Array, codes: Array, signs: Array, matrices: Array) -> None:
    """One real Walsh transform over z gives Re + Im of the entries, and Hermiticity splits them."""
    size = len(codes)
    sums = np.empty((size, size))
    for item in range(len(coefficients)):
        for z in range(size):
            for x in range(size):
                sums[z, x] = signs[z, x] * coefficients[item, codes[z, x]]
        _walsh_down_columns(sums)
        for i in range(size):
            for j in range(size):
                entry, mirror = sums[j, i ^ j], sums[i, i ^ j]
                matrices[item, i, j] = complex(entry + mirror, entry - mirror)


@kernel
def _fill_coefficients(matrices: Array, codes: Array, signs: Array, coefficients: Array) -> None:
    size = len(codes)
    sums = np.empty((size, size))
    for item in range(len(matrices)):
        for i in range(size):
            for j in range(size):
                entry, mirror = matrices[item, i, j], matrices[item, j, i]
                sums[j, i ^ j] = (entry.real + mirror.real + entry.imag - mirror.imag) / (4 * size)
        _walsh_down_columns(sums)
        for z in range(size):
            for x in range(size):
                coefficients[item, codes[z, x]] = sums[z, x] / signs[z, x]


@inlined
def _walsh_down_columns(sums: Array) -> None:
    size, stride = len(sums), 1
    while stride < size:
        for z in range(size):
            if not z & stride:
                for x in range(size):
                    a, b = sums[z, x], sums[z + stride, x]
                    sums[z, x], sums[z + stride, x] = a + b, a - b
        stride *= 2


@cache
def _layout(dimension: int) -> tuple[Array, ...]:
    """The string i^|x & z| X^x Z^z has entry [j ^ x, j] = i^|x & z| (-1)^(z . j)."""
    phase, flip = np.indices((dimension, dimension))
    codes = np.zeros_like(flip)
    for k in range(dimension.bit_length() - 1):
        x, z = flip >> k & 1, phase >> k & 1
        codes |= (x ^ 3 * z) << 2 * k
    signs = np.array([1, 1, -1, -1])[np.bitwise_count(flip & phase) % 4] / (2 * dimension)
    return codes.astype(np.uint64), signs
