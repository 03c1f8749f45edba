import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

import qiskit_genbound as gb
from qiskit_genbound.simulator.dense import DenseStates
from qiskit_genbound.simulator.states import to_matrices
from tests import oracles

PAPER, WEIGHTS = gb.paper_model(4), np.random.default_rng(1).uniform(-3, 3, 12)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_exact_qfim(seed, n, channels):
    model, weights, X = oracles.random_model(seed, n, 12, channels=channels)
    found = gb.qfim(model, weights, X, gb.Simulator())
    assert found.value == pytest.approx(oracles.qfim(model, weights, X), abs=1e-5)
    lower = gb.qfim(model, weights, X, gb.Simulator(), "hilbert-schmidt")
    assert np.linalg.eigvalsh(found.value - lower.value).min() > -1e-9
    measured = gb.classical_fim(model, weights, X, gb.Simulator(), "bits")
    assert np.linalg.eigvalsh(found.value - measured.value).min() > -1e-7


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_dense_states(seed, n):
    model, weights, X = oracles.random_model(seed, n, 12, channels=True)
    states, slopes = DenseStates(model.ideal).tangents(model.angles, weights, X[:2])
    expected = oracles.differences(lambda w: oracles.density(model, w, X[1]).data, weights)
    assert to_matrices(states[1]) == pytest.approx(oracles.density(model, weights, X[1]).data)
    assert to_matrices(slopes[1]) == pytest.approx(np.moveaxis(expected, -1, 0), abs=1e-7)
    assert DenseStates(model.ideal).at_angles(model.angles(weights, X[:2])) == pytest.approx(states)


def test_hilbert_schmidt_and_classical_definitions():
    model, weights, X = oracles.random_model(5, 3, channels=True)
    rho = oracles.density(model, weights, X[0]).data
    slopes = oracles.differences(lambda w: oracles.density(model, w, X[0]).data, weights)
    expected = 2 * np.einsum("abi,baj->ij", slopes, slopes).real
    assert gb.qfim(model, weights, X[0], gb.Simulator(), "hilbert-schmidt").value == pytest.approx(
        expected, abs=1e-7
    )
    expected = np.einsum("aai,aaj,a->ij", slopes, slopes, 1 / np.diag(rho)).real
    assert gb.classical_fim(model, weights, X[0], gb.Simulator(), "bits").value == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize(
    ("p", "rows", "rank"), [(0, 1, 6), (0.1, 1, 8), (0.1, 100, 10), (1, 100, 0)]
)
def test_the_papers_circuit_is_singular(iris, p, rows, rank):
    found = gb.qfim(PAPER, WEIGHTS, iris[0][:rows], gb.Simulator(gb.Depolarizing(p)))
    assert (found.rank, found.log_m()) == (rank, -np.inf)


@pytest.mark.parametrize("p", [0.05, 0.1, 0.5])
def test_qfim_from_shots_is_calibrated(iris, p):
    X, noise = iris[0][::13], gb.Depolarizing(p)
    truth, runner = (
        gb.qfim(PAPER, WEIGHTS, X, gb.Simulator(noise)),
        gb.Simulator(noise, 8192, seed=0),
    )
    trials = [gb.qfim(PAPER, WEIGHTS, X, runner) for _ in range(100)]
    assert max(abs(found.trace / truth.trace - 1) for found in trials) < 0.03
    assert sum(found.rank > truth.rank for found in trials) <= 1
    assert np.median([found.rank for found in trials]) >= 9
    assert 0.93 < np.mean([np.abs(f.value - truth.value) < 2 * f.stderr for f in trials]) < 0.97
    assert np.mean([abs(f.trace - truth.trace) < 2 * f.trace_stderr for f in trials]) > 0.87


@pytest.mark.parametrize(
    ("gates", "rank"), [("z", 0), ("y", 1), ("yy", 1), ("zz", 0), ("zyy", 1), ("zyz", 2)]
)
def test_rank_on_small_models(gates, rank):
    w, circuit = ParameterVector("w", len(gates)), QuantumCircuit(1)
    for axis, angle in zip(gates, w):
        getattr(circuit, f"r{axis}")(angle, 0)
    model, runner = gb.Model(circuit, [], w), gb.Simulator(gb.Depolarizing(0.1), 8192, seed=0)
    ranks = np.array([gb.qfim(model, [0.7] * len(w), None, runner).rank for _ in range(400)])
    assert np.mean(ranks > rank) <= 0.01
    assert ranks.min() == rank


def test_wide_circuits_get_the_lower_bound():
    model, X, noise = gb.reuploading_model(4, 4, 1), np.ones((2, 4)), gb.Depolarizing(0.05)
    with pytest.raises(gb.GenboundError, match='method="hilbert-schmidt"'):
        gb.qfim(model, WEIGHTS, X, gb.Aer(noise))
    truth = gb.qfim(model, WEIGHTS, X, gb.Simulator(noise), "hilbert-schmidt")
    trials = [
        gb.qfim(model, WEIGHTS, X, gb.Simulator(noise, 1024, s), "hilbert-schmidt")
        for s in range(40)
    ]
    assert np.mean([found.trace for found in trials]) == pytest.approx(truth.trace, rel=0.05)
    assert np.mean([abs(f.trace - truth.trace) < 2 * f.trace_stderr for f in trials]) > 0.8
    assert max(found.rank for found in trials) <= truth.rank


def test_spectral_summaries():
    found = gb.Fisher.exact(np.diag([1.0, 4, 0]), "sld", 1)
    assert (found.rank, found.dimension_above(2), found.participation_ratio) == (2, 1, 25 / 17)
    assert found.log_m(2) == pytest.approx(np.log(2))
    assert found.cramer_rao(10).tolist() == [0.1, 0.025, np.inf]


@given(st.integers(0, 10**6))
def test_the_proved_lipschitz_constant_is_above_every_gradient(seed):
    model, _, X = oracles.random_model(seed, 2, 8, channels=True)
    proved = gb.lipschitz(model, gb.Simulator(), input_range=(-2, 2), weight_range=(-3, 3))
    sampled = gb.sampled_lipschitz(model, X, gb.Simulator(), radius=3, seed=0)
    assert sampled.value <= proved.value + 1e-12
    assert (proved.status, sampled.status) == ("proved", "estimate")


def test_lemma_one_is_tight_for_one_rotation_under_noise():
    model, runner = gb.pauli_model(["Y"]), gb.Simulator(gb.Depolarizing(0.2, "gates"))
    assert gb.lipschitz(model, gb.Simulator()).value == pytest.approx(2)
    assert (
        gb.sampled_lipschitz(model, [0.0], runner, samples=200, seed=0).value
        <= gb.lipschitz(model, runner).value
        < 2
    )


def test_local_region_keeps_its_fraction(iris):
    runner, X = gb.Simulator(gb.Depolarizing(0.1)), iris[0][:4]
    loose, strict = (
        gb.local_region(PAPER, WEIGHTS, X, runner, fraction=f, seed=0) for f in (0.5, 0.95)
    )
    assert 0 < strict.radius < loose.radius
    assert strict.log_m(strict.rank) >= gb.qfim(PAPER, WEIGHTS, X, runner).log_m(
        strict.rank
    ) + np.log(0.95)
