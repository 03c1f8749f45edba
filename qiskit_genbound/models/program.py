"""The flat form of a circuit that every runner executes.

Each parameterized gate becomes single-qubit rotations exp(-i angle P / 2), and each rotation reads
its angle from a numbered slot of its own. Shifting one slot is then the parameter-shift rule.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping

from qiskit_genbound.checks import Array

X, Y, Z = 1, 2, 3
ROTATION_AXES = {"rx": X, "ry": Y, "rz": Z}
ROTATION_NAMES = {axis: name for name, axis in ROTATION_AXES.items()}
STANDARD_GATES = get_standard_gate_name_mapping()


@dataclass(frozen=True, slots=True)
class Rotation:
    """A rotation about `axis` by `sign` times the angle in `slot`."""

    axis: int
    qubits: tuple[int, ...]
    slot: int
    sign: float = 1.0


@dataclass(frozen=True, slots=True)
class Gate:
    """A Clifford gate, or rx, ry or rz by a constant angle."""

    name: str
    qubits: tuple[int, ...]
    angle: float | None = None


@dataclass(frozen=True, eq=False)
class Transfer:
    """A channel as its real Pauli transfer matrix, in Qiskit's order. Compared by identity."""

    matrix: Array


@dataclass(frozen=True, slots=True)
class Channel:
    """Noise or a reset."""

    transfer: Transfer
    qubits: tuple[int, ...]


Op = Rotation | Gate | Channel


def ideal_basis_change(wire: int, axis: int) -> list[Op]:
    """The gates after which a Z measurement reads the Pauli `axis`."""
    return [] if axis == Z else [Gate("h" if axis == X else "sx", (wire,))]


@dataclass(frozen=True, eq=False)
class Program:
    """A circuit with its noise in place.

    Attributes:
        ops: What acts on |0...0>, in order.
        wires: The wire that holds each of the model's qubits at the end.
        readout: For a wire and an axis, the basis change and the errors of measuring it.
        sources: For each op, the index of the top-level instruction that it came from.
        cache: Plans and circuits that runners derive from this program.
    """

    ops: tuple[Op, ...]
    wires: tuple[int, ...]
    readout: Callable[[int, int], list[Op]] = ideal_basis_change
    sources: tuple[int, ...] = ()
    cache: dict[Any, Any] = field(default_factory=dict)


def is_unitary(ops: Sequence[Op]) -> bool:
    """Whether the ops hold no channel."""
    return not any(isinstance(op, Channel) for op in ops)


def wires_of(ops: Sequence[Op]) -> list[int]:
    """The wires that the ops touch, in order of first use."""
    return list(dict.fromkeys(wire for op in ops for wire in op.qubits))


def slot_parameter(slot: int) -> Parameter:
    """The parameter that stands for a slot in a circuit."""
    return Parameter(f"slot_{slot}")


def slot_of(parameter: Parameter) -> int:
    """The inverse of `slot_parameter`."""
    return int(parameter.name.removeprefix("slot_"))


def to_circuit(
    ops: Sequence[Op],
    wires: Sequence[int],
    angles: Sequence[Any] | Mapping[int, Any],
    instruction: Callable[[Transfer], Any],
) -> QuantumCircuit:
    """A Qiskit circuit on `wires`, with `angles` by slot and channels made by `instruction`."""
    position = {wire: index for index, wire in enumerate(wires)}
    circuit = QuantumCircuit(len(wires))
    for op in ops:
        qubits = [position[wire] for wire in op.qubits]
        if isinstance(op, Channel):
            circuit.append(instruction(op.transfer), qubits, copy=False)
        elif isinstance(op, Rotation):
            angle = angles[op.slot] if op.sign > 0 else -angles[op.slot]
            getattr(circuit, ROTATION_NAMES[op.axis])(angle, *qubits)
        else:
            getattr(circuit, op.name)(*([] if op.angle is None else [op.angle]), *qubits)
    return circuit
