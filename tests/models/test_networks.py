"""Against qiskit-machine-learning's own forward passes."""

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp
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
