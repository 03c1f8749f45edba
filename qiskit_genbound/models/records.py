"""A model as plain data, with its circuit in QPY."""

import base64
import io
from typing import Any

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Reset
from qiskit.quantum_info import Kraus

from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.files import read_qpy
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import to_circuit


def model_to_record(model: Model, lowered: bool = False) -> dict[str, Any]:
    """With `lowered`, it is stored as plain rotations, whose slots no Qiskit can reorder."""
    if lowered:
        circuit = to_circuit(
            model.ideal.ops, model.ideal.wires, model.expressions, lambda _: Reset()
        )
        circuit.global_phase = sum(set(model.circuit.parameters) - set(circuit.parameters))
    else:
        circuit = _with_kraus(model.circuit)
    circuit.metadata = {}
    qpy.dump(circuit, buffer := io.BytesIO())
    record = {
        "qpy": base64.b64encode(buffer.getvalue()).decode(),
        "inputs": [parameter.name for parameter in model.inputs],
        "weights": [parameter.name for parameter in model.weights],
        "outputs": [list(terms.items()) for terms in model.outputs],
        "single_output": model.single_output,
        "default_observable": model.has_default_observable,
    }
    if len(model_from_record(record).ideal.ops) != len(model.ideal.ops):
        raise GenboundError(
            "a custom gate of this circuit does not survive QPY; decompose it first"
        )
    return record


def model_from_record(record: dict[str, Any]) -> Model:
    """The inverse of `model_to_record`."""
    circuit = read_qpy(base64.b64decode(record["qpy"]), "the stored circuit")
    named = {parameter.name: parameter for parameter in circuit.parameters}
    model = Model(
        circuit, *([named[name] for name in record[role]] for role in ("inputs", "weights"))
    )
    if record["default_observable"]:
        return model
    model = model.with_outputs(
        [
            {tuple(map(tuple, string)): float(value) for string, value in terms}
            for terms in record["outputs"]
        ]
    )
    model.single_output = record["single_output"]
    return model


def _with_kraus(circuit: QuantumCircuit) -> QuantumCircuit:
    """Aer's embedded errors come back from QPY unable to run; their Kraus form survives."""
    portable = circuit.copy_empty_like()
    for item in circuit.data:
        embedded = item.name == "quantum_channel"
        operation = (
            Kraus(item.operation.definition).to_instruction() if embedded else item.operation
        )
        portable.append(operation, item.qubits, item.clbits)
    return portable
