"""The peers on wide circuits. Those that read one qubit get its light cone, found for them."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.contenders import SHOTS, _jax, _jitted_jacobian


def in_cone(load):
    """The workload without the gates that cannot reach the observable, renumbered."""
    turned, touched, kept = set(), set(load.read), []
    for gate in reversed(load.gates):
        name, qubits, _ = gate
        # A qubit that has met only diagonal gates so far passes nothing on through them.
        if (turned if name in ("cz", "rz") else touched).intersection(qubits):
            kept.append(gate)
            touched.update(qubits if name != "noise" else ())
            turned.update(qubits if name in ("ry", "cx") else ())
    place = {q: k for k, q in enumerate(sorted({q for _, qubits, _ in kept for q in qubits}))}
    gates = tuple((name, tuple(map(place.get, qubits)), a) for name, qubits, a in reversed(kept))
    return replace(load, qubits=len(place), gates=gates, read=tuple(map(place.get, load.read)))


def quimb_values(load):
    """Noiseless, which is all that its circuits offer. One path serves every row."""
    import cotengra
    import quimb
    import quimb.tensor as qtn

    cone, (w, X) = in_cone(load.noiseless()), load.data()

    def network(x):
        circuit = qtn.Circuit(cone.qubits)
        for name, qubits, angle in cone.gates:
            circuit.apply_gate(name.upper(), *([angle(x, w)] if angle else []), *qubits)
        return circuit.local_expectation_tn(quimb.pauli("Z"), cone.read, simplify_sequence="R")

    # Building the networks, which takes it far longer than contracting them, is left out.
    networks = list(map(network, X))
    search = cotengra.HyperOptimizer(["greedy"], max_repeats=16, reconf_opts={}, parallel=False)
    first = networks[0]
    expression = first.contract(all, output_inds=(), optimize=search, get="expression")
    assert all(
        each.geometry_hash(strict_index_order=True) == first.geometry_hash(strict_index_order=True)
        for each in networks
    )
    arrays = [each.arrays for each in networks]
    return lambda: np.real([expression(*each) for each in arrays])


def pauli_prop_values(load):
    """With the coarsest cut-off whose error is at most a tenth of the outputs' spread."""
    import pauli_prop
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp, pauli_basis
    from qiskit_aer.noise import PauliLindbladError

    import qiskit_genbound as gb

    cone, (w, X) = in_cone(load), load.data()

    def rotations(x):
        circuit = QuantumCircuit(cone.qubits)
        for name, qubits, angle in cone.gates:
            if name == "noise":
                paulis = pauli_basis(len(qubits))[1:]
                rates = [-np.log(1 - angle) / 4 ** len(qubits)] * len(paulis)
                circuit.append(PauliLindbladError(paulis, rates), qubits)
            elif name == "cz":
                circuit.rzz(-np.pi / 2, *qubits)
                circuit.rz(np.pi / 2, qubits)
            else:
                getattr(circuit, name)(angle(x, w), *qubits)
        return pauli_prop.circuit_to_rotation_gates(circuit)

    observable = SparsePauliOp.from_sparse_list([("Z", cone.read, 1)], cone.qubits)
    circuits = list(map(rotations, X))

    def value(cutoff, gates):
        found = pauli_prop.propagate_through_rotation_gates(observable, gates, 2**21, cutoff, "h")[
            0
        ]
        return found.coeffs[~found.paulis.x.any(axis=1)].sum().real

    exact = gb.expectation(load.model(), w, replace(load, rows=64).data()[1], gb.Simulator()).value
    for cutoff in (0.01 / 2**k for k in itertools.count()):
        errors = np.array([value(cutoff, gates) for gates in circuits]) - exact[: len(X)]
        if np.sqrt(np.mean(errors**2)) <= exact.std() / 10:
            return lambda: np.array(list(map(partial(value, cutoff), circuits)))


def aer_mps_jacobian(load):
    """One of the shifted circuits, which all cost the same, scaled to all of them."""
    from qiskit import QuantumCircuit
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import depolarizing_error

    (w, X), circuit = load.data(), QuantumCircuit(load.qubits)
    for name, qubits, angle in load.gates:
        if name == "noise":
            circuit.append(depolarizing_error(angle, len(qubits)), qubits)
        else:
            getattr(circuit, name)(*([angle(X[0], w)] if angle else []), *qubits)
    circuit.measure_all()
    simulator, shots = AerSimulator(method="matrix_product_state"), SHOTS // 64

    def run():
        assert simulator.run(circuit, shots=shots).result().success
        return np.empty((0, load.weights))

    # Each shot is a trajectory of its own, and is counted here as if one were enough.
    run.share = shots / (2 * load.weights * load.rows)
    return run


def tensorcircuit_wide_jacobian(load):
    _jax()
    import cotengra
    import tensorcircuit as tc

    tc.set_backend("jax")
    tc.set_dtype("complex128")
    search = cotengra.ReusableHyperOptimizer(
        methods=["greedy"], max_repeats=8, reconf_opts={}, minimize="combo", parallel=False
    )
    tc.set_contractor("custom", optimizer=search, preprocessing=True)

    def value(w, x):
        circuit = tc.DMCircuit(load.qubits)
        for name, qubits, angle in load.gates:
            if name == "noise":
                circuit.depolarizing(*qubits, px=angle / 4, py=angle / 4, pz=angle / 4)
            else:
                getattr(circuit, name)(*qubits, **({"theta": angle(x, w)} if angle else {}))
        return circuit.expectation(*((tc.gates.z(), [q]) for q in load.read), reuse=False).real

    return _jitted_jacobian(value, load)
