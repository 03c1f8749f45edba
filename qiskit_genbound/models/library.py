"""The built-in models."""

import itertools
from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Pauli

from qiskit_genbound import checks, limits
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.amplitudes import amplitudes
from qiskit_genbound.models.model import Model


def paper_model(n_features: int, layers: int = 2, entangler: str = "line") -> Model:
    """The QFIM paper's two-qubit circuit (its Figure 2), with 6 weights a layer.

    Even features enter by RX on qubit 0 and odd ones by RY on qubit 1. Each layer is RZ RY RZ on
    both qubits, then CX(0, 1). `entangler="ring"` adds CX(1, 0), the figure's other reading.

    Args:
        n_features: The number of inputs.
        layers: The number of layers.
        entangler: "line" or "ring".

    Returns:
        The model, with Z on qubit 0.

    Raises:
        GenboundError: A size is not a whole number of at least 1.
        LimitError: The circuit would be too large.

    Example:
        >>> gb.paper_model(4)
        Model(2 qubits, 4 inputs, 12 weights, 1 output)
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

    Args:
        n_qubits: The number of qubits.
        n_features: The number of inputs.
        layers: The number of layers.

    Returns:
        The model, with Z on qubit 0.

    Raises:
        GenboundError: A size is not a whole number of at least 1.
        LimitError: The circuit would be too large.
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


def scaled_model(n_qubits: int, n_features: int, layers: int) -> Model:
    """A re-uploading circuit with trainable input scales, meant for a head.

    In each layer every qubit turns about Y and X in turn by a x + b until all features are in, with
    weights a and b for each turn; in the first layer by (1 + a) x + b. A line of CZ stands between
    layers, and a barrier after each. Each layer deals the features two places on.

    Args:
        n_qubits: The number of qubits.
        n_features: The number of inputs.
        layers: The number of layers.

    Returns:
        The model, with Z on qubit 0.

    Raises:
        GenboundError: A size is not a whole number of at least 1.
        LimitError: The circuit would be too large.
    """
    turns = max(-(-checks.whole("n_features", n_features) // checks.whole("n_qubits", n_qubits)), 2)
    circuit, x, w = _blank(n_qubits, n_features, layers, 2 * turns)
    weights = iter(w)
    for layer in range(layers):
        for first in (0, 1) if layer else ():
            for qubit in range(first, n_qubits - 1, 2):
                circuit.cz(qubit, qubit + 1)
        for qubit, turn in itertools.product(range(n_qubits), range(turns)):
            step = n_qubits if n_qubits % n_features else n_qubits + 1
            feature = x[(qubit + turn * step + 2 * layer) % n_features]
            angle = (next(weights) + (0 if layer else 1)) * feature + next(weights)
            (circuit.rx if turn % 2 else circuit.ry)(angle, qubit)
        circuit.barrier()
    return Model(circuit, x, w)


def amplitude_model(n_features: int, layers: int = 3, n_qubits: int | None = None) -> Model:
    """A row, padded with zeros and normalised, as the amplitudes of a state; then trainable layers.

    Each layer is RY and RZ on every qubit, a line of CX and a barrier, and a last RY follows. By
    default it has the fewest qubits that hold the features.

    Args:
        n_features: The number of inputs.
        layers: The number of layers.
        n_qubits: The number of qubits.

    Returns:
        The model, with Z on qubit 0.

    Raises:
        GenboundError: The qubits are too few for the features.
        LimitError: It would take more than 10 qubits.
    """
    needed = max((checks.whole("n_features", n_features) - 1).bit_length(), 1)
    n = needed if n_qubits is None else checks.whole("n_qubits", n_qubits, needed)
    limits.check_count(n, limits.AMPLITUDE_QUBITS, "qubits for amplitudes", "use fewer features")
    limits.check_count(
        n * (2 * checks.whole("layers", layers) + 1), limits.WEIGHTS, "weights", "use fewer layers"
    )
    x, w = ParameterVector("x", n_features), ParameterVector("w", n * (2 * layers + 1))
    circuit, weights = QuantumCircuit(n), iter(w)
    circuit.append(amplitudes([*x, *[0.0] * (2**n - n_features)]), range(n))
    for layer in range(layers + 1):
        for qubit in range(n):
            circuit.ry(next(weights), qubit)
            if layer < layers:
                circuit.rz(next(weights), qubit)
        if layer < layers:
            for qubit in range(n - 1, 0, -1):
                circuit.cx(qubit, qubit - 1)
            circuit.barrier()
    return Model(circuit, x, w)


def pauli_model(generators: Sequence[str]) -> Model:
    """The Pauli paper's circuit: RY(x) on every qubit, then exp(-i theta_j G_j) in list order.

    Args:
        generators: Pauli labels in Qiskit's order, with qubit 0 on the right.

    Returns:
        The model, with one input and a weight for each generator.

    Raises:
        GenboundError: They are not Pauli labels of one length.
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
    n_qubits: int, n_features: int, layers: int, each: int = 3
) -> tuple[QuantumCircuit, list[Parameter], list[Parameter]]:
    limits.check_count(checks.whole("n_qubits", n_qubits), limits.QUBITS, "qubits", "use fewer")
    weights = each * n_qubits * checks.whole("layers", layers)
    limits.check_count(weights, limits.WEIGHTS, "weights", "use fewer layers")
    uploads = checks.whole("n_features", n_features) * layers
    limits.check_count(uploads, limits.GATES, "encoding gates", "use fewer features")
    x, w = ParameterVector("x", n_features), ParameterVector("w", weights)
    return QuantumCircuit(n_qubits), list(x), list(w)


def _euler_layer(circuit: QuantumCircuit, weights: Sequence[Parameter]) -> None:
    for qubit in range(circuit.num_qubits):
        for k, rotate in enumerate((circuit.rz, circuit.ry, circuit.rz)):
            rotate(weights[3 * qubit + k], qubit)
