import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_genbound as gb
from qiskit_genbound.hardware import local
from tests.simulator.staircases import by_matrix_products, staircase


def pair_noise(rate):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(rate, 2), ["cx"])
    return noise


def test_a_wide_parity_with_uneven_readout():
    n, rng, noise = 30, np.random.default_rng(0), pair_noise(0.004)
    noise.add_all_qubit_readout_error(ReadoutError([[0.998, 0.002], [0.01, 0.99]]))
    model, runner = staircase(n, "Z" * n), gb.Simulator(noise)
    weights, x = rng.normal(size=4 * n) / 8, rng.normal(size=n) / 8

    def expected(w):
        return by_matrix_products(n, w, x, 0.004, [np.diag([0.996, -0.98])] * n)

    assert expected(weights) > 0.05
    found = gb.expectation(model, weights, x, runner).value[0]
    assert found == pytest.approx(expected(weights), abs=1e-11)
    shift = np.pi / 2 * np.eye(4 * n)[47]
    assert gb.gradient(model, weights, x, runner).value[0, 47] == pytest.approx(
        (expected(weights + shift) - expected(weights - shift)) / 2, abs=1e-11
    )
    sampled = gb.expectation(model, weights, x, gb.Simulator(noise, shots=10**6, seed=0))
    assert abs(sampled.value[0] - expected(weights)) < 4 * sampled.stderr[0] < 0.005


def test_a_wide_sum():
    n, rng, z = 24, np.random.default_rng(1), np.diag([1.0, -1])
    weights, x = rng.normal(size=4 * n), rng.normal(size=n)
    terms = ([z if q == k else np.eye(2) for q in range(n)] for k in range(n))
    expected = sum(by_matrix_products(n, weights, x, 0.02, term) for term in terms)
    model = staircase(n, "+".join(f"Z{q}" for q in range(n)))
    found = gb.expectation(model, weights, x, gb.Simulator(pair_noise(0.02))).value[0]
    assert found == pytest.approx(expected, abs=1e-11)


def test_a_refusal_gives_the_forecast():
    model = gb.reuploading_model(30, 30, 16)
    with pytest.raises(gb.LimitError, match=r"about \de\+\d\d multiply-adds and .* GiB for each"):
        gb.expectation(model, np.ones(model.n_weights), np.ones(30), gb.Simulator())


def test_a_wide_rehearsal_draws_from_the_twin_and_needs_no_trajectories(monkeypatch):
    monkeypatch.delattr(local, "_on_aer")
    rng, model = np.random.default_rng(0), staircase(30, "Z2")
    weights, X = rng.normal(size=120) / 4, rng.normal(size=(6, 30)) / 4
    device = gb.Runtime(FakeFez(), shots=20_000, seed=0)
    found = gb.expectation(model, weights, X, device)
    exact = gb.expectation(model, weights, X, gb.exact_twin(device)).value
    ideal = gb.expectation(model, weights, X, gb.Simulator()).value
    assert np.all(abs(found.value - exact) < 4 * found.stderr)
    assert np.any(abs(found.value - ideal) > 4 * found.stderr)


@pytest.mark.parametrize(
    ("numbered", "plain"),
    [("Z2", ["ZII"]), ("X0Y2", ["YIX"]), ("Z0 + Z1+Z0", ["IIZ", "IIZ", "IZI"])],
)
def test_numbered_observables(numbered, plain):
    found = gb.Model(QuantumCircuit(3), observable=numbered).observable
    assert found.equiv(SparsePauliOp(plain).simplify())


@pytest.mark.parametrize(("label", "cause"), [("Z3", "qubits 0 to 2"), ("Z1X1", "twice")])
def test_wrongly_numbered_observables(label, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        gb.Model(QuantumCircuit(3), observable=label)


def test_seeded_trajectories_do_not_depend_on_the_threads():
    model, X, found = staircase(12, "Z" * 12), np.linspace(0, 1, 36).reshape(3, 12), []
    for threads in (1, 3):
        with gb.limit_threads(threads):
            runner = gb.Aer(pair_noise(0.01), shots=64, seed=0)
            found.append(gb.expectation(model, np.full(48, 0.1), X, runner).value)
    assert np.array_equal(*found)
