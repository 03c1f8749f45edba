"""A backend's errors and timing, on the qubits that a circuit uses."""

from collections.abc import Collection
from typing import Any

from qiskit.transpiler import Target

from qiskit_genbound.models.gate_noise import GateNoise

# IBM's default delay between shots, for backends that do not state their own.
_REP_DELAY = 250e-6

Use = tuple[str, tuple[int, ...]]


def gate_noise(backend: Any, uses: Collection[Use]) -> GateNoise:
    """What `NoiseModel.from_backend` would give, built for the used gates alone."""
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel
    from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

    if isinstance(backend, AerSimulator):
        return GateNoise.from_aer(backend.options.noise_model or NoiseModel())
    whole = backend.target
    part = Target(num_qubits=whole.num_qubits, qubit_properties=whole.qubit_properties)
    for name in sorted({name for name, _ in uses}):
        known = whole[name]
        properties = {
            qubits: known[qubits] for n, qubits in uses if n == name and known.get(qubits)
        }
        if properties:
            part.add_instruction(whole.operation_from_name(name), properties)
    model = NoiseModel()
    relaxes = bool(whole.qubit_properties)
    for name, qubits, error in basic_device_gate_errors(target=part, thermal_relaxation=relaxes):
        model.add_quantum_error(error, name, qubits)
    measured = {qubits for name, qubits in uses if name == "measure"}
    if "measure" in part and all(part["measure"][q].error is not None for q in part["measure"]):
        for qubits, error in basic_device_readout_errors(target=part):
            if tuple(qubits) in measured:
                model.add_readout_error(error, qubits)
    return GateNoise.from_aer(model)


def duration(target: Target, name: str, qubits: tuple[int, ...]) -> float:
    """A gate's length in seconds, or 0 where the target gives none."""
    return getattr(target[name].get(qubits), "duration", None) or 0.0


def rep_delay(backend: Any) -> float:
    """The delay between shots, in seconds."""
    configuration = backend.configuration() if hasattr(backend, "configuration") else None
    return getattr(configuration, "default_rep_delay", None) or _REP_DELAY


def calibration_time(backend: Any) -> str | None:
    """When the backend was last calibrated, if it says."""
    properties = backend.properties() if hasattr(backend, "properties") else None
    return None if properties is None else str(properties.last_update_date)
