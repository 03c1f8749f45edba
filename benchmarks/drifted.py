"""Circuits, and simulated devices that have drifted from their twins."""

from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import Operator, Pauli
from qiskit_aer import noise as aer
from scipy.linalg import expm

import qiskit_genbound as gb


def bricks(n):
    """RY(x), twice RY RZ and a brick wall of CZ, then RY. The estimators were tuned on it."""
    x, w, circuit = ParameterVector("x", n), ParameterVector("w", 5 * n), QuantumCircuit(n)
    for layer, gates in enumerate(("y", "yz", "yz", "y")):
        for qubit in range(n):
            for k, axis in enumerate(gates):
                angle = w[(2 * layer - 2) * n + len(gates) * qubit + k] if layer else x[qubit]
                getattr(circuit, f"r{axis}")(angle, qubit)
        for qubit in [*range(0, n - 1, 2), *range(1, n - 1, 2)] if layer in (1, 2) else ():
            circuit.cz(qubit, qubit + 1)
    return gb.Model(circuit, x, w)


def ring(n):
    """The default circuit, with two layers."""
    return gb.reuploading_model(n, n, 2)


def staircase(n):
    """RY(x), then `efficient_su2` with one staircase of CX."""
    x, circuit, ansatz = ParameterVector("x", n), QuantumCircuit(n), efficient_su2(n, reps=1)
    for qubit in range(n):
        circuit.ry(x[qubit], qubit)
    return gb.Model(circuit.compose(ansatz), x, ansatz.parameters)


FAMILIES = {"bricks": bricks, "ring": ring, "staircase": staircase}


def turn(label, angle):
    return aer.coherent_unitary_error(Operator(expm(-0.5j * angle * Pauli(label).to_matrix())))


def noise_model(model, rng=None, extra=None, readout=0.01):
    """The calibration. With `rng`, each rate is 1 to 3 times that, and there are coherent errors.

    `extra` is one more error after each gate on two qubits.
    """

    def drift():
        return rng.uniform(1, 3) if rng else 1

    circuit, noise = model.circuit, aer.NoiseModel()
    pairs = {
        (item.name, tuple(circuit.find_bit(q).index for q in item.qubits)): None
        for item in circuit.data
        if item.name in ("cz", "cx")
    }
    for name, pair in pairs:
        damping = [aer.amplitude_damping_error(0.0025 * drift()) for _ in pair]
        error = aer.depolarizing_error(0.01 * drift(), 2).compose(damping[0].tensor(damping[1]))
        for label, size in (("ZZ", 0.04), ("ZI", 0.03), ("IZ", 0.03)) if rng else ():
            error = error.compose(turn(label, rng.normal(0, size)))
        noise.add_quantum_error(error.compose(extra) if extra else error, name, pair)
    for qubit in range(model.n_qubits):
        error = aer.depolarizing_error(0.0004 * drift(), 1)
        noise.add_quantum_error(
            error.compose(turn("Y", rng.normal(0, 0.01))) if rng else error, "ry", [qubit]
        )
        if readout:
            up, down = readout * 0.7 * drift(), readout * 1.3 * drift()
            noise.add_readout_error([[1 - up, up], [down, 1 - down]], [qubit])
    return noise


@dataclass
class Trial:
    """One row of a model, on a device that the twin knows only by its calibration."""

    at: tuple
    noise: aer.NoiseModel
    device: gb.Simulator
    twin: gb.Simulator

    @classmethod
    def of(cls, family, n, seed, extra=None, readout=0.01):
        model, rng = FAMILIES[family](n), np.random.default_rng([seed, n])
        at = model, rng.uniform(-np.pi, np.pi, model.n_weights), rng.uniform(-1.5, 1.5, (1, n))
        noise = noise_model(model, rng, extra, readout)
        twin = gb.Simulator(noise_model(model, readout=readout))
        return cls(at, noise, gb.Simulator(noise, 4096, seed), twin)

    def truth(self):
        return gb.qfim(*self.at, gb.exact_twin(self.device))


def error(found, truth):
    """Relative, in the Frobenius norm."""
    return np.linalg.norm(found - truth.value) / np.linalg.norm(truth.value)
