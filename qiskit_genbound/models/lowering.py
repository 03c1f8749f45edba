"""From any Qiskit circuit to rotations, Clifford gates and channels."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Barrier, ControlFlowOp, Delay, Measure, Parameter, ParameterExpression
from qiskit.circuit.library import UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Kraus

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.models import transfers
from qiskit_genbound.models.amplitudes import Encoding, encoding_circuit, is_encoding
from qiskit_genbound.models.program import (
    ROTATION_AXES,
    STANDARD_GATES,
    Channel,
    Gate,
    Op,
    Rotation,
)

EVOLUTION = "PauliEvolution"
_CLIFFORDS = frozenset({"h", "s", "sdg", "sx", "sxdg", "x", "y", "z", "cx", "cz"})
_IDLE = frozenset({"id", "global_phase"})


class Placement:
    """Where noise goes while a circuit is lowered. This base places none."""

    def before_first_weight(self) -> list[Op]:
        """The noise just before the first trainable gate."""
        return []

    def at_barrier(self, qubits: tuple[int, ...]) -> list[Op]:
        """The noise at a barrier."""
        return []

    def after(self, operation: Any, qubits: tuple[int, ...], elementary: bool) -> list[Op]:
        """The noise after a gate. Noise on a composite gate replaces that of its parts."""
        return []


class Wait(NamedTuple):
    """A delay on one qubit, after that many ops. Only a device's noise gives it an effect."""

    position: int
    qubit: int
    duration: Any
    unit: str


@dataclass
class Lowered:
    """The ops of a circuit, the instruction each came from, and the expression in each slot."""

    ops: list[Op] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    expressions: list[ParameterExpression] = field(default_factory=list)
    delays: list[Wait] = field(default_factory=list)
    encodings: list[Encoding] = field(default_factory=list)


def lower(
    circuit: QuantumCircuit, weights: Collection[Parameter] = (), noise: Placement | None = None
) -> Lowered:
    """Lower `circuit`, leaving out its final measurements. Slots do not depend on `noise`."""
    walk = _Walk(frozenset(weights))
    skipped = _measure_all_barrier(circuit)
    position = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    for source, instruction in enumerate(circuit.data):
        if source != skipped:
            qubits = tuple(position[qubit] for qubit in instruction.qubits)
            walk.visit(instruction.operation, qubits, noise or _SILENT, depth=0)
            walk.out.sources += [source] * (len(walk.out.ops) - len(walk.out.sources))
    return walk.out


_SILENT = Placement()


