"""The errors of an Aer `NoiseModel` or a device, placed gate by gate."""

from collections.abc import Mapping, Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.exceptions import QiskitError
lazy from qiskit_aer.noise import NoiseModel

from qiskit_genbound import checks
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.models import transfers
from qiskit_genbound.models.lowering import Placement, lower
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Noise, Noiseless
from qiskit_genbound.models.program import (
    Channel,
    Op,
    Program,
    Transfer,
    ideal_basis_change,
)

READOUT = "readout"

# A gate's name or label, and its qubits; None stands for all qubits.
ErrorKey = tuple[str, tuple[int, ...] | None]


class GateNoise(Noise, Placement):
    """The errors of an Aer `NoiseModel`, each after the gates that it names."""

    def __init__(self, errors: Mapping[ErrorKey, Transfer | dict[str, Any]]) -> None:
        # Aer's entries become matrices on first use: a device has thousands and a model uses few.
        self._errors = dict(errors)
        self._delay_passes: Sequence[Any] = ()
        self._from_device = False

    @classmethod
    def from_aer(cls, noise_model: Any) -> GateNoise:
        """Read a `NoiseModel`. Later changes to it have no effect."""
        errors: dict[ErrorKey, Transfer | dict[str, Any]] = {}
        for entry in noise_model.to_dict()["errors"]:
            for qubits in entry.get("gate_qubits", [None]):
                place = None if qubits is None else tuple(qubits)
                if entry["type"] != "roerror":
                    errors |= {(name, place): entry for name in entry["operations"]}
                elif len(entry["probabilities"]) == 2:
                    errors[READOUT, place] = transfers.from_confusion(entry["probabilities"])
                else:
                    raise GenboundError("readout errors must be given for one qubit at a time")
        noise = cls(errors)
        # Aer keeps a backend's relaxation during delays in a transpiler pass, outside `to_dict`.
        noise._delay_passes = list(noise_model._custom_noise_passes)
        noise._from_device = bool(noise._delay_passes) or _lists_a_device(errors)
        return noise

    def resolved(self) -> dict[ErrorKey, Transfer]:
        """The errors looked up so far, as matrices."""
        return {key: value for key, value in self._errors.items() if isinstance(value, Transfer)}

    def to_record(self) -> list[Any]:
        """`resolved`, in a form that JSON can hold."""
        return [[*key, transfer.matrix.tolist()] for key, transfer in self.resolved().items()]

    @classmethod
    def from_record(cls, record: list[Any]) -> GateNoise:
        """The inverse of `to_record`."""
        return cls(
            {
                (name, qubits and tuple(qubits)): transfers.from_matrix(checks.finite(name, matrix))
                for name, qubits, matrix in record
            }
        )

    def channel(self, name: str, qubits: tuple[int, ...]) -> list[Op]:
        """The error on that gate, if any. As in Aer, a local error overrides an all-qubit one."""
        for key in ((name, qubits), (name, None)):
            if key in self._errors:
                error = self._errors[key]
                if not isinstance(error, Transfer):
                    error = self._errors[key] = transfers.from_aer_error(error, len(qubits))
                if len(error.matrix) != 4 ** len(qubits):
                    raise GenboundError(f"the error on {name} does not fit {len(qubits)} qubits")
                return [Channel(error, qubits)]
        return []

    def after(self, operation: Any, qubits: tuple[int, ...], elementary: bool) -> list[Op]:
        label = getattr(operation, "label", None)
        ops = (self.channel(label, qubits) if label else []) or self.channel(operation.name, qubits)
        if isinstance(operation, Delay):
            return ops + self.relaxation(operation, qubits[0])
        if self._from_device and elementary and len(qubits) > 1 and not ops:
            raise GenboundError(
                f"the device's noise model has no error for {operation.name} on qubits "
                f"{list(qubits)}, so that gate would run ideal; use Simulator.from_backend, which "
                "transpiles the circuit for the device"
            )
        return ops

    def relaxation(self, delay: Delay, qubit: int) -> list[Op]:
        """What a device's qubit suffers during a delay."""
        key = delay_key(delay, qubit)
        if self._delay_passes and key not in self._errors:
            circuit = QuantumCircuit(qubit + 1)
            circuit.append(delay, [qubit])
            try:
                for add_noise in self._delay_passes:
                    circuit = add_noise(circuit)
            except (QiskitError, TypeError, IndexError) as error:
                raise GenboundError(
                    f"the noise model has no relaxation for a delay of {delay.duration} "
                    f"{delay.unit} on qubit {qubit}: {one_line(error)}"
                ) from None
            added = QuantumCircuit(1)
            for item in circuit.data:
                if not isinstance(item.operation, Delay):
                    added.append(item.operation, [0])
            if added.data:
                self._errors[key] = transfers.from_channel(added)
        return self.channel(*key)

    def measurement(self, wire: int) -> list[Op]:
        """The quantum error of a measurement, which Aer applies first, then the readout error."""
        return self.channel("measure", (wire,)) + self.channel(READOUT, (wire,))

    def describe(self, model: Model) -> str:
        census = _Census(self)
        lower(model.circuit, (), census)
        if any(self.measurement(wire) for wire in model.ideal.wires):
            census.noisy.add(READOUT)
        spared = f"; none on {', '.join(sorted(census.spared))}" if census.spared else ""
        return f"noise model on {', '.join(sorted(census.noisy)) or 'nothing'}{spared}"

    def _place(self, model: Model) -> Program:
        ops = lower(model.circuit, (), self).ops
        at_readout = [op for wire in model.ideal.wires for op in self.measurement(wire)]
        if self._errors and len(ops) == len(model.ideal.ops) and not at_readout:
            raise GenboundError(
                f"the noise model touches no gate of the circuit: it names "
                f"{', '.join(sorted({name for name, _ in self._errors}))}; match the gates' names "
                "and qubits, or use Simulator.from_backend"
            )
        return Program(tuple(ops), model.ideal.wires, self._readout)

    def _readout(self, wire: int, axis: int) -> list[Op]:
        return ideal_basis_change(wire, axis) + self.measurement(wire)


def delay_key(delay: Delay, qubit: int) -> tuple[str, tuple[int, ...]]:
    """Where a `GateNoise` keeps the relaxation of that delay."""
    return f"delay {delay.duration} {delay.unit}", (qubit,)


def _lists_a_device(errors: Mapping[ErrorKey, Any]) -> bool:
    """Whether the errors go qubit by qubit, on one-qubit gates and couplers, as a backend's do."""
    places = [qubits for name, qubits in errors if name not in (READOUT, "measure")]
    calibrated = {qubits for name, qubits in errors if name in ("sx", "u2")}
    return None not in places and len(calibrated) > 1 and any(len(q or ()) == 2 for q in places)


class _Census(Placement):
    def __init__(self, noise: GateNoise) -> None:
        self.noise = noise
        self.noisy: set[str] = set()
        self.spared: set[str] = set()

    def after(self, operation: Any, qubits: tuple[int, ...], elementary: bool) -> list[Op]:
        ops = self.noise.after(operation, qubits, elementary)
        if ops or elementary:
            (self.noisy if ops else self.spared).add(operation.name)
        return ops


def as_noise(noise: Any) -> Noise:
    """None, a `Depolarizing` or an Aer `NoiseModel` as a `Noise`."""
    if noise is None:
        return Noiseless()
    if isinstance(noise, Noise):
        return noise
    if not isinstance(noise, NoiseModel):
        raise GenboundError(f"noise must be None, Depolarizing(p) or a NoiseModel, not {noise!r}")
    return GateNoise.from_aer(noise)
