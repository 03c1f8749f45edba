"""Amplitude encoding, against Qiskit's own states."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import Pauli, Statevector
from qiskit_machine_learning.circuit.library import raw_feature_vector
from sklearn.datasets import load_iris

import qiskit_genbound as gb
from qiskit_genbound.models.amplitudes import encoding_angles, encoding_circuit
from tests import oracles

ANSATZ, WEIGHTS = real_amplitudes(3, reps=1), np.linspace(0.2, 2, 6)
MODEL, ROW = (
    gb.from_feature_map(raw_feature_vector(8), ANSATZ),
    np.array([1, 0, -2, 0.5, 0, 0, -1, 0]),
)


def state(weights):
    return Statevector(ROW / np.linalg.norm(ROW)).evolve(ANSATZ.assign_parameters(weights))


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([1e-200, 1, 1e8]))
def test_the_tree_prepares_any_real_row(seed, n, scale):
    rng = np.random.default_rng(seed)
    row = rng.normal(size=2**n) * (rng.random(2**n) < 0.6)
    circuit, angles = encoding_circuit(n, 0), encoding_angles(scale * row[None])[0]
    values = {p: angles[int(p.name.rpartition("_")[2])] for p in circuit.parameters}
    expected = row / np.linalg.norm(row) if row.any() else np.eye(2**n)[0]
    assert Statevector(circuit.assign_parameters(values)).data == pytest.approx(expected, abs=1e-12)


def test_values_gradients_and_the_qfim():
    at = MODEL, WEIGHTS, [ROW], gb.Simulator()
    slopes = oracles.differences(lambda w: state(w).data.real, WEIGHTS)
    assert gb.expectation(*at).value == pytest.approx(
        state(WEIGHTS).expectation_value(Pauli("IIZ")).real
    )
    assert gb.gradient(*at).value[0] == pytest.approx(
        oracles.differences(lambda w: state(w).expectation_value(Pauli("IIZ")).real, WEIGHTS),
        abs=1e-8,
    )
    assert gb.qfim(*at).value == pytest.approx(4 * slopes.T @ slopes, abs=1e-8)


@pytest.mark.parametrize("name", ["aer", "runtime"])
def test_on_shots(name):
    runner = (
        gb.Aer(gb.Depolarizing(0.02, "gates"), seed=0)
        if name == "aer"
        else gb.Runtime("fake_manila", seed=0)
    )
    at = MODEL, WEIGHTS, [ROW]
    found, exact = (gb.gradient(*at, each) for each in (runner, gb.exact_twin(runner)))
    assert (np.abs(found.value - exact.value) <= 4 * found.stderr + 1e-12).all()
    assert np.corrcoef(exact.value, gb.gradient(*at, gb.Simulator()).value)[0, 1] > 0.95
    matrix = gb.qfim(*at, runner, "witness", total_shots=100_000)
    assert matrix.trace == pytest.approx(matrix.twin.trace, rel=0.1)


@pytest.mark.parametrize(
    ("model", "backend"),
    [
        (gb.amplitude_model(8), None),
        (gb.amplitude_model(5, 2), "fake_manila"),
        (gb.from_feature_map(raw_feature_vector(8), real_amplitudes(3)), None),
    ],
)
def test_a_classifier_is_certified_and_saved(model, backend, tmp_path):
    X, y = load_iris(return_X_y=True)
    fitted = gb.QuantumClassifier(model, runner=backend and gb.Runtime(backend, 512, seed=0)).fit(
        X[50:], y[50:]
    )
    assert fitted.certificate_.status == "proved" and fitted.certificate_.risk_bound < 0.25
    gb.save(fitted, tmp_path / "model.json")
    assert np.mean(gb.load(tmp_path / "model.json", seed=0).predict(X[50:]) == y[50:]) > 0.85


def test_from_the_command_line(genbound):
    code, screen, _ = genbound(
        "analyze", "iris", "--model", "amplitude", "--runner", "simulator", "--qfim-rows", 1
    )
    assert code == 0 and "3 qubits, 8 inputs" in screen and "hold-out, proved" in screen


def test_what_cannot_be_encoded():
    late, encoding = QuantumCircuit(1), raw_feature_vector(2)
    late.h(0)
    with pytest.raises(gb.GenboundError, match="must come before"):
        gb.Model(late.compose(encoding), encoding.parameters)
    with pytest.raises(gb.GenboundError, match="must be an input or 0"):
        gb.Model(encoding, [], encoding.parameters)
    with pytest.raises(gb.LimitError, match="qubits for amplitudes"):
        gb.amplitude_model(10**6)
