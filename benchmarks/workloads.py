"""Circuits as plain gate lists, so that each library can build its own version."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Workload:
    """`gates` holds (name, qubits, angle). An angle is a function of (x, w), a rate, or None."""

    qubits: int
    inputs: int
    weights: int
    rows: int
    gates: tuple

    def data(self):
        rng = np.random.default_rng(0)
        return rng.uniform(-3, 3, self.weights), rng.uniform(-1, 1, (self.rows, self.inputs))

    def noiseless(self):
        return replace(self, gates=tuple(gate for gate in self.gates if gate[0] != "noise"))

    def circuit(self, channels=True):
        """A Qiskit circuit, its inputs and its weights."""
        from qiskit import QuantumCircuit
        from qiskit.circuit import ParameterVector
        from qiskit.quantum_info import Kraus
        from qiskit_aer.noise import depolarizing_error

        x, w = ParameterVector("x", self.inputs), ParameterVector("w", self.weights)
        circuit = QuantumCircuit(self.qubits)
        for name, qubits, angle in self.gates:
            if name != "noise":
                getattr(circuit, name)(*([angle(x, w)] if angle else []), *qubits)
            elif channels:
                circuit.append(Kraus(depolarizing_error(angle, 1)), qubits)
        return circuit, list(x), list(w)

    def model(self):
        import qiskit_genbound as gb

        return gb.Model(*self.circuit())


def _feature(k):
    return lambda x, w: x[k]


def _weight(k):
    return lambda x, w: w[k]


def _euler(n, first):
    axes = ("rz", "ry", "rz")
    return [(axes[k], (q,), _weight(first + 3 * q + k)) for q in range(n) for k in range(3)]


def _noise(n, p):
    return [("noise", (q,), p) for q in range(n)]


def paper(rows):
    gates = [("ry" if k % 2 else "rx", (k % 2,), _feature(k)) for k in range(8)] + _noise(2, 0.05)
    for layer in range(2):
        gates += [*_euler(2, 6 * layer), ("cx", (0, 1), None)]
    return Workload(2, 8, 12, rows, (*gates, *_noise(2, 0.05)))


def ring(n, layers, rows):
    """Re-uploading with a ring of CX, so that the light cone is the whole circuit."""
    gates = []
    for layer in range(layers):
        gates += [("ry", (q,), _feature(q)) for q in range(n)] + _euler(n, 3 * n * layer)
        gates += [("cx", (q, (q + 1) % n), None) for q in range(n)] + _noise(n, 0.01)
    return Workload(n, n, 3 * n * layers, rows, tuple(gates))


def feature_map(n, rows):
    """A ZZ feature map, whose angles are products of inputs."""
    gates = [("h", (q,), None) for q in range(n)]
    gates += [("rz", (q,), lambda x, w, q=q: 2 * x[q]) for q in range(n)]
    gates += [
        ("rzz", (q, q + 1), lambda x, w, q=q: 2 * (np.pi - x[q]) * (np.pi - x[q + 1]))
        for q in range(n - 1)
    ]
    for layer in range(2):
        gates += _noise(n, 0.02) + _euler(n, 3 * n * layer)
        gates += [("cx", (q + 1, q), None) for q in reversed(range(n - 1))]
    return Workload(n, n, 6 * n, rows, tuple(gates))


def controlled(n, rows):
    gates = []
    for layer in range(2):
        gates += [("rx", (q,), _feature(q)) for q in range(n)]
        gates += [("ry", (q,), _weight(2 * n * layer + q)) for q in range(n)]
        gates += [("cry", (q, (q + 1) % n), _weight(2 * n * layer + n + q)) for q in range(n)]
        gates += _noise(n, 0.03)
    return Workload(n, n, 4 * n, rows, tuple(gates))


WORKLOADS = {
    "paper circuit, 1,000 rows": paper(1000),
    "paper circuit, 32 rows": paper(32),
    "paper circuit, 8 rows": paper(8),
    "paper circuit, 1 row": paper(1),
    "paper circuit, 100,000 rows": paper(100_000),
    "4 qubits, 256 rows": ring(4, 3, 256),
    "4 qubits, 8 rows": ring(4, 3, 8),
    "6 qubits, 64 rows": ring(6, 3, 64),
    "6 qubits, 8 rows": ring(6, 3, 8),
    "8 qubits, 16 rows": ring(8, 3, 16),
    "12 qubits, 16 rows": ring(12, 3, 16),
    "16 qubits, 8 rows": ring(16, 3, 8),
    "16 qubits, 1 row": ring(16, 3, 1),
    "ZZ feature map, 3 qubits, 500 rows": feature_map(3, 500),
    "controlled rotations, 5 qubits, 100 rows": controlled(5, 100),
    "12 layers, 3 qubits, 200 rows": ring(3, 12, 200),
}
