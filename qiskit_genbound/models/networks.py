"""Models from a feature map and an ansatz, and from qiskit-machine-learning's networks."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.layouts import logical_qubits, sampled_qubits
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import bit_table, parse_observable, projectors
from qiskit_genbound.models.program import Z

_MOST_SAMPLED_QUBITS = 12


def from_feature_map(
    feature_map: QuantumCircuit, ansatz: QuantumCircuit, observable: Any = None
) -> Model:
    """The feature map followed by the ansatz. Parameters keep each circuit's own order.

    Args:
        feature_map: Its parameters are the inputs.
        ansatz: Its parameters are the weights.
        observable: As for `Model`; by default Z on qubit 0.

    Returns:
        The model.

    Raises:
        GenboundError: The circuits differ in width or layout, or share a parameter's name.
    """
    if feature_map.num_qubits != ansatz.num_qubits:
        raise GenboundError(
            f"the feature map has {feature_map.num_qubits} qubits and the ansatz "
            f"{ansatz.num_qubits}"
        )
    shared = {p.name for p in feature_map.parameters} & {p.name for p in ansatz.parameters}
    if shared:
        raise GenboundError(f"the feature map and the ansatz both have a parameter {min(shared)}")
    arriving = logical_qubits(feature_map)
    if ansatz.layout is None:
        expected = list(range(ansatz.num_qubits))
    else:
        expected = ansatz.layout.initial_index_layout(filter_ancillas=True)
    if arriving != expected:
        raise GenboundError(
            f"the feature map leaves its qubits on {arriving} and the ansatz expects them on "
            f"{expected}; compose them first, and transpile the whole circuit"
        )
    circuit = QuantumCircuit(ansatz.num_qubits, ansatz.num_clbits)
    if ansatz.layout is not None:
        circuit = ansatz.copy_empty_like()
    circuit = circuit.compose(feature_map).compose(ansatz)
    return Model(circuit, feature_map.parameters, ansatz.parameters, observable)


def from_qnn(network: Any) -> Model:
    """The model of an `EstimatorQNN`, a `SamplerQNN`, or a `VQC`, `VQR` or other wrapper of one.

    Its outputs are the network's: expectation values, or the chance of each interpreted outcome.
    A fitted wrapper's weights stay in its own `weights` attribute.

    Args:
        network: The qiskit-machine-learning object. It is not changed.

    Returns:
        The model.

    Raises:
        GenboundError: It is no such network.
        LimitError: A sampler measures more than 12 qubits.
    """
    qnn = getattr(network, "neural_network", network)
    if not hasattr(qnn, "observables") and not hasattr(qnn, "interpret"):
        raise GenboundError(f"expected an EstimatorQNN, SamplerQNN or VQC, not {type(network)}")
    circuit, inputs, weights = qnn.circuit, qnn.input_params, qnn.weight_params
    if hasattr(qnn, "observables"):
        observables = [_as_meant(observable, circuit) for observable in qnn.observables]
        return Model(
            circuit, inputs, weights, observables[0] if len(observables) == 1 else observables
        )

    read = sampled_qubits(circuit)
    limits.check_count(len(read), _MOST_SAMPLED_QUBITS, "sampled qubits", "use an EstimatorQNN")
    # Bit k of an outcome is qubit read[k]; `projectors` wants the qubits in ascending order.
    outcomes = bit_table(len(read)) @ (1 << np.argsort(read))
    keys = [np.atleast_1d(qnn.interpret(int(outcome))) for outcome in outcomes]
    labels = np.ravel_multi_index(tuple(np.transpose(keys)), qnn.output_shape)
    chances = projectors(tuple((qubit, Z) for qubit in sorted(read)), labels)
    never = [{} for _ in range(int(np.prod(qnn.output_shape)) - len(chances))]  # type: ignore[var-annotated]
    return Model(circuit, inputs, weights).with_outputs(chances + never)


def _as_meant(observable: Any, circuit: QuantumCircuit) -> Any:
    """An `EstimatorQNN`'s default, Z on every qubit, stays on 0, 1, ... whatever the layout."""
    count = len(logical_qubits(circuit) or ())
    default = {tuple((qubit, Z) for qubit in range(count)): 1.0}
    return "Z" * count if count and parse_observable(observable)[0] == default else observable
