"""Which qubits and couplers of a device work."""

from collections.abc import Iterable
from typing import Any

from qiskit.transpiler import Target

# IBM leaves a dead coupler in the target, with an error of 1.
_DEAD = 0.5
_NEEDED = ("sx", "x", "measure")


def error(target: Target, name: str, qubits: tuple[int, ...]) -> float:
    """A gate's calibrated error: 0 where the target gives none, and 1 if it lacks the gate."""
    if not target.instruction_supported(name, qubits):
        return 1.0
    return getattr(target[name].get(qubits), "error", None) or 0.0


def works(target: Target, name: str, qubits: tuple[int, ...]) -> bool:
    """Whether the gate, and each qubit that it acts on, is there and better than a coin."""
    needed = [(each, (qubit,)) for each in _NEEDED if each in target for qubit in qubits]
    return all(error(target, *use) < _DEAD for use in [(name, qubits), *needed])


def first_dead(gates: Iterable[Any], target: Target) -> str | None:
    """In words, the first of these gates that does not work."""
    for name, qubits in dict.fromkeys((gate.name, tuple(gate.qubits)) for gate in gates):
        if not works(target, name, qubits):
            noun = "qubits" if len(qubits) > 1 else "qubit"
            return f"{name} on {noun} {', '.join(map(str, qubits))}"
    return None


def working_target(target: Target) -> Target:
    """The target without what is dead, for the transpiler to route on."""
    listed = {name: target[name] for name in target.operation_names if None not in target[name]}
    alive = {
        name: {qubits: known for qubits, known in places.items() if works(target, name, qubits)}
        for name, places in listed.items()
    }
    if all(len(alive[name]) == len(places) for name, places in listed.items()):
        return target
    alignments = {name: getattr(target, name) for name in ("pulse_alignment", "acquire_alignment")}
    working = Target(
        None, target.num_qubits, target.dt, qubit_properties=target.qubit_properties, **alignments
    )
    for name in sorted(alive):
        # A gate's range of angles cannot be copied, and no circuit needs such a gate.
        if alive[name] and not target.gate_has_angle_bounds(name):
            working.add_instruction(target.operation_from_name(name), alive[name], name)
    return working
