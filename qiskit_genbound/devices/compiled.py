"""A model as a device runs it, with the calibration of the qubits used. Plain data throughout."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay, Parameter

from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.angles import affine_form
from qiskit_genbound.models.gate_noise import GateNoise
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.lowering import lower
from qiskit_genbound.models.paulis import PauliString, single_readout
from qiskit_genbound.models.program import (
    ROTATION_NAMES,
    STANDARD_GATES,
    Gate,
    Op,
    Program,
    Rotation,
    slot_of,
    slot_parameter,
)


class NativeGate(NamedTuple):
    """One gate of the device's own set. An angle is a number, or (slot, scale, offset).

    A delay's one "angle" is its length in ticks; on a backend with no clock it has only `seconds`.
    """

    name: str
    qubits: Sequence[int]
    angles: Sequence[Any]
    seconds: float = 0.0

    def delay(self) -> Delay:
        """The instruction of a gate named "delay"."""
        return Delay(int(self.angles[0])) if self.angles else Delay(self.seconds, "s")


@dataclass(frozen=True, eq=False)
class Compiled:
    """The transpiled circuit and the errors of its gates, on physical qubits.

    Attributes:
        backend: The backend's name.
        calibrated_at: When the calibration was taken, if the backend says.
        layout: The physical qubit on which each of the model's qubits starts.
        wires: The one on which it ends, after routing.
        gates: The circuit.
        basis_changes: For X, Y and Z in turn, the gates on qubit 0 before a measurement.
        errors: The calibration, as a `GateNoise` record.
        shot_seconds: The device's delay between shots, plus its slowest measurement.
    """

    backend: str
    calibrated_at: str | None
    layout: list[int]
    wires: list[int]
    gates: list[NativeGate]
    basis_changes: list[list[NativeGate]]
    errors: list[Any]
    shot_seconds: float

    def to_record(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Compiled":
        """The inverse of `to_record`."""
        gates = [NativeGate(*gate) for gate in record["gates"]]
        changes = [[NativeGate(*gate) for gate in change] for change in record["basis_changes"]]
        compiled = cls(**{**record, "gates": gates, "basis_changes": changes})
        compiled.seconds_a_shot(), compiled.program, compiled.errors_digest
        return compiled

    @cached_property
    def noise(self) -> GateNoise:
        """The calibration's errors."""
        return GateNoise.from_record(self.errors)

    @cached_property
    def errors_digest(self) -> str:
        """Identifies the calibration."""
        rounded = [
            (name, qubits, (np.round(m, 8) + 0.0).tolist()) for name, qubits, m in self.errors
        ]
        return hashlib.sha256(json.dumps(rounded).encode()).hexdigest()

    @cached_property
    def program(self) -> Program:
        """The circuit under its calibration, reading the model's own slots."""
        ops, sources = self.lowered(self.gates)
        return Program(tuple(ops), tuple(self.wires), self._readout, tuple(sources))

    def gates_for(self, axes: PauliString) -> list[NativeGate]:
        """The gates that can affect a measurement of `axes`, then its basis changes."""
        program, read = self.program, [(self.wires[qubit], axis) for qubit, axis in axes]
        cone = light_cone(program.ops, [single_readout(program, *pair) for pair in read])
        kept = [self.gates[source] for source in sorted({program.sources[k] for k in cone})]
        return kept + [gate for pair in read for gate in self._basis_change(*pair)]

    def seconds_a_shot(self) -> float:
        """The circuit's critical path, with its longest basis change and the rest of a shot."""
        clock: dict[int, float] = defaultdict(float)
        for gate in self.gates:
            end = max(clock[qubit] for qubit in gate.qubits) + gate.seconds
            clock.update(dict.fromkeys(gate.qubits, end))
        change = max(sum(gate.seconds for gate in gates) for gates in self.basis_changes)
        return max(clock.values(), default=0.0) + change + self.shot_seconds

    def lowered(self, gates: Sequence[NativeGate]) -> tuple[list[Op], list[int]]:
        """The ops of `gates` with their errors, and for each op the index of its gate."""
        width = 1 + max((qubit for gate in gates for qubit in gate.qubits), default=0)
        lowered = lower(native_circuit(gates, range(width)), (), self.noise)
        ops: list[Op] = []
        sources: list[int] = []
        for op, source in zip(lowered.ops, lowered.sources):
            parts = [op]
            if isinstance(op, Rotation):
                slot, sign, offset = slot_form(lowered.expressions[op.slot])
                turn = Gate(ROTATION_NAMES[op.axis], op.qubits, offset)
                parts = [Rotation(op.axis, op.qubits, slot, sign), *([turn] if offset else [])]
            ops += parts
            sources += [source] * len(parts)
        return ops, sources

    def _basis_change(self, wire: int, axis: int) -> list[NativeGate]:
        return [gate._replace(qubits=[wire]) for gate in self.basis_changes[axis - 1]]

    def _readout(self, wire: int, axis: int) -> list[Op]:
        return self.lowered(self._basis_change(wire, axis))[0] + self.noise.measurement(wire)


def slot_form(angle: Any) -> tuple[int, float, float]:
    """(slot, sign, offset) of a transpiled angle, which the shift rule needs to be that simple."""
    form = affine_form(angle)
    if form is None or [abs(slope) for slope in form[1].values()] != [1.0]:
        raise GenboundError(f"this backend's gate set turns a rotation into the angle {angle}")
    ((parameter, sign),) = form[1].items()
    return slot_of(parameter), sign, form[0]


def native_circuit(gates: Iterable[NativeGate], physical: Sequence[int]) -> QuantumCircuit:
    """A circuit whose qubit k is the physical qubit `physical[k]`."""
    circuit = QuantumCircuit(len(physical))
    position = {qubit: index for index, qubit in enumerate(physical)}
    parameters: dict[int, Parameter] = {}

    def symbolic(slot: int, sign: float, offset: float) -> Any:
        parameter = parameters.setdefault(slot, slot_parameter(slot))
        return parameter if (sign, offset) == (1, 0) else sign * parameter + offset

    for gate in gates:
        angles = [symbolic(*a) if isinstance(a, Sequence) else a for a in gate.angles]
        kind = STANDARD_GATES[gate.name].base_class
        operation = gate.delay() if kind is Delay else kind(*angles)
        circuit.append(operation, [position[qubit] for qubit in gate.qubits], copy=False)
    return circuit