class _Walk:
    def __init__(self, weights: frozenset[Parameter]) -> None:
        self.out = Lowered()
        self.weights = weights
        self.measured: set[int] = set()
        self.touched: set[int] = set()
        self.turned: set[int] = set()
        self.visits = 0

    def visit(self, operation: Any, qubits: tuple[int, ...], noise: Placement, depth: int) -> None:
        self.visits += 1
        limits.check_count(self.visits, limits.GATES, "gates once expanded", "shorten the circuit")
        limits.check_count(depth, limits.GATE_NESTING, "levels of nested gates", "flatten them")
        name, standard = operation.name, is_standard(operation)
        if isinstance(operation, ControlFlowOp) or name == "store":
            raise GenboundError(f"mid-circuit control flow ({name}) has no meaning in a model")
        if isinstance(operation, Barrier):
            self._add_noise(noise.at_barrier(tuple(q for q in qubits if q not in self.measured)))
        elif isinstance(operation, Measure):
            self.measured.update(qubits)
        elif self.measured.intersection(qubits):
            if isinstance(operation, Delay):
                return  # scheduling pads a measured qubit until the others end
            raise GenboundError(
                f"{name} follows a mid-circuit measurement; only final measurements are allowed"
            )
        elif name in ("kraus", "quantum_channel"):
            channel = Kraus(operation.params) if name == "kraus" else _embedded_error(operation)
            self._add_noise([Channel(transfers.from_channel(channel), qubits)])
        elif is_encoding(operation):
            self._encode(operation, qubits, noise, depth)
        else:
            if (standard or _is_evolution(operation)) and self._trains(operation):
                self.weights = frozenset()
                self._add_noise(noise.before_first_weight())
            elementary = standard or isinstance(operation, UnitaryGate)
            after = noise.after(operation, qubits, elementary)
            if not (standard and self._primitive(operation, qubits)):
                self._descend(operation, qubits, _SILENT if elementary or after else noise, depth)
            self._add_noise(after)

    def _encode(
        self, operation: Any, qubits: tuple[int, ...], noise: Placement, depth: int
    ) -> None:
        if self.turned.intersection(qubits):
            raise GenboundError(
                "an amplitude encoding must come before all other gates on its qubits"
            )
        first = len(self.out.expressions)
        self.out.encodings.append(Encoding(tuple(operation.params), first))
        tree = encoding_circuit(len(qubits), first)
        for item in tree.data:
            inner = tuple(qubits[tree.find_bit(qubit).index] for qubit in item.qubits)
            self.visit(item.operation, inner, noise, depth + 1)

    def _add_noise(self, ops: list[Op]) -> None:
        self.out.ops += ops
        self.touched.update(qubit for op in ops for qubit in op.qubits)

    def _trains(self, operation: Any) -> bool:
        return any(
            isinstance(value, ParameterExpression) and not self.weights.isdisjoint(value.parameters)
            for value in operation.params
        )

    def _primitive(self, operation: Any, qubits: tuple[int, ...]) -> bool:
        name, params = operation.name, operation.params
        if name in _CLIFFORDS:
            self.out.ops.append(Gate(name, qubits))
        elif name in ROTATION_AXES:
            self._rotate(name, qubits, params[0])
        elif name in ("p", "u1"):
            self._rotate("rz", qubits, params[0])
        elif name == "u":
            for axis, angle in (("rz", params[2]), ("ry", params[0]), ("rz", params[1])):
                self._rotate(axis, qubits, angle)
        elif name == "reset":
            # A reset of a fresh qubit does nothing, and would rule out the pure-state engine.
            if self.touched.intersection(qubits):
                self.out.ops.append(Channel(transfers.reset(), qubits))
            return True
        elif name == "delay":
            self.out.delays.append(Wait(len(self.out.ops), qubits[0], params[0], operation.unit))
        elif name not in _IDLE:
            return False
        self.touched.update(qubits)
        self.turned.update(() if name in (*_IDLE, "delay") else qubits)
        return True

    def _rotate(self, name: str, qubits: tuple[int, ...], angle: Any) -> None:
        if isinstance(angle, ParameterExpression) and angle.parameters:
            self.out.ops.append(Rotation(ROTATION_AXES[name], qubits, len(self.out.expressions)))
            self.out.expressions.append(angle)
        elif not abs(float(angle)) <= limits.ANGLE or math.isnan(float(angle)):
            raise GenboundError(f"a gate on qubit {qubits[0]} has the angle {angle}")
        elif float(angle):
            self.out.ops.append(Gate(name, qubits, float(angle)))

    def _descend(
        self, operation: Any, qubits: tuple[int, ...], noise: Placement, depth: int
    ) -> None:
        definition = definition_of(operation)
        wire = dict(zip(definition.qubits, qubits))
        for inner in definition.data:
            self.visit(inner.operation, tuple(wire[q] for q in inner.qubits), noise, depth + 1)


def is_standard(operation: Any) -> bool:
    """Whether it is one of Qiskit's standard gates, and not a custom one of the same name."""
    known = STANDARD_GATES.get(operation.name)
    return known is not None and isinstance(operation, known.base_class)


def custom_name(name: str) -> str:
    """The name for a plain gate. Qiskit takes any gate of these names for its own class."""
    return f"{name}_" if name.startswith("pauli_product_") else name


def _is_evolution(operation: Any) -> bool:
    """A `PauliEvolutionGate`, which always has a label, or the plain gate that stores one."""
    return operation.name == EVOLUTION and bool(operation.label)


def definition_of(operation: Any) -> QuantumCircuit:
    """The parts of a composite operation."""
    try:
        definition = getattr(operation, "definition", None)
        if definition is None:
            alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
            alone.append(operation, alone.qubits, alone.clbits)
            definition = transpile(
                alone, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False
            )
    except (QiskitError, TypeError) as error:
        raise GenboundError(
            f"the gate {operation.name!r} has no definition in standard gates: {one_line(error)}"
        ) from None
    return definition


def _embedded_error(operation: Any) -> QuantumCircuit:
    if operation.definition is None:
        raise GenboundError(
            "an embedded QuantumError lost its contents; embed Kraus(error) instead"
        )
    return operation.definition


def _measure_all_barrier(circuit: QuantumCircuit) -> int | None:
    """The barrier that `measure_all` adds belongs to the measurement, so it gets no noise."""
    index = len(circuit.data) - circuit.num_qubits - 1
    added = index >= 0 and any(register.name.startswith("meas") for register in circuit.cregs)
    if added and circuit.data[index].name == "barrier":
        return index if all(item.name == "measure" for item in circuit.data[index + 1 :]) else None
    return None
