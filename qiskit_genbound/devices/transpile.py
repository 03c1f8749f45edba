"""Transpiles a model for a backend, once and the same way every time."""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from qiskit import QuantumCircuit, generate_preset_pass_manager, transpile
from qiskit.circuit import CircuitInstruction, Delay, ParameterExpression, Reset
from qiskit.transpiler import Target, TranspilerError
from qiskit.utils import apply_prefix

from qiskit_genbound import checks
from qiskit_genbound.devices import calibration, health
from qiskit_genbound.devices.compiled import Compiled, NativeGate, slot_form
from qiskit_genbound.devices.patches import Copies, find_patches
from qiskit_genbound.devices.timing import Timing, duration, with_added
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.models import transfers
from qiskit_genbound.models.gate_noise import READOUT, ErrorKey, GateNoise, delay_key
from qiskit_genbound.models.lowering import Wait
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import (
    STANDARD_GATES,
    Channel,
    Transfer,
    X,
    Y,
    Z,
    ideal_basis_change,
    slot_parameter,
    to_circuit,
)


def compile_for(
    model: Model,
    backend: Any,
    layout: Sequence[int] | None,
    copies: Copies = 1,
    twirled: bool = False,
) -> Compiled:
    """The model in the backend's gates, with one symbolic parameter for each slot.

    Parameters only ever sit in single-qubit rotations, so no shifted angle can leave the range
    that devices allow for `rzz`. `twirled` says that measurements will be.
    """
    target = backend.target
    _check_fits(model, backend, layout)
    circuit = _with_delays(model, target)
    circuit.measure_all()  # so that the layout weighs readout errors too
    working = health.working_target(target)
    settings = {"target": working, "initial_layout": layout and list(layout), "seed_transpiler": 0}
    try:
        # Level 2 chooses qubits by their errors, but its other stages may merge or drop slots.
        passes, gentle = (generate_preset_pass_manager(level, **settings) for level in (2, 1))
        passes.init, passes.optimization = gentle.init, gentle.optimization
        native = passes.run(circuit)
    except TranspilerError as error:
        where = "" if working is target else " on its working qubits and couplers"
        raise GenboundError(
            f"{backend.name} cannot run the model{where}: {one_line(error)}"
        ) from None

    placed, identity = native.layout, list(model.ideal.wires)
    start = placed.initial_index_layout(filter_ancillas=True) if placed else identity
    wires = placed.final_index_layout() if placed else identity
    gates = _native_gates(native, target)
    changes = [_basis_change(axis, target, wires[0]) for axis in (X, Y, Z)]
    bare = Compiled(backend.name, None, list(start), list(wires), gates, changes, [], 0.0)
    check_native(bare.all_gates, backend)
    if dead := health.first_dead(bare.all_gates, target):
        raise GenboundError(f"{backend.name} has no working {dead}; choose another layout")
    places = (
        [{}] if copies == 1 else find_patches(gates, wires, backend, copies, layout is not None)
    )
    patches = [_moved(bare, moves, target) for moves in places]
    uses = with_added(target, [use for patch in patches for use in patch.uses])
    noise, delay = calibration.gate_noise(backend, uses, twirled), calibration.rep_delay(backend)
    shared: dict[str, Any] = {
        "calibrated_at": calibration.calibration_time(backend),
        "rep_delay": delay,
    }
    first, *others = (_calibrated(replace(patch, **shared), target, noise) for patch in patches)
    return replace(first, others=others)


def _moved(bare: Compiled, moves: dict[int, int], target: Target) -> Compiled:
    """The circuit on other qubits, with their gates' lengths."""

    def moved(qubits: Sequence[int]) -> list[int]:
        return [moves.get(qubit, qubit) for qubit in qubits]

    def timed(gate: NativeGate) -> NativeGate:
        if gate.name == "delay":
            return gate
        return gate._replace(seconds=duration(target, gate.name, tuple(gate.qubits)))

    gates = [timed(gate._replace(qubits=moved(gate.qubits))) for gate in bare.gates]
    return replace(bare, layout=moved(bare.layout), wires=moved(bare.wires), gates=gates)


