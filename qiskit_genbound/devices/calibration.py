"""A backend's errors and timing, on the qubits that a circuit uses."""

import math
from collections.abc import Collection
from typing import Any

from qiskit.transpiler import Target
lazy from qiskit_aer import AerSimulator
lazy from qiskit_aer.noise import NoiseModel
lazy from qiskit_aer.noise.device import basic_device_gate_errors

from qiskit_genbound.devices.timing import Use
from qiskit_genbound.models.gate_noise import GateNoise

# IBM's default delay between shots, for backends that do not state their own.
REP_DELAY = 250e-6


def gate_noise(backend: Any, uses: Collection[Use], twirled: bool = False) -> GateNoise:
    """The gate errors of `NoiseModel.from_backend`, for the used gates alone, and the readout.

    A `twirled` measurement misreads 0 and 1 equally often.
    """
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
    reported = None if twirled else _properties(backend)
    for (qubit,) in sorted(qubits for name, qubits in uses if name == "measure"):
        if error := getattr(whole["measure"].get((qubit,)), "error", None):
            model.add_readout_error(_confusion(reported, qubit, error), [qubit])
    return GateNoise.from_aer(model)


def _confusion(properties: Any, qubit: int, error: float) -> list[list[float]]:
    """A target has only the mean error. The calibration says how much more often a 1 is misread."""
    known = properties.qubit_property(qubit) if properties else {}
    up, down = (known.get(name, (error,))[0] for name in ("prob_meas1_prep0", "prob_meas0_prep1"))
    if not math.isclose((up + down) / 2, error, abs_tol=1e-3):  # they are from another run
        up = down = error
    return [[1 - up, up], [down, 1 - down]]


def _properties(backend: Any) -> Any:
    return backend.properties() if hasattr(backend, "properties") else None


def rep_delay(backend: Any) -> float:
    """The delay between shots, in seconds."""
    configuration = backend.configuration() if hasattr(backend, "configuration") else None
    return getattr(configuration, "default_rep_delay", None) or REP_DELAY


def calibration_time(backend: Any) -> str | None:
    """When the backend was last calibrated, if it says."""
    properties = _properties(backend)
    return None if properties is None else str(properties.last_update_date)
