"""The witness: below the QFIM whatever its twin, unbiased, and honest about its errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import pauli_basis

import qiskit_genbound as gb
from benchmarks.drifted import Trial, error
from benchmarks.qfim_methods import wrong_twins
from qiskit_genbound.geometry.witness.bases import Frame, balanced_axes
from qiskit_genbound.geometry.witness.operators import Tangents
from tests import oracles


def true_qfim(trial):
    return gb.Fisher.exact(oracles.qfim(*trial.at, trial.noise), "sld", 1)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0, 0.02, 0.4]))
def test_it_is_below_the_qfim_for_any_twin_and_meets_it_for_the_right_one(seed, n, p):
    model, weights, X = oracles.random_model(seed, n, 10, oracles.AER_GATES)
    noise = oracles.random_noise_model(seed)
    truth, twin = oracles.qfim(model, weights, X, noise), gb.Simulator(gb.Depolarizing(p))
    loose, tight = (
        gb.qfim(model, weights, X, gb.Simulator(noise), "witness", t) for t in (twin, None)
    )
    assert np.linalg.eigvalsh(truth - loose.value).min() > -1e-5
    assert tight.value == pytest.approx(truth, abs=0.01 * np.abs(truth).max() + 1e-6)


def test_the_formula_by_matrices():
    model, weights, X = oracles.random_model(3, 2, 10, channels=True)
    rho = oracles.density(model, weights, X[0]).data
    slopes = oracles.differences(lambda w: oracles.density(model, w, X[0]).data, weights)
    paulis, operators = (
        pauli_basis(2).to_matrix(array=True),
        np.random.default_rng(0).normal(size=(4, 16)),
    )
    L = np.tensordot(operators, paulis, 1)
    first = np.einsum("abi,jba->ij", slopes, L).real
    expected = first + first.T - np.einsum("ab,ibc,jca->ij", rho, L, L).real
    state, rates = np.einsum("ab,pba->p", rho, paulis), np.einsum("abi,pba->ip", slopes, paulis)
    assert Tangents(state.real, rates.real).witness(operators) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("n", "digits"), [(2, 2), (4, 3), (5, 3)])
def test_scores_are_unbiased_in_any_state_whichever_they_were_weighed_for(n, digits):
    frame, rng = Frame(balanced_axes([tuple(range(n))], n, digits)), np.random.default_rng(n)
    operators = rng.normal(size=(3, 4**n)) * np.isfinite(frame.costs)
    guess, state = np.c_[np.ones(2), rng.normal(size=(2, 4**n - 1)) / 4**n]
    (scores,) = frame.scores_in(guess[None], operators)
    assert np.tensordot(scores, frame.chances(state)) == pytest.approx(operators @ state)


@pytest.mark.parametrize(
    ("family", "n", "runs"),
    [("ring", 2, 120), pytest.param("staircase", 5, 60, marks=pytest.mark.slow)],
)
def test_its_mean_and_its_standard_errors(family, n, runs):
    trial = Trial.of(family, n, 1)
    found = [
        gb.qfim(*trial.at, gb.Simulator(trial.noise, 1, s), "witness", trial.twin, 10**6)
        for s in range(runs)
    ]
    values, truth = np.array([f.value for f in found]), true_qfim(trial)
    assert 0.97 < np.trace(values.mean(axis=0)) / truth.trace < 1.003
    assert (
        0.92 < np.mean([np.abs(f.value - values.mean(axis=0)) < 2 * f.stderr for f in found]) < 0.98
    )
    assert np.std([f.trace for f in found]) == pytest.approx(
        np.mean([f.trace_stderr for f in found]), rel=0.3
    )
    assert max(f.shots for f in found) <= 10**6 < 1.02 * found[0].shots


@pytest.mark.parametrize("name", ["noiseless", "far too noisy", "other errors and readout"])
def test_a_wrong_twin_does_not_lift_it_over_the_truth(name):
    trial = Trial.of("bricks", 2, 0)
    twin, truth = wrong_twins(trial.at[0])[name], true_qfim(trial)
    found = [gb.qfim(*trial.at, trial.device, "witness", twin, 10**5) for _ in range(100)]
    assert sum(f.trace - 2 * f.trace_stderr > truth.trace for f in found) <= 5
    assert max(f.rank for f in found) <= truth.rank


@pytest.mark.parametrize(("n", "most"), [(4, 0.06), (6, 0.11)])
def test_its_error(n, most):
    trial = Trial.of("bricks", n, 0)
    assert (
        error(
            gb.qfim(*trial.at, trial.device, "witness", trial.twin, 1_500_000).value,
            true_qfim(trial),
        )
        < most
    )


def test_a_state_far_from_pure_gets_more_bases():
    model, weights, X = Trial.of("ring", 5, 0).at
    noise = gb.Depolarizing(0.25)
    found = gb.qfim(model, weights, X, gb.Simulator(noise, seed=0), "witness", total_shots=10**9)
    assert found.trace / gb.qfim(model, weights, X, gb.Simulator(noise)).trace > 0.98


def test_shots_follow_a_gates_slope(monkeypatch):
    w, circuit = ParameterVector("w", 4), QuantumCircuit(1)
    for k, slope in enumerate((1, 1, 1, 6)):
        (circuit.rx if k % 2 else circuit.ry)(slope * w[k], 0)
    runner, asked = gb.Simulator(gb.Depolarizing(0.1), 64, 0), []
    measure = runner.measure
    monkeypatch.setattr(
        runner, "measure", lambda m, requests: asked.extend(requests) or measure(m, requests)
    )
    gb.qfim(gb.Model(circuit, [], w), np.ones(4), None, runner, "witness")
    assert (asked[1].angles != asked[0].angles[0]).sum(axis=0).tolist() == [2, 2, 2, 12]


def test_a_rank_that_is_not_resolved_and_the_shots_that_would_do_it():
    model, rng = gb.reuploading_model(2, 4, 3), np.random.default_rng(2)
    at = model, rng.uniform(-3, 3, 18), rng.uniform(-1, 1, (3, 4))
    for method in ("witness", "sld"):
        runner = gb.Simulator(gb.Depolarizing(0.05), seed=0)
        few = gb.qfim(*at, runner, method, total_shots=20_000)
        assert few.rank < few.twin.rank == 18 and not few.redundant
        assert "not resolved at these shots" in str(few)
        ranks = [
            gb.qfim(*at, runner, method, total_shots=few.shots_to_resolve // k).rank
            for k in (1, 1, 1, 30)
        ]
        assert ranks[:3] == [18] * 3 and ranks[3] < 18


def test_the_rank_is_not_lifted_by_a_twin_that_has_more_directions():
    w, circuit = ParameterVector("w", 3), QuantumCircuit(1)
    circuit.ry(w[0], 0), circuit.ry(w[1], 0), circuit.rz(w[2], 0)
    twin, device = gb.Simulator(gb.Depolarizing(0.2, "gates")), gb.Simulator(None, 256, 0)
    model = gb.Model(circuit, [], w)
    assert {gb.qfim(model, [0.5] * 3, None, device, "witness", twin).rank for _ in range(100)} == {
        2
    }


@pytest.mark.parametrize("method", ["sld", "hilbert-schmidt", "witness", "fitted", "windows"])
@pytest.mark.parametrize("copies", [1, 2])
def test_total_shots_is_a_budget(method, copies):
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    at = (
        gb.paper_model(2, 1),
        np.ones(6),
        np.eye(2),
        gb.Simulator.from_backend(FakeManilaV2(), seed=0, copies=copies),
    )
    assert 0.85 * 54_321 < gb.qfim(*at, method, total_shots=54_321).shots <= 54_321
    with pytest.raises(
        gb.GenboundError, match="total_shots is 50, and these circuits need at least"
    ):
        gb.qfim(*at, method, total_shots=50)


@pytest.mark.parametrize("method", ["witness", "fitted", "windows"])
def test_a_weight_that_turns_no_gate(method):
    w, circuit = ParameterVector("w", 1), QuantumCircuit(2)
    circuit.h(0)
    circuit.global_phase = w[0]
    for runner in (gb.Simulator(), gb.Simulator(None, 100, 0)):
        assert gb.qfim(gb.Model(circuit, [], w), [1], None, runner, method).trace == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sld", "twin": gb.Simulator()}, "twin has no meaning"),
        ({"method": "witness", "twin": gb.Depolarizing(0.1)}, "twin must be a Simulator"),
        ({"method": "witness", "shots": 10, "total_shots": 10**6}, "together with total_shots"),
        ({"method": "witness", "bases": 9}, "bases has no meaning"),
        ({"method": "windows", "total_shots": 0.5}, "whole number"),
        ({"method": "witnes"}, "did you mean witness"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(gb.GenboundError, match=message):
        gb.qfim(gb.paper_model(1, 1), np.ones(6), [0.1], gb.Simulator(None, 10), **options)


@pytest.mark.parametrize(
    ("n", "method", "named"),
    [
        (4, "sld", "witness"),
        (10, "witness", "windows"),
        (10, "fitted", "windows"),
        (11, "hilbert-schmidt", "windows"),
        (40, "sld", "windows"),
    ],
)
def test_past_its_width_a_method_names_the_one_that_applies(n, method, named, monkeypatch):
    runner = gb.Simulator(gb.Depolarizing(0.1), 100)
    monkeypatch.setattr(runner, "measure", None)
    with pytest.raises(gb.LimitError, match=f'method="{named}"'):
        gb.qfim(gb.reuploading_model(n, 1, 1), np.ones(3 * n), [0.1], runner, method)
