"""Models from a feature map and an ansatz, and from qiskit-machine-learning's networks."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import bit_table, projectors
from qiskit_genbound.models.program import Z

_MOST_SAMPLED_QUBITS = 12


def from_feature_map(
    feature_map: QuantumCircuit, ansatz: QuantumCircuit, observable: Any = None
) -> Model:
    """The feature map followed by the ansatz. Parameters keep each circuit's own order."""
    if feature_map.num_qubits != ansatz.num_qubits:
        raise GenboundError(
            f"the feature map has {feature_map.num_qubits} qubits and the ansatz "
            f"{ansatz.num_qubits}"
        )
    shared = {p.name for p in feature_map.parameters} & {p.name for p in ansatz.parameters}
    if shared:
        raise GenboundError(f"the feature map and the ansatz both have a parameter {min(shared)}")
    circuit = (
        QuantumCircuit(ansatz.num_qubits, ansatz.num_clbits).compose(feature_map).compose(ansatz)
    )
    return Model(circuit, feature_map.parameters, ansatz.parameters, observable)


def from_qnn(network: Any) -> Model:
    """The model of an `EstimatorQNN`, a `SamplerQNN`, or a `VQC`, `VQR` or other wrapper of one.

    Its outputs are the network's: expectation values, or the chance of each interpreted outcome.
    A fitted wrapper's weights stay in its own `weights` attribute.
    """
    qnn = getattr(network, "neural_network", network)
    if not hasattr(qnn, "observables") and not hasattr(qnn, "interpret"):
        raise GenboundError(f"expected an EstimatorQNN, SamplerQNN or VQC, not {type(network)}")
    circuit, inputs, weights = qnn.circuit, qnn.input_params, qnn.weight_params
    if hasattr(qnn, "observables"):
        observables = list(qnn.observables)
        return Model(
            circuit, inputs, weights, observables[0] if len(observables) == 1 else observables
        )

    read = _read_qubits(circuit)
    limits.check_count(len(read), _MOST_SAMPLED_QUBITS, "sampled qubits", "use an EstimatorQNN")
    # Bit k of an outcome is qubit read[k]; `projectors` wants the qubits in ascending order.
    outcomes = bit_table(len(read)) @ (1 << np.argsort(read))
    keys = [np.atleast_1d(qnn.interpret(int(outcome))) for outcome in outcomes]
    labels = np.ravel_multi_index(tuple(np.transpose(keys)), qnn.output_shape)
    chances = projectors(tuple((qubit, Z) for qubit in sorted(read)), labels)
    never = [{} for _ in range(int(np.prod(qnn.output_shape)) - len(chances))]  # type: ignore[var-annotated]
    return Model(circuit, inputs, weights).with_outputs(chances + never)


def _read_qubits(circuit: QuantumCircuit) -> list[int]:
    if circuit.layout is not None:
        return circuit.layout.final_index_layout()
    measured = {
        circuit.find_bit(item.clbits[0]).index: circuit.find_bit(item.qubits[0]).index
        for item in circuit.data
        if item.name == "measure"
    }
    if sorted(measured) != list(range(len(measured))):
        raise GenboundError("the network's measurements must fill its classical bits from 0 up")
    return [measured[bit] for bit in sorted(measured)] or list(range(circuit.num_qubits))
