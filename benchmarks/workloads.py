"""Circuits as plain gate lists, so that each library can build its own version."""

import itertools
from dataclasses import dataclass, replace
from functools import cache

import numpy as np


@dataclass(frozen=True)
class Workload:
    """`gates` holds (name, qubits, angle). An angle is a function of (x, w), a rate, or None.

    The observable is the product of Z on the qubits in `read`.
    """

    qubits: int
    inputs: int
    weights: int
    rows: int
    gates: tuple
    read: tuple = (0,)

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
        channel = cache(lambda p, width: Kraus(depolarizing_error(p, width)).to_instruction())
        for name, qubits, angle in self.gates:
            if name != "noise":
                getattr(circuit, name)(*([angle(x, w)] if angle else []), *qubits)
            elif channels:
                circuit.append(channel(angle, len(qubits)), qubits)
        return circuit, list(x), list(w)

    def model(self):
        import qiskit_genbound as gb

        return gb.Model(*self.circuit(), "".join(f"Z{qubit}" for qubit in self.read))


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


def heavy_hex():
    """The edges of a 156-qubit Heron: eight rows of 16, and four rungs between each two."""
    rows = [(20 * r + c, 20 * r + c + 1) for r in range(8) for c in range(15)]
    rungs = [
        (20 * (r + down) + 3 - 2 * (r % 2) + 4 * k, 20 * r + 16 + k)
        for r in range(7)
        for k in range(4)
        for down in (0, 1)
    ]
    return rows + rungs


def lattice(edges, centre, layers, noise="qubits"):
    """RY(x) RZ RY RZ, CZ on every edge and noise, and then the rotations once more.

    The noise is on "qubits" after each layer, or on pairs after "each gate" or "each layer".
    """
    n, gates = 1 + max(map(max, edges)), []
    for layer in range(layers + 1):
        gates += [("ry", (q,), _feature(q)) for q in range(n)] + _euler(n, 3 * n * layer)
        if layer == layers:
            break
        for edge in edges:
            gates += [("cz", edge, None), ("noise", edge, 0.005)][: 1 + (noise == "each gate")]
        if noise == "each layer":
            gates += [("noise", edge, 0.005) for edge in edges]
        elif noise == "qubits":
            gates += _noise(n, 0.01)
    return Workload(n, n, 3 * n * (layers + 1), 64, tuple(gates), (centre,))


def staircase(n, axes, read):
    """RY(x), then three repetitions of `real_amplitudes` or `efficient_su2` with noisy CX."""
    gates, weights = [("ry", (q,), _feature(q)) for q in range(n)], itertools.count()
    for layer in range(4):
        gates += [(axis, (q,), _weight(next(weights))) for axis in axes for q in range(n)]
        for q in reversed(range(n - 1 if layer < 3 else 0)):
            gates += [("cx", (q, q + 1), None), *(("noise", (k,), 0.005) for k in (q, q + 1))]
    return Workload(n, n, next(weights), 64, tuple(gates), read)


_LADDER = [(q, q + 2) for q in range(38)] + [(q, q + 1) for q in range(0, 40, 4)]
_SU2, _REAL = ("ry", "rz"), ("ry",)
LATTICES = {
    "heavy-hex, 4 layers": lattice(heavy_hex(), 67, 4),
    "heavy-hex, 5 layers": lattice(heavy_hex(), 67, 5),
    "40-qubit ladder, 4 layers": lattice(_LADDER, 20, 4),
}
PAIR_NOISE = {
    f"heavy-hex, {layers} layers, pairs after {when}": lattice(heavy_hex(), 67, layers, when)
    for when in ("each gate", "each layer")
    for layers in (4, 5)
}
STAIRCASES = {
    "real_amplitudes, 20 qubits, parity": staircase(20, _REAL, tuple(range(20))),
    "efficient_su2, 20 qubits, parity": staircase(20, _SU2, tuple(range(20))),
    "real_amplitudes, 100 qubits, parity": staircase(100, _REAL, tuple(range(100))),
    "efficient_su2, 100 qubits, parity": staircase(100, _SU2, tuple(range(100))),
}
WORKLOADS = {
    **LATTICES,
    **PAIR_NOISE,
    **STAIRCASES,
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
