"""A model as plain data, with its circuit in QPY."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Barrier, Instruction, ParameterExpression, Reset
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Kraus

from qiskit_genbound.models.amplitudes import amplitudes, is_encoding
from qiskit_genbound.models.lowering import custom_name, definition_of, is_standard
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.program import to_circuit
from qiskit_genbound.models.qpy_files import read_qpy

# From an elementary operation and its qubits to what replaces it; None drops it.
Edit = Callable[[Any, list[int]], Any]


def model_to_record(model: Model, lowered: bool = False) -> dict[str, Any]:
    """With `lowered`, it is stored as plain rotations, whose slots no Qiskit can reorder."""
    if lowered and not model.encodings:
        circuit = to_circuit(
            model.ideal.ops, model.ideal.wires, model.expressions, lambda _: Reset()
        )
        circuit.global_phase = sum(set(model.circuit.parameters) - set(circuit.parameters))
    else:
        circuit = spelled_out(model.circuit)
    return {
        "qpy": circuit_to_text(circuit),
        "inputs": [parameter.name for parameter in model.inputs],
        "weights": [parameter.name for parameter in model.weights],
        "outputs": [list(terms.items()) for terms in model.outputs],
        "single_output": model.single_output,
        "default_observable": model.has_default_observable and not lowered,
    }


def model_from_record(record: dict[str, Any]) -> Model:
    """The inverse of `model_to_record`."""
    circuit = circuit_from_text(record["qpy"])
    named = {parameter.name: parameter for parameter in circuit.parameters}
    inputs, weights = ([named[name] for name in record[role]] for role in ("inputs", "weights"))
    if record["default_observable"]:
        return Model(circuit, inputs, weights)
    outputs = [
        {tuple(map(tuple, string)): float(value) for string, value in terms}
        for terms in record["outputs"]
    ]
    model = Model(circuit, inputs, weights, "I" * circuit.num_qubits).with_outputs(outputs)
    model.single_output = record["single_output"]
    return model


def edited_record(record: dict[str, Any], edit: Edit | None) -> dict[str, Any]:
    """For a record of format 1, whose observables ignored the layout, with each gate edited."""
    circuit = circuit_from_text(record["qpy"])
    bare = QuantumCircuit(circuit.qubits, circuit.clbits, global_phase=circuit.global_phase)
    for register in circuit.cregs:
        bare.add_register(register)
    return {**record, "qpy": circuit_to_text(spelled_out(bare.compose(circuit), edit))}


def circuit_to_text(circuit: QuantumCircuit) -> str:
    """QPY, in base 64."""
    qpy.dump(circuit, buffer := io.BytesIO())
    return base64.b64encode(buffer.getvalue()).decode()


def circuit_from_text(text: str) -> QuantumCircuit:
    """The inverse of `circuit_to_text`."""
    return read_qpy(base64.b64decode(text), "the stored circuit")


def spelled_out(
    circuit: QuantumCircuit, edit: Edit | None = None, wires: Sequence[int] | None = None
) -> QuantumCircuit:
    """The circuit with each composite gate as a plain one that carries its parts.

    QPY stores a library gate as a recipe, and loses some of it, such as an evolution's synthesis.
    """
    plain = circuit.copy_empty_like()
    plain.metadata = {}
    place = dict(zip(circuit.qubits, range(circuit.num_qubits) if wires is None else wires))
    for item in circuit.data:
        operation, qubits = item.operation, [place[qubit] for qubit in item.qubits]
        if item.name == "quantum_channel":  # Aer's own class comes back from QPY unable to run
            operation = Kraus(operation.definition).to_instruction()
        elementary = is_standard(operation) or isinstance(operation, Barrier | UnitaryGate)
        if is_encoding(operation):
            operation = amplitudes(operation.params)
        elif not elementary and operation.name != "kraus":
            operation = _carrying(operation, spelled_out(definition_of(operation), edit, qubits))
        elif edit is not None:
            operation = edit(operation, qubits)
        if operation is not None:
            plain.append(operation, item.qubits, item.clbits, copy=False)
    return plain


def _carrying(operation: Any, parts: QuantumCircuit) -> Instruction:
    symbolic = [p for p in getattr(operation, "params", ()) if isinstance(p, ParameterExpression)]
    parameters = {parameter for value in symbolic for parameter in value.parameters}
    plain = Instruction(
        custom_name(operation.name),
        operation.num_qubits,
        operation.num_clbits,
        sorted(parameters.union(parts.parameters), key=lambda parameter: parameter.name),
        label=getattr(operation, "label", None),
    )
    plain.definition = parts
    return plain
