"""How long a device's gates take, and what its qubits suffer while they wait."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.circuit import Delay, Parameter
from qiskit.transpiler import InstructionProperties, Target

from qiskit_genbound.models import transfers
from qiskit_genbound.models.program import STANDARD_GATES, Transfer

Use = tuple[str, tuple[int, ...]]
# Runtime adds these for twirling and decoupling, whatever the circuit has.
_ADDED = ("rz", "sx", "x", "measure")


@dataclass(frozen=True)
class Timing:
    """For some qubits of a device. Plain data throughout.

    Attributes:
        dt: The tick of its clock in seconds, if it has one.
        alignments: The ticks on which a gate and a measurement can start.
        durations: [name, qubits, seconds] for each gate.
        lifetimes: [qubit, T1, T2] in seconds, for each qubit that has them.
    """

    dt: float | None
    alignments: list[int]
    durations: list[Any]
    lifetimes: list[Any]

    @classmethod
    def of(cls, target: Target, uses: Collection[Use]) -> Timing:
        """For those gates, and for any that Runtime may add on their qubits."""
        qubits = sorted({qubit for _, places in uses for qubit in places})
        lifetimes = []
        for qubit in qubits if target.qubit_properties else ():
            known = target.qubit_properties[qubit]
            t1, t2 = (getattr(known, name, None) for name in ("t1", "t2"))
            if t1:  # a calibration can report T2 above 2 T1, which no channel has; Aer caps it too
                lifetimes.append([qubit, t1, min(t2 or math.inf, 2 * t1)])
        durations = [
            [name, list(places), duration(target, name, places)]
            for name, places in with_added(target, uses)
            if name != "delay"
        ]
        alignments = [target.pulse_alignment or 1, target.acquire_alignment or 1]
        return cls(target.dt, alignments, durations, lifetimes)

    def relaxation(self, qubit: int, seconds: float) -> Transfer | None:
        """The channel of waiting that long, towards the ground state."""
        for known, t1, t2 in self.lifetimes:
            if known == qubit and seconds > 0:
                along, across = math.exp(-seconds / t1), math.exp(-seconds / t2)
                matrix = np.diag([1, across, across, along])
                matrix[3, 0] = 1 - along
                return transfers.from_matrix(matrix)
        return None

    def target(self, physical: Sequence[int]) -> Target:
        """A target for Qiskit's scheduler, whose qubit k is the physical qubit `physical[k]`."""
        place = {qubit: index for index, qubit in enumerate(physical)}
        pulse, acquire = self.alignments
        target = Target(
            num_qubits=len(place), dt=self.dt, pulse_alignment=pulse, acquire_alignment=acquire
        )
        gates: dict[str, dict[Any, Any]] = {}
        for name, qubits, seconds in self.durations:
            if place.keys() >= set(qubits):
                places = tuple(place[qubit] for qubit in qubits)
                gates.setdefault(name, {})[places] = InstructionProperties(seconds)
        for name, properties in gates.items():
            target.add_instruction(STANDARD_GATES[name], properties)
        target.add_instruction(Delay(Parameter("t")), {(k,): None for k in range(len(place))})
        return target


def with_added(target: Target, uses: Collection[Use]) -> list[Use]:
    """Those gates, and the ones that Runtime may add on their qubits."""
    qubits = sorted({qubit for _, places in uses for qubit in places})
    added = [
        (name, (q,)) for q in qubits for name in _ADDED if target.instruction_supported(name, (q,))
    ]
    return list(dict.fromkeys([*uses, *added]))


def duration(target: Target, name: str, qubits: tuple[int, ...]) -> float:
    """A gate's length in seconds, or 0 where the target gives none."""
    return getattr(target[name].get(qubits), "duration", None) or 0.0


def waits(gates: Sequence[Any], measured: Collection[int]) -> list[list[tuple[int, float]]]:
    """For each gate, how long each of its qubits then waits, if all run as late as possible.

    That is how IBM schedules. A qubit that is neither used again nor measured is left out.
    """
    before_end = dict.fromkeys(measured, 0.0)
    found = []
    for gate in reversed(gates):
        end = max(before_end.get(qubit, 0.0) for qubit in gate.qubits)
        found.append([(q, end - before_end[q]) for q in gate.qubits if q in before_end])
        before_end.update(dict.fromkeys(gate.qubits, end + gate.seconds))
    return found[::-1]


def critical_path(gates: Sequence[Any], stretch: float = 1.0, padding: float = 0.0) -> float:
    """The seconds that the gates take, if each on two qubits is stretched and then padded."""
    clock: dict[int, float] = {}
    for gate in gates:
        seconds = gate.seconds * stretch + padding if len(gate.qubits) > 1 else gate.seconds
        end = max(clock.get(qubit, 0.0) for qubit in gate.qubits) + seconds
        clock.update(dict.fromkeys(gate.qubits, end))
    return max(clock.values(), default=0.0)
