"""One circuit with many parameter sets, as a Sampler or an Estimator takes and answers it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.program import slot_of, slot_parameter
from qiskit_genbound.runners.basis import Basis, ParitySum

# What a primitive returned, in a form that can be stored: counts, or for an Estimator, means.
Raw = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Template:
    """A circuit, basis change included, and the qubits of it that are read, in bit order.

    If it holds several copies of a circuit, the bits of one follow those of another.
    """

    circuit: QuantumCircuit
    read: Sequence[int]

    @cached_property
    def _bindable(self) -> QuantumCircuit:
        circuit = self.circuit.copy()
        if not circuit.parameters:
            # Aer runs a circuit without parameters once, however many rows its PUB has.
            circuit.rz(slot_parameter(-1), self.read[0])
        return circuit

    @cached_property
    def _measured(self) -> QuantumCircuit:
        circuit = self._bindable.copy()
        circuit.add_register(register := ClassicalRegister(len(self.read), "bits"))
        circuit.measure(self.read, register)
        return circuit

    @cached_property
    def _fenced(self) -> QuantumCircuit:
        # Runtime's Estimator merges the last one-qubit gates into its own basis change. It looks
        # through a barrier, but not through a delay.
        circuit = self._bindable.copy()
        circuit.delay(0, self.read)
        return circuit

    @cached_property
    def slots(self) -> list[int]:
        """The slot of each parameter, in Qiskit's order, which a PUB's last axis follows."""
        return [slot_of(parameter) for parameter in self._bindable.parameters]

    def values(self, angles: Array) -> Array:
        """The PUB's parameter values for rows of slot angles."""
        return np.zeros((len(angles), 1)) if self.slots == [-1] else angles[:, self.slots]

    def pub(self, primitive: str, angles: Array, basis: Basis, shots: int) -> tuple[Any, ...]:
        """The PUB that takes `shots` shots at each row of `angles`."""
        if primitive == "sampler":
            return self._measured, self.values(angles), shots
        shifts = range(0, len(self.read), len(basis.axes))
        observables = [
            [self._parity(m << shift)] for shift in shifts for m in _estimated_masks(basis)
        ]
        # Estimators take ceil(1 / precision^2) shots.
        return self._fenced, observables, self.values(angles), 1 / math.sqrt(shots - 0.5)

    def _parity(self, mask: int) -> SparsePauliOp:
        qubits = [qubit for k, qubit in enumerate(self.read) if mask >> k & 1]
        term = ("Z" * len(qubits), qubits, 1)
        return SparsePauliOp.from_sparse_list([term], self.circuit.num_qubits)


def to_raw(pub_result: Any) -> Raw:
    """A PUB's result as counts of (row, outcome), or as the Estimator's means."""
    if "evs" in pub_result.data:
        return {"means": np.asarray(pub_result.data.evs, float).T}
    return counted(pub_result.data.bits.array)


def counted(packed: Array) -> Raw:
    """The counts of a `BitArray`'s array, which is shaped (rows, shots, bytes)."""
    rows, shots, width = packed.shape
    if width == 1:
        outcomes = np.arange(int(packed.max()) + 1, dtype=np.uint8)[:, None]
        table = np.array([np.bincount(row, minlength=len(outcomes)) for row in packed[..., 0]])
        row, outcome = np.nonzero(table)
        count = table[row, outcome]
    else:
        whole = np.ascontiguousarray(packed).view(f"V{width}").ravel()
        distinct, index = np.unique(whole, return_inverse=True)
        outcomes = distinct.view(np.uint8).reshape(-1, width)
        cells = np.repeat(np.arange(rows), shots) * len(distinct) + index
        cell, count = np.unique(cells, return_counts=True)
        row, outcome = np.divmod(cell, len(distinct))
    return {"outcomes": outcomes, "row": row, "outcome": outcome, "count": count}


def join_raws(blocks: list[list[tuple[Raw, int]]]) -> Raw:
    """One result from blocks of consecutive rows, each run in parts of some number of shots."""
    if "means" in blocks[0][0][0]:
        means = [
            np.average([r["means"] for r, _ in b], 0, [shots for _, shots in b]) for b in blocks
        ]
        joined = {"means": np.concatenate(means)}
        if "stds" in blocks[0][0][0]:
            stds = [
                np.hypot.reduce([r["stds"] * n for r, n in b]) / sum(n for _, n in b)
                for b in blocks
            ]
            joined["stds"] = np.concatenate(stds)
        return joined
    parts, rows, outcomes = [], 0, 0
    for block in blocks:
        for raw, _ in block:
            parts.append({**raw, "row": raw["row"] + rows, "outcome": raw["outcome"] + outcomes})
            outcomes += len(raw["outcomes"])
        rows = int(parts[-1]["row"].max()) + 1
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def check_complete(raw: Raw, rows: int, shots: int) -> None:
    """Refuse a result with a row or a shot missing."""
    if "means" in raw:
        complete = len(raw["means"]) == rows and bool(np.isfinite(raw["means"]).all())
    else:
        complete = np.array_equal(np.bincount(raw["row"], raw["count"]), np.full(rows, shots))
    if not complete:
        raise GenboundError(
            f"a result does not hold the {rows} x {shots} shots that were asked for"
        )


def moments(raw: Raw, basis: Basis, copies: int = 1) -> Array:
    """Each copy's mean of each output and of its square, shaped (copies, 2, rows, outputs)."""
    if "means" in raw:
        parities = (_by_mask(part, basis, 1.0) for part in np.hsplit(raw["means"], copies))
        return np.array(
            [[_combine(basis.outputs, m), _combine(basis.squares, m)] for m in parities]
        )
    # A BitArray is big-endian: the last bit of the last byte is clbit 0.
    bits = np.unpackbits(raw["outcomes"], axis=1)[:, ::-1][:, : copies * len(basis.axes)]
    shots = np.bincount(raw["row"], raw["count"])[:, None]
    counts = sparse.csr_array((raw["count"], (raw["row"], raw["outcome"])), (len(shots), len(bits)))
    return np.array([basis.moments(each, counts) / shots for each in np.hsplit(bits, copies)])


def reported_errors(raw: Raw, basis: Basis, copies: int) -> Array | float:
    """The most that the pooled outputs' standard errors can be, by those of mitigated means."""
    if "stds" not in raw:
        return 0.0
    sizes = [{mask: abs(value) for mask, value in terms.items()} for terms in basis.outputs]
    parts = np.hsplit(raw["stds"], copies)
    return np.hypot.reduce([_combine(sizes, _by_mask(part, basis, 0.0)) for part in parts]) / copies


def _by_mask(table: Array, basis: Basis, constant: float) -> dict[int, Array]:
    return {0: np.full(len(table), constant), **dict(zip(_estimated_masks(basis), table.T))}


def _estimated_masks(basis: Basis) -> list[int]:
    return sorted({mask for terms in basis.outputs + basis.squares for mask in terms if mask})


def _combine(sums: Sequence[ParitySum], means: dict[int, Array]) -> Array:
    zero = 0 * means[0]
    return np.column_stack([sum((v * means[m] for m, v in terms.items()), zero) for terms in sums])