def _calibrated(patch: Compiled, target: Target, noise: GateNoise) -> Compiled:
    """The patch with its own part of `noise`, and its timing."""
    timing = Timing.of(target, patch.uses)
    errors: dict[ErrorKey, Transfer] = {}
    for name, qubits in with_added(target, patch.uses):
        for each in (name, READOUT) if name == "measure" else (name,):
            for op in noise.channel(each, qubits):
                assert isinstance(op, Channel)
                errors[each, qubits] = op.transfer
    for gate in (gate for gate in patch.gates if gate.name == "delay"):
        delay, qubit = gate.delay(), gate.qubits[0]
        modelled = (op.transfer for op in noise.relaxation(delay, qubit) if isinstance(op, Channel))
        if transfer := next(modelled, None) or timing.relaxation(qubit, gate.seconds):
            errors[delay_key(delay, qubit)] = transfer
    measuring = max(duration(target, "measure", (wire,)) for wire in patch.wires)
    return replace(
        patch,
        errors=GateNoise(errors).to_record(),
        shot_seconds=patch.rep_delay + measuring,
        timing=timing,
    )


def check_native(gates: Iterable[NativeGate], backend: Any) -> None:
    """Refuse a gate or an angle that the backend does not take. Runtime's client checks neither."""
    target = backend.target
    for gate in gates:
        if not target.instruction_supported(gate.name, tuple(gate.qubits)):
            raise GenboundError(f"{backend.name} has no {gate.name} on qubits {list(gate.qubits)}")
        if target.gate_has_angle_bounds(gate.name):
            symbolic = any(isinstance(angle, Sequence) for angle in gate.angles)
            if symbolic or not target.supported_angle_bound(gate.name, list(gate.angles)):
                raise GenboundError(f"an angle of {gate.name} can leave {backend.name}'s range")


def _with_delays(model: Model, target: Target) -> QuantumCircuit:
    angles = [slot_parameter(slot) for slot in range(model.angles.n_slots)]
    plain = to_circuit(model.ideal.ops, model.ideal.wires, angles, _only_reset)
    for wait in reversed(model.delays):
        delay = CircuitInstruction(_on_the_clock(wait, target), [plain.qubits[wait.qubit]])
        plain.data.insert(wait.position, delay)
    return plain


def _on_the_clock(wait: Wait, target: Target) -> Delay:
    """The delay, rounded to the ticks on which the device can start a gate or a measurement."""
    if not isinstance(wait.duration, numbers.Real) or (wait.unit == "dt" and not target.dt):
        raise GenboundError(f"a delay on a backend needs a fixed time, not {wait.duration}")
    length = float(wait.duration)
    seconds = length * target.dt if wait.unit == "dt" else apply_prefix(length, wait.unit)
    if not target.dt:
        return Delay(seconds, "s")
    step = math.lcm(target.pulse_alignment or 1, target.acquire_alignment or 1)
    return Delay(step * round(seconds / target.dt / step))


def _check_fits(model: Model, backend: Any, layout: Sequence[int] | None) -> None:
    width = backend.num_qubits
    if model.n_qubits > width:
        raise GenboundError(f"the model has {model.n_qubits} qubits and {backend.name} has {width}")
    if layout is not None:
        qubits = {checks.whole("a qubit of the layout", qubit, 0) for qubit in layout}
        if not len(qubits) == len(layout) == model.n_qubits or max(qubits) >= width:
            raise GenboundError(
                f"layout must list {model.n_qubits} different qubits below {width}, not {layout}"
            )


def _only_reset(transfer: Transfer) -> Reset:
    if transfer is not transfers.reset():
        raise GenboundError(
            "a device cannot run the noise channels inside the circuit; remove them"
        )
    return Reset()


def _basis_change(axis: int, target: Target, wire: int) -> list[NativeGate]:
    names = frozenset(name for name in target.operation_names if name in STANDARD_GATES)
    return _native_gates(_translated_change(axis, names), target, wire)


@cache
def _translated_change(axis: int, names: frozenset[str]) -> QuantumCircuit:
    circuit = to_circuit(ideal_basis_change(0, axis), [0], [], _only_reset)
    return transpile(circuit, basis_gates=sorted(names), optimization_level=1, seed_transpiler=0)


def _native_gates(circuit: QuantumCircuit, target: Target, shift: int = 0) -> list[NativeGate]:
    gates = []
    for item in circuit.data:
        if item.name in ("measure", "barrier"):
            continue
        if item.name not in STANDARD_GATES:
            raise GenboundError(
                f"the backend's gate {item.name} is not one of Qiskit's standard gates"
            )
        qubits = [circuit.find_bit(qubit).index for qubit in item.qubits]
        angles: list[Any] = [
            slot_form(a) if isinstance(a, ParameterExpression) and a.parameters else float(a)
            for a in item.params
        ]
        seconds = duration(target, item.name, tuple(q + shift for q in qubits))
        if item.name == "delay":
            angles, seconds = (angles, angles[0] * target.dt) if target.dt else ([], angles[0])
        gates.append(NativeGate(item.name, qubits, angles, seconds))
    return gates
