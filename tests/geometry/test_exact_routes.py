import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

import qiskit_genbound as gb
from tests import oracles


def damping(rate):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(rate), ["rx", "ry"])
    return noise


@pytest.mark.parametrize("noise", [None, damping(0.1)], ids=["ideal", "damped"])
def test_the_fisher_matrix_of_many_bits(noise):
    circuit = real_amplitudes(6, reps=1)
    x, *w = circuit.parameters
    model, weights, X = gb.Model(circuit, [x], w), np.sin(np.arange(1, 12)) + 1.5, [[0.4], [2.0]]
    expected = 0
    for row in X:

        def chances(at, row=row):
            return oracles.density(model, at, row, noise).probabilities()

        slopes = oracles.differences(chances, weights)
        expected = expected + slopes.T @ (slopes / chances(weights)[:, None]) / 2
    found = gb.classical_fim(model, weights, X, gb.Simulator(noise), "bits")
    assert found.value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rate", [0.2, 1e-2, 1e-3])
def test_a_qfim_whose_rows_are_mixed_or_nearly_singular(rate):
    model, rng = gb.paper_model(2), np.random.default_rng(0)
    weights, X = rng.normal(size=12), rng.uniform(0, 3, (9, 2))
    found = gb.qfim(model, weights, X, gb.Simulator(damping(rate))).value
    assert found == pytest.approx(oracles.qfim(model, weights, X, damping(rate)), abs=1e-5)
