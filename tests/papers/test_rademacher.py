import itertools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

import qiskit_genbound as gb
from qiskit_genbound.papers.landscape import Landscapes
from qiskit_genbound.papers.pauli_experiments import complexity_trials
from tests import oracles

x, w = Parameter("x"), Parameter("w")


@pytest.mark.parametrize("method", ["ascent", "random"])
@pytest.mark.parametrize("reupload", [False, True])
def test_the_bracket_holds_the_exact_complexity(method, reupload):
    circuit, angles = QuantumCircuit(1), np.linspace(0, 5, 8)
    for angle in (w, x) if reupload else (x, w):
        circuit.ry(angle, 0)
    signs = np.array(list(itertools.product([-1, 1], repeat=8)))
    exact = 0.81 * np.abs(signs @ np.exp(1j * angles)).mean() / 8
    runner = gb.Simulator(gb.Depolarizing(0.1))
    found = gb.rademacher(
        gb.Model(circuit, [x], [w]),
        angles,
        runner,
        0,
        method=method,
        **({"samples": 500} if method == "random" else {}),
    )
    assert abs(found.lower - exact) < 4 * found.lower_stderr + 1e-3
    assert exact <= found.upper <= (1 if reupload else 1.05 * exact)


def test_the_papers_circuit_is_bracketed_tightly(iris):
    found = gb.rademacher(gb.paper_model(4), iris[0], gb.Simulator(gb.Depolarizing(0.1)), seed=0)
    assert found.lower <= found.upper <= 1.5 * found.lower


def test_a_channel_is_not_counted_twice():
    """Noise on an untrained qubit shrinks the state, so it must not shrink the observable too."""
    circuit = QuantumCircuit(2)
    circuit.ry(x, 1)
    circuit.ry(w, 0)
    model, runner = gb.Model(circuit, [x], [w], "ZZ"), gb.Simulator(gb.Depolarizing(0.5))
    signs = np.array(list(itertools.product([-1, 1], repeat=8)))
    exact = 0.5**4 * np.abs(signs.mean(axis=1)).mean()
    assert min(gb.rademacher(model, np.zeros(8), runner, 0).bounds.values()) >= exact


def test_summing_the_signed_states_first_changes_nothing():
    model, rng = gb.pauli_model(["XYZ", "ZIX", "YYI", "IXY"]), np.random.default_rng(0)
    X, signs, weights = rng.normal(size=(5, 1)), rng.choice([-1.0, 1.0], 5), rng.normal(size=(1, 4))
    maker = Landscapes(model, gb.Simulator())

    def expected(point):
        return signs @ oracles.values(model, point, X) / 5

    for landscape in (maker.of_sum(signs @ maker.states(X) / 5, X[0]), maker.of_rows(X, signs)):
        values, slopes = landscape(weights, True)
        assert values[0] == pytest.approx(expected(weights[0]))
        assert slopes[0] == pytest.approx(oracles.differences(expected, weights[0]), abs=1e-8)


def test_the_pauli_papers_inputs_cap_its_complexity():
    model, X = gb.pauli_model(["XYZIX", "ZIXYY", "YYIZX"]), np.linspace(0, 6, 200)
    assert gb.rademacher(model, X, gb.Simulator(), 0, trials=10).upper <= np.sqrt(6 / 200)


def test_ascent_beats_algorithm_one_in_many_dimensions():
    trials = complexity_trials(16, 200, 500, "full", True, 8, 0)
    assert all(trial["ascent"] >= trial["random_search"] - 1e-6 for trial in trials)
