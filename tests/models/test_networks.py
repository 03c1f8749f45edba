"""Against qiskit-machine-learning's own forward passes."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, transpile
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.transpiler import CouplingMap
from qiskit_machine_learning import neural_networks as nn
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.optimizers import COBYLA

import qiskit_genbound as gb

FEATURES, ANSATZ = zz_feature_map(3, reps=1), real_amplitudes(3, reps=1)
PARTS = {
    "circuit": FEATURES.compose(ANSATZ),
    "input_params": FEATURES.parameters,
    "weight_params": ANSATZ.parameters,
}
RNG = np.random.default_rng(0)
WEIGHTS, X = RNG.normal(size=(3, 6)), RNG.normal(size=(4, 3))
NETWORKS = {
    "estimator": lambda: nn.EstimatorQNN(**PARTS, default_precision=0),
    "two observables": lambda: nn.EstimatorQNN(
        **PARTS, observables=[SparsePauliOp("XIZ"), SparsePauliOp("IZI")], default_precision=0
    ),
    "sampler": lambda: nn.SamplerQNN(**PARTS),
    "interpreted": lambda: nn.SamplerQNN(**PARTS, interpret=lambda bits: bits % 3, output_shape=3),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_same_outputs(name):
    network = NETWORKS[name]()
    found = gb.expectation(gb.from_qnn(network), WEIGHTS[0], X, gb.Simulator()).value
    assert found.reshape(4, -1) == pytest.approx(network.forward(X, WEIGHTS[0]), abs=1e-9)


@pytest.mark.parametrize("name", ["estimator", "interpreted"])
def test_effective_dimension(name):
    network, sizes = NETWORKS[name](), [500, 10_000]
    model = gb.from_qnn(network)
    for kind, weights in (
        (nn.EffectiveDimension, WEIGHTS),
        (nn.LocalEffectiveDimension, WEIGHTS[0]),
    ):
        expected = kind(network, weights, X).get_effective_dimension(np.array(sizes))
        assert gb.effective_dimension(model, weights, X, gb.Simulator(), sizes) == pytest.approx(
            expected
        )


def test_a_fitted_vqc_keeps_its_predictions():
    rows = RNG.normal(size=(20, 3))
    y = np.where(rows[:, 0] > 0, "yes", "no")
    vqc = VQC(
        feature_map=FEATURES, ansatz=ANSATZ, optimizer=COBYLA(maxiter=10), initial_point=WEIGHTS[0]
    )
    vqc.fit(rows[:10], y[:10])
    found = gb.certify(
        gb.from_qnn(vqc), rows[10:], y[10:], gb.Simulator(), weights=vqc.weights, seen=False
    )
    assert found.predict(rows).tolist() == vqc.predict(rows).ravel().tolist()


@pytest.mark.parametrize("measured", [[], [1], [2, 0], [0, 1, 2], "afterwards"], ids=str)
def test_a_transpiled_network_reads_its_own_qubits(measured):
    read = measured if measured and measured != "afterwards" else [0, 1, 2]
    circuit = PARTS["circuit"].copy()
    if read is measured:
        circuit.add_register(ClassicalRegister(len(read)))
        circuit.measure(read, range(len(read)))
    line = CouplingMap.from_line(5)
    placed = transpile(circuit, coupling_map=line, initial_layout=[4, 1, 3], seed_transpiler=0)
    if measured == "afterwards":
        placed.measure_all()
    parts = {**PARTS, "circuit": placed}
    state = Statevector(PARTS["circuit"].assign_parameters([*X[0], *WEIGHTS[0]]))

    def outputs(network):
        return gb.expectation(gb.from_qnn(network), WEIGHTS[0], X[:1], gb.Simulator()).value[0]

    sampler = nn.SamplerQNN(**parts, interpret=int, output_shape=2 ** len(read))
    assert outputs(sampler) == pytest.approx(state.probabilities(read))
    if not measured:
        parity = state.expectation_value(SparsePauliOp("ZZZ")).real
        assert outputs(nn.EstimatorQNN(**parts)) == pytest.approx(parity)
