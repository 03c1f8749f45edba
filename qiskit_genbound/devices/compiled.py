"""A model as a device runs it, with the calibration of the qubits used. Plain data throughout."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay, Parameter

from qiskit_genbound.devices.calibration import REP_DELAY
from qiskit_genbound.devices.timing import Timing, Use, critical_path, waits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.angles import affine_form
from qiskit_genbound.models.gate_noise import GateNoise
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.lowering import lower
from qiskit_genbound.models.paulis import PauliString, Reads, single_readout
from qiskit_genbound.models.program import (
    ROTATION_NAMES,
    STANDARD_GATES,
    Channel,
    Gate,
    Op,
    Program,
    Rotation,
    slot_of,
    slot_parameter,
)

_NO_TIME = 1e-13


class NativeGate(NamedTuple):
    """One gate of the device's own set. An angle is a number, or (slot, scale, offset).

    A delay's one "angle" is its length in ticks; on a backend with no clock it has only `seconds`.
    """

    name: str
    qubits: Sequence[int]
    angles: Sequence[Any]
    seconds: float = 0.0

    @property
    def slot(self) -> int | None:
        """The slot of a gate that is one rotation of one qubit."""
        alone = len(self.qubits) == len(self.angles) == 1 and isinstance(self.angles[0], Sequence)
        return self.angles[0][0] if alone else None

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
        timing: For scheduling. Without it, a qubit suffers nothing while it waits.
        rep_delay: That delay alone.
        others: The same circuit on other patches of the chip, run side by side with this one.
    """

    backend: str
    calibrated_at: str | None
    layout: list[int]
    wires: list[int]
    gates: list[NativeGate]
    basis_changes: list[list[NativeGate]]
    errors: list[Any]
    shot_seconds: float
    timing: Timing | None = None
    rep_delay: float = REP_DELAY
    others: Sequence[Compiled] = ()

    def to_record(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        record = {name: getattr(self, name) for name in self.__dataclass_fields__}
        others = [other.to_record() for other in self.others]
        return {**record, "timing": self.timing and vars(self.timing), "others": others}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Compiled:
        """The inverse of `to_record`."""
        gates = [NativeGate(*gate) for gate in record["gates"]]
        changes = [[NativeGate(*gate) for gate in change] for change in record["basis_changes"]]
        timing = Timing(**record["timing"]) if record.get("timing") else None
        others = [cls.from_record(other) for other in record.get("others", ())]
        parts = {"gates": gates, "basis_changes": changes, "timing": timing, "others": others}
        compiled = cls(**{**record, **parts})
        # Worked out now, so that a damaged record fails while it is being read.
        compiled.seconds_a_shot(), compiled.program, compiled.errors_digest
        return compiled

    @property
    def patches(self) -> list[Compiled]:
        """This one and the others."""
        return [self, *self.others]

    @property
    def uses(self) -> list[Use]:
        """The name and qubits of each of `all_gates`, once."""
        return list(dict.fromkeys((gate.name, tuple(gate.qubits)) for gate in self.all_gates))

    @property
    def all_gates(self) -> list[NativeGate]:
        """Every gate that any patch may run, its measurements included."""
        endings = [NativeGate("measure", [0], []), *itertools.chain(*self.basis_changes)]
        own = [gate._replace(qubits=[wire]) for wire in self.wires for gate in endings]
        return [*self.gates, *own, *(gate for other in self.others for gate in other.all_gates)]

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
        others = [other.errors_digest for other in self.others]
        return hashlib.sha256(json.dumps(rounded + others).encode()).hexdigest()

    @cached_property
    def program(self) -> Program:
        """The circuit under its gates' errors, reading the model's own slots."""
        ops, sources = self.lowered(self.gates)
        return Program(tuple(ops), tuple(self.wires), self._readout, tuple(sources))

    def before(self, slots: tuple[int, ...]) -> Compiled:
        """This patch up to those slots, with the wires that they turn as the ones to read."""
        key, cache = ("before", slots), self.program.cache
        if slots and key not in cache:
            wires: dict[int | None, int] = {}
            reached: set[int] = set()
            gates = []
            for gate in self.gates:
                wires[gate.slot] = gate.qubits[0]
                if gate.slot in slots or reached.intersection(gate.qubits):
                    reached.update(gate.qubits)
                else:
                    gates.append(gate)
            cache[key] = replace(self, gates=gates, wires=[wires[s] for s in slots], others=())
        return cache.get(key, self)

    def scheduled(self, reads: Reads) -> Program:
        """`program`, with the waiting in the circuit that is sent to measure `reads`."""
        key, program = ("scheduled", reads), self.program
        if self.timing and key not in program.cache:
            cone, measured = self._cone(reads), {self.wires[qubit] for qubit, _ in reads}
            idle = dict(zip(cone, waits([self.gates[source] for source in cone], measured)))
            ops: list[list[Op]] = [[] for _ in self.gates]
            for op, source in zip(program.ops, program.sources):
                ops[source].append(op)
            for source, qubit, seconds in ((s, *wait) for s in cone for wait in idle[s]):
                if seconds > _NO_TIME and (transfer := self.timing.relaxation(qubit, seconds)):
                    ops[source].append(Channel(transfer, (qubit,)))
            program.cache[key] = Program(tuple(itertools.chain(*ops)), program.wires, self._readout)
        return program.cache.get(key, program)

    def gates_for(self, axes: PauliString, reads: Reads | None = None) -> list[NativeGate]:
        """The gates that can affect `reads`, by default `axes`, then the changes to that basis."""
        kept = [self.gates[source] for source in self._cone(reads or frozenset(axes))]
        return kept + [gate for q, axis in axes for gate in self._basis_change(self.wires[q], axis)]

    def seconds_a_shot(self) -> float:
        """The slowest patch's critical path, its longest basis change, and the rest of a shot."""
        change = max(sum(gate.seconds for gate in gates) for gates in self.basis_changes)
        own = critical_path(self.gates) + change + self.shot_seconds
        return max([own, *(other.seconds_a_shot() for other in self.others)])

    def _cone(self, reads: Reads) -> list[int]:
        key, program = ("cone", reads), self.program
        if key not in program.cache:
            observables = [single_readout(program, self.wires[q], axis) for q, axis in reads]
            cone = light_cone(program.ops, observables)
            program.cache[key] = sorted({program.sources[k] for k in cone})
        return program.cache[key]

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
