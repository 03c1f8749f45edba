"""Observables as sparse sums of Pauli strings, at any width."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp
from scipy.linalg import hadamard

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError, LimitError, one_line
from qiskit_genbound.models.program import Channel, Op, Program, Transfer, X, Y, Z
from qiskit_genbound.models.transfers import transfer_of

# Sorted (qubit, axis) pairs with X, Y, Z = 1, 2, 3. The empty string is the identity.
PauliString = tuple[tuple[int, int], ...]
Reads = frozenset[tuple[int, int]]
PauliSum = dict[PauliString, float]

_EXACT_NORM_QUBITS = 8
_NUMBERED = re.compile(r"[XYZ][0-9]{1,9}(\+?[XYZ][0-9]{1,9})*")
_FEW_TERMS, _MOST_TERMS = 16, 2**20


def parse_observable(observable: Any) -> tuple[PauliSum, int]:
    """A label, `Pauli`, `SparsePauliOp` or `Operator` as a `PauliSum`, and its number of qubits."""
    try:
        if hasattr(observable, "as_paulis"):
            operator = SparsePauliOp.from_sparse_observable(observable)
        elif isinstance(getattr(observable, "data", None), np.ndarray):
            operator = SparsePauliOp.from_operator(observable, atol=0, rtol=0)
        else:
            operator = SparsePauliOp(observable)
        coefficients = np.asarray(operator.coeffs, dtype=complex)
    except (QiskitError, TypeError, ValueError) as error:
        raise GenboundError(f"the observable is not a Pauli sum: {one_line(error)}") from None
    terms: dict[PauliString, complex] = defaultdict(complex)
    for (letters, qubits, _), coefficient in zip(operator.to_sparse_list(), coefficients):
        terms[tuple(sorted(zip(qubits, map("IXYZ".index, letters))))] += coefficient
    if not all(np.isfinite(value) and abs(value.imag) < 1e-12 for value in terms.values()):
        raise GenboundError("the observable must be Hermitian, with finite real coefficients")
    real = {string: float(value.real) for string, value in terms.items() if value.real}
    return real, operator.num_qubits


def parse_numbered(label: Any) -> PauliSum | None:
    """A sum such as "Z28+X35X36", whose letters carry their qubits. None for anything else."""
    if not isinstance(label, str) or not _NUMBERED.fullmatch(label.replace(" ", "")):
        return None
    terms: PauliSum = defaultdict(float)
    for term in label.replace(" ", "").split("+"):
        string = sorted((int(q), "IXYZ".index(axis)) for axis, q in re.findall(r"(\D)(\d+)", term))
        if len(dict(string)) < len(string):
            raise GenboundError(f"the observable's term {term} names a qubit twice")
        terms[tuple(string)] += 1
    return dict(terms)


def to_operator(terms: PauliSum, qubits: Sequence[int]) -> SparsePauliOp:
    """The sum as a Qiskit operator on `qubits`, in that order."""
    position = {qubit: index for index, qubit in enumerate(qubits)}
    sparse = [
        ("".join("IXYZ"[axis] for _, axis in string), [position[q] for q, _ in string], value)
        for string, value in terms.items()
    ]
    return SparsePauliOp.from_sparse_list(sparse, len(qubits))


def bit_table(width: int) -> Array:
    """Row i holds the bits of i, lowest first."""
    return np.arange(2**width)[:, None] >> np.arange(width) & 1


def projectors(axes: PauliString, labels: Array) -> list[PauliSum]:
    """For each label from 0 up, the projector on the bit strings of a basis that carry it."""
    members = np.arange(labels.max() + 1)[:, None] == labels
    masks = range(len(labels))
    strings = [tuple(pair for k, pair in enumerate(axes) if mask >> k & 1) for mask in masks]
    coefficients = members @ hadamard(len(labels), dtype=float) / len(labels)
    return [{s: float(value) for s, value in zip(strings, row) if value} for row in coefficients]


def reads_of(sums: Iterable[PauliSum]) -> Reads:
    """Every (qubit, axis) that measuring the sums reads."""
    return frozenset(pair for terms in sums for string in terms for pair in string)


def support(sums: Iterable[PauliSum]) -> list[int]:
    """The qubits that any term acts on."""
    return sorted({qubit for terms in sums for string in terms for qubit, _ in string})


def spectral_range(terms: PauliSum) -> tuple[float, float]:
    """An interval that holds every eigenvalue: exact on few qubits, by the 1-norm on more."""
    qubits = support([terms])
    if len(terms) > 2 and len(qubits) <= _EXACT_NORM_QUBITS:
        eigenvalues = np.linalg.eigvalsh(to_operator(terms, qubits).to_matrix())
        return float(eigenvalues[0]), float(eigenvalues[-1])
    centre = terms.get((), 0.0)
    radius = sum(abs(value) for string, value in terms.items() if string)
    return centre - radius, centre + radius


def pull_back(terms: PauliSum, ops: Sequence[Op]) -> PauliSum:
    """The observable before the fixed `ops` that gives the same values as `terms` after them."""
    for op in reversed(ops):
        matrix = transfer_of(op).matrix
        before: PauliSum = defaultdict(float)
        for string, value in terms.items():
            axes = dict(string)
            row = matrix[sum(axes.pop(wire, 0) << 2 * k for k, wire in enumerate(op.qubits))]
            for column in np.flatnonzero(row).tolist():
                local = [(wire, column >> 2 * k & 3) for k, wire in enumerate(op.qubits)]
                key = tuple(sorted([*axes.items(), *(pair for pair in local if pair[1])]))
                before[key] += value * float(row[column])
        terms = {string: value for string, value in before.items() if value}
    return terms


def moved(terms: PauliSum, places: Sequence[int] | Mapping[int, int]) -> PauliSum:
    """The sum with each qubit k moved to `places[k]`."""
    return {
        tuple(sorted((places[qubit], axis) for qubit, axis in string)): value
        for string, value in terms.items()
    }


def measuring(program: Program, sums: Sequence[PauliSum]) -> tuple[Sequence[Op], list[PauliSum]]:
    """Ops, and observables on wires, whose means are what measuring `sums` records."""
    if all(_readout_terms(program, terms) <= _FEW_TERMS * len(terms) for terms in sums):
        return program.ops, [as_measured(program, terms) for terms in sums]
    # Uneven readout errors double the terms with each qubit read, so they go in the circuit.
    observables = [moved(terms, program.wires) for terms in sums]
    axes: dict[int, list[int]] = defaultdict(list)
    for wire, axis in sorted(reads_of(observables)):
        axes[wire].append(axis)
    readings = (Channel(Transfer(reading_matrix(program, w, axes[w])), (w,)) for w in axes)
    return (*program.ops, *readings), observables


def reading_matrix(program: Program, wire: int, axes: Iterable[int] = (X, Y, Z)) -> Array:
    """From a wire's Pauli coefficients to the means that measuring those axes records."""
    matrix = np.eye(4)
    for axis in axes:
        matrix[axis] = 0
        for string, value in single_readout(program, wire, axis).items():
            matrix[axis, string[0][1] if string else 0] = value
    return matrix


def _readout_terms(program: Program, terms: PauliSum) -> int:
    """The terms of `as_measured`, before equal ones are added up."""
    return sum(
        math.prod(len(single_readout(program, program.wires[q], axis)) for q, axis in string)
        for string in terms
    )


def as_measured(program: Program, terms: PauliSum) -> PauliSum:
    """The operator on the final state whose mean is what measuring `terms` records."""
    if _readout_terms(program, terms) > _MOST_TERMS:
        raise LimitError(
            f"with its readout errors the observable has more than {_MOST_TERMS:,} terms; use one "
            "on fewer qubits"
        )
    total: PauliSum = defaultdict(float)
    for string, value in moved(terms, program.wires).items():
        product: PauliSum = {(): value}
        for wire, axis in string:
            factor = single_readout(program, wire, axis)
            product = {a + b: u * v for a, u in product.items() for b, v in factor.items()}
        for key, part in product.items():
            total[key] += part
    return dict(total)


def single_readout(program: Program, wire: int, axis: int) -> PauliSum:
    """What measuring one Pauli on one wire really reads."""
    key = ("readout", wire, axis)
    if key not in program.cache:
        program.cache[key] = pull_back({((wire, Z),): 1.0}, program.readout(wire, axis))
    return program.cache[key]
