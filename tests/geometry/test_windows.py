"""Bounds on the diagonal, against the whole state where that is in reach."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Pauli, Statevector

import qiskit_genbound as gb
from benchmarks.drifted import Trial, bricks
from qiskit_genbound.geometry.windows import estimate
from tests import oracles


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(estimate, "LARGEST", 2)
    monkeypatch.setattr(estimate, "_LADDER", ((2, 3),))


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_both_ends_hold_for_shared_weights_and_any_twin(seed, n, wrong):
    model, weights, X = oracles.random_model(seed, n, 10, oracles.AER_GATES)
    noise = oracles.random_noise_model(seed)
    truth = oracles.qfim(model, weights, X, noise).diagonal()
    found = gb.qfim(
        model, weights, X, gb.Simulator(noise), "windows", gb.Simulator() if wrong else None
    )
    assert (found.lower <= truth + 1e-5).all() and (truth <= found.upper + 1e-5).all()


def test_on_a_pure_state_the_upper_end_is_the_variance_of_the_generator():
    model, weights, X = Trial.of("bricks", 8, 0).at
    circuit, expected, state = (
        model.circuit.assign_parameters(np.r_[weights, X[0]]),
        [],
        Statevector.from_int(0, 256),
    )
    for symbolic, item in zip(model.circuit.data, circuit.data):
        qubits = [circuit.find_bit(q).index for q in item.qubits]
        if symbolic.params and symbolic.params[0] in set(model.weights):
            expected.append(
                1 - state.expectation_value(Pauli(item.name[1].upper()), qubits).real ** 2
            )
        state = state.evolve(item.operation, qubits)
    found = gb.qfim(model, weights, X, gb.Simulator(), "windows")
    assert found.upper == pytest.approx(expected)
    assert 0.97 < found.trace / found.trace_upper <= 1 + 1e-9


def test_gates_shifted_together_give_what_each_gives_alone(small_windows):
    trial = Trial.of("staircase", 4, 0), Trial.of("bricks", 14, 0)
    for each in trial:
        exact = gb.qfim(*each.at, gb.exact_twin(each.device), "windows")
        found = gb.qfim(*each.at, each.device, "windows", total_shots=10**10)
        assert found.lower == pytest.approx(exact.lower, abs=0.01)
        assert found.upper == pytest.approx(exact.upper, abs=0.002)


def test_the_circuits_do_not_grow_with_the_length(small_windows):
    shots = [
        gb.qfim(
            bricks(n),
            np.ones(5 * n),
            np.ones(n),
            gb.Simulator(gb.Depolarizing(0.02), 2, 0),
            "windows",
        ).shots
        for n in (24, 60)
    ]
    assert shots[1] < 1.2 * shots[0]


def test_its_standard_errors():
    trial = Trial.of("bricks", 7, 0)
    found = [
        gb.qfim(*trial.at, gb.Simulator(trial.noise, 1, 0 + s), "windows", trial.twin, 10**5)
        for s in range(25)
    ]
    truth = trial.truth().value.diagonal()
    for end, errors in (
        ("lower", "lower_stderr"),
        ("upper", "upper_stderr"),
        ("trace", "trace_stderr"),
    ):
        values, stated = (np.array([getattr(f, name) for f in found]) for name in (end, errors))
        assert np.sum(values.var(axis=0, ddof=1)) ** 0.5 == pytest.approx(
            np.sum(np.mean(stated**2, axis=0)) ** 0.5, rel=0.35
        )
    assert np.mean([f.lower - 2 * f.lower_stderr > truth for f in found]) < 0.04
    assert 0.93 < np.mean([f.trace for f in found]) / truth.sum() < 1.01


def test_on_aer(small_windows):
    w, circuit = ParameterVector("w", 4), QuantumCircuit(4)
    for qubit in range(4):
        circuit.h(qubit) if qubit == 3 else None
        circuit.ry(w[qubit], qubit)
        circuit.cx(qubit - 1, qubit) if qubit else None
    at, noise = (
        (gb.Model(circuit, [], w), np.linspace(0.5, 2, 4), None),
        gb.Depolarizing(0.05, "gates"),
    )
    exact = gb.qfim(*at, gb.Simulator(noise), "windows")
    for primitive in ("sampler", "estimator"):
        found = gb.qfim(*at, gb.Aer(noise, 64, 0, primitive), "windows")
        assert (np.abs(found.lower - exact.lower) < 4 * found.lower_stderr + 0.01).all()
        assert (np.abs(found.upper - exact.upper) < 5 * found.upper_stderr + 0.02).all()


def test_it_has_no_spectrum():
    found = gb.qfim(gb.paper_model(1, 1), np.ones(6), [0.1], gb.Simulator(), "windows")
    for name in ("eigenvalues", "eigenvectors", "rank", "redundant"):
        with pytest.raises(gb.GenboundError, match="diagonal alone"):
            getattr(found, name)
    assert "at least" in str(found) and len(gb.plots.qfim_diagonal(found).containers) == 2
