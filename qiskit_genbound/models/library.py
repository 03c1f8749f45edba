"""The built-in models."""

from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Pauli

from qiskit_genbound import checks, limits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model


def paper_model(n_features: int, layers: int = 2, entangler: str = "line") -> Model:
    """The QFIM paper's two-qubit circuit (its Figure 2), with 6 weights a layer.

    Even features enter by RX on qubit 0 and odd ones by RY on qubit 1. Each layer is RZ RY RZ on
    both qubits, then CX(0, 1). `entangler="ring"` adds CX(1, 0), the figure's other reading.
    """
    checks.one_of("entangler", entangler, ("line", "ring"))
    circuit, x, w = _blank(2, n_features, layers)
    for k, feature in enumerate(x):
        (circuit.ry if k % 2 else circuit.rx)(feature, k % 2)
    for layer in range(layers):
        _euler_layer(circuit, w[6 * layer :])
        circuit.cx(0, 1)
        if entangler == "ring":
            circuit.cx(1, 0)
    return Model(circuit, x, w)


def reuploading_model(n_qubits: int, n_features: int, layers: int) -> Model:
    """A data re-uploading circuit, with 3 weights for each qubit and layer.

    In every layer, feature k enters on qubit k mod n, by RY and RX in turn; RZ RY RZ follows on
    each qubit, then a ring of CZ, then a barrier for `Depolarizing(p, at="barriers")`.
    """
    circuit, x, w = _blank(n_qubits, n_features, layers)
    for layer in range(layers):
        for k, feature in enumerate(x):
            (circuit.rx if k // n_qubits % 2 else circuit.ry)(feature, k % n_qubits)
        _euler_layer(circuit, w[3 * n_qubits * layer :])
        for qubit in range(n_qubits if n_qubits > 2 else n_qubits - 1):
            circuit.cz(qubit, (qubit + 1) % n_qubits)
        circuit.barrier()
    return Model(circuit, x, w)


def pauli_model(generators: Sequence[str]) -> Model:
    """The Pauli paper's circuit: RY(x) on every qubit, then exp(-i theta_j G_j) in list order.

    Generators are Pauli labels in Qiskit's order, with qubit 0 on the right.
    """
    labels = [g.to_label() if isinstance(g, Pauli) else g for g in generators]
    if isinstance(generators, str) or not labels:
        raise GenboundError('generators must be a list of Pauli labels, such as ["XY", "ZI"]')
    for label in labels:
        if not isinstance(label, str) or set(label) - set("IXYZ") or len(label) != len(labels[0]):
            raise GenboundError(f"generator {label!r} is not a Pauli label as long as the first")
    circuit = QuantumCircuit(len(labels[0]))
    x, w = Parameter("x"), ParameterVector("w", len(labels))
    circuit.ry(x, circuit.qubits)
    for label, weight in zip(labels, w):
        circuit.append(PauliEvolutionGate(Pauli(label), weight), circuit.qubits)
    return Model(circuit, [x], w)


def _blank(
    n_qubits: int, n_features: int, layers: int
) -> tuple[QuantumCircuit, list[Parameter], list[Parameter]]:
    limits.check_count(checks.whole("n_qubits", n_qubits), limits.QUBITS, "qubits", "use fewer")
    weights = 3 * n_qubits * checks.whole("layers", layers)
    limits.check_count(weights, limits.WEIGHTS, "weights", "use fewer layers")
    uploads = checks.whole("n_features", n_features) * layers
    limits.check_count(uploads, limits.GATES, "encoding gates", "use fewer features")
    x, w = ParameterVector("x", n_features), ParameterVector("w", weights)
    return QuantumCircuit(n_qubits), list(x), list(w)


def _euler_layer(circuit: QuantumCircuit, weights: Sequence[Parameter]) -> None:
    for qubit in range(circuit.num_qubits):
        for k, rotate in enumerate((circuit.rz, circuit.ry, circuit.rz)):
            rotate(weights[3 * qubit + k], qubit)
