"""Random circuits, and slow answers from quantum_info and Aer that share no code with ours."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import DensityMatrix, Kraus, SparsePauliOp, random_quantum_channel
from qiskit.quantum_info import random_unitary as haar
from qiskit_aer import AerSimulator
from qiskit_aer import noise as aer_noise
from scipy.linalg import solve_sylvester

import qiskit_genbound as gb

# name: (qubits, angles). Aer's density-matrix method runs the first group as they are.
AER_GATES = {
    **dict.fromkeys(["rx", "ry", "rz", "p"], (1, 1)),
    **dict.fromkeys(["h", "s", "sdg", "sx", "sxdg", "t", "x", "y", "z"], (1, 0)),
    **dict.fromkeys(["cx", "cz", "cy", "swap", "ecr"], (2, 0)),
    **dict.fromkeys(["rxx", "ryy", "rzz", "rzx", "cp"], (2, 1)),
    "u": (1, 3),
    "r": (1, 2),
    "ccx": (3, 0),
}
ALL_GATES = {**AER_GATES, "crx": (2, 1), "cry": (2, 1), "crz": (2, 1), "cu": (2, 4), "ch": (2, 0)}


def random_model(seed, n=3, depth=24, gates=ALL_GATES, channels=False, terms=3):
    """A model with shared parameters and expressions, some weights, and some rows."""
    rng = np.random.default_rng(seed)
    x, w = ParameterVector("x", 2), ParameterVector("w", 4)

    def angle():
        a, b, c = w[rng.integers(4)], w[rng.integers(4)], x[rng.integers(2)]
        forms = [a, a, c, 0.3 - 1.5 * a + c, a * c, (np.pi - x[0]) * (np.pi - x[1]), a.sin() * b]
        return [*forms, rng.normal()][rng.integers(8)]

    circuit = QuantumCircuit(n)
    for k, parameter in enumerate([*x, *w]):
        (circuit.ry if k % 2 else circuit.rx)(parameter, k % n)
    names = [name for name, (width, _) in gates.items() if width <= n]
    for name in rng.choice(names, depth):
        width, angles = gates[name]
        qubits = rng.permutation(n)[:width].tolist()
        getattr(circuit, name)(*[angle() for _ in range(angles)], *qubits)
        if gates is ALL_GATES and width <= 2 and rng.random() < 0.05:
            circuit.unitary(haar(2**width, seed=rng), qubits)
        if channels and width <= 2 and rng.random() < 0.2:
            circuit.append(_random_channel(rng, width).to_instruction(), qubits)
    labels = ["".join(rng.choice(list("IXYZ"), n)) for _ in range(terms)]
    model = gb.Model(circuit, x, w, SparsePauliOp(labels, rng.normal(size=terms)))
    return model, rng.uniform(-3, 3, 4), rng.uniform(-2, 2, (3, 2))


def _random_channel(rng, width):
    if width == 2 or rng.random() < 0.3:
        return Kraus(random_quantum_channel(2**width, rank=2, seed=rng))
    rate = rng.choice([0.1, 0.6, 1 - 1e-7, 1.0])
    if rng.random() < 0.5:
        return Kraus([np.diag([1, np.sqrt(1 - rate)]), np.array([[0, np.sqrt(rate)], [0, 0]])])
    return Kraus(aer_noise.depolarizing_error(rate, 1))


def random_noise_model(seed):
    rng = np.random.default_rng(seed)
    model = aer_noise.NoiseModel()
    p = rng.choice([0.02, 0.3, 1.0])
    model.add_all_qubit_quantum_error(aer_noise.depolarizing_error(p, 2), ["cx", "rzz"])
    model.add_all_qubit_quantum_error(aer_noise.amplitude_damping_error(0.1), ["ry", "h"])
    model.add_all_qubit_quantum_error(aer_noise.thermal_relaxation_error(50, 70, 4, 0.1), ["rx"])
    model.add_quantum_error(aer_noise.thermal_relaxation_error(50, 30, 9), ["u", "sx"], [0])
    model.add_quantum_error(aer_noise.PauliLindbladError(["XI", "ZY"], [0.1, 0.05]), "cz", [0, 1])
    return model


def bound(model, weights, x):
    values = dict(zip(model.inputs + model.weights, [*x, *weights]))
    circuit = model.circuit.assign_parameters(values)
    return circuit.remove_final_measurements(inplace=False) if circuit.num_clbits else circuit


def density(model, weights, x, noise_model=None):
    circuit = bound(model, weights, x)
    if noise_model is None:
        return DensityMatrix(circuit)
    circuit.save_density_matrix()
    simulator = AerSimulator(method="density_matrix", noise_model=noise_model, zero_threshold=0.0)
    return simulator.run(circuit).result().data()["density_matrix"]


def values(model, weights, X, noise_model=None):
    states = [density(model, weights, x, noise_model) for x in X]
    return np.array([state.expectation_value(model.observable).real for state in states])


def differences(function, weights, step=1e-5):
    """Central differences, with the weight on the last axis."""
    steps = np.eye(len(weights)) * step
    return np.stack(
        [(function(weights + h) - function(weights - h)) / (2 * step) for h in steps], -1
    )


def qfim(model, weights, X, noise_model=None):
    """The SLD matrix by solving each Lyapunov equation, averaged over rows."""
    total = 0
    for x in X:
        rho = density(model, weights, x, noise_model).data
        slopes = differences(lambda w, x=x: density(model, w, x, noise_model).data, weights)
        slopes = np.moveaxis(slopes, -1, 0)
        ridged = rho + 1e-10 * np.eye(len(rho))
        slds = [solve_sylvester(ridged, ridged, 2 * slope) for slope in slopes]
        total = total + np.einsum("iab,jba->ij", slopes, slds).real
    return total / len(X)


def shuffled_order(rows, seed):
    """The order in which a certificate takes its rows. Stored runs depend on it."""
    return np.random.default_rng([seed, 3]).permutation(rows)
