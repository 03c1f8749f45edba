import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Kraus, SparsePauliOp, random_quantum_channel

import qiskit_genbound as gb
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.paulis import measuring
from qiskit_genbound.simulator.choice import pauli_engine
from qiskit_genbound.simulator.contraction.plan import plan_contraction
from qiskit_genbound.simulator.contraction.search import MOST_WORK, cheapest_trees
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.pure_plan import plan_pure
from tests import oracles

seeds = st.integers(0, 10**6)


def contracting(ops, observables):
    cone = [ops[index] for index in light_cone(ops, observables)]
    return Engine(plan_contraction(cheapest_trees(cone, observables, MOST_WORK), len(observables)))


@given(seeds, st.integers(1, 5), st.booleans())
def test_random_circuits_and_channels(seed, n, channels):
    model, weights, X = oracles.random_model(seed, n, 24, channels=channels)
    engine = contracting(model.ideal.ops, model.outputs)
    values, jacobian = engine.evaluate(model.angles, weights, X, derivatives=True)
    assert values[:, 0] == pytest.approx(oracles.values(model, weights, X), abs=1e-11)
    assert np.array_equal(values, engine.evaluate(model.angles, weights, X)[0])
    paulis = pauli_engine(model.ideal.ops, model.outputs, 10**7)
    assert jacobian == pytest.approx(paulis.evaluate(model.angles, weights, X, True)[1], abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_noise_models_against_aers_density_matrix(seed):
    noise = oracles.random_noise_model(seed)
    model, weights, X = oracles.random_model(seed, 4, gates=oracles.AER_GATES)
    engine = contracting(*measuring(gb.Simulator(noise).noise.program(model), model.outputs))
    found = engine.evaluate(model.angles, weights, X)[0][:, 0]
    assert found == pytest.approx(oracles.values(model, weights, X, noise), abs=1e-9)


def on_a_graph(seed, n, noisy):
    """Two layers on a sparse random graph, with local, zero, constant and global observables."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(n)
    x, w = ParameterVector("x", n), ParameterVector("w", 2 * n)
    for layer in range(2):
        for q in range(n):
            circuit.rx(x[q], q)
            circuit.ry(w[n * layer + q], q)
        for _ in range(n // 2):
            getattr(circuit, rng.choice(["cx", "cz", "ecr"]))(*rng.permutation(n)[:2].tolist())
        if noisy:
            channel = Kraus(random_quantum_channel(2 ** (2 + layer), rank=2, seed=rng))
            circuit.append(channel.to_instruction(), rng.permutation(n)[: 2 + layer].tolist())
    local = [(rng.choice(list("XYZ")), [q], rng.normal()) for q in range(n)]
    observables = [
        SparsePauliOp.from_sparse_list([*local, ("", [], 0.3)], n),
        SparsePauliOp("Z" * n, 0),
        "I" * n,
        "Z1",
        "".join(rng.choice(list("XYZ"), n)),
    ]
    return gb.Model(circuit, x, w, observables), rng.normal(size=2 * n), rng.normal(size=(11, n))


@given(seeds, st.integers(3, 6))
def test_graphs_with_wide_channels_and_several_outputs(seed, n):
    model, weights, X = on_a_graph(seed, n, noisy=True)
    engine = contracting(model.ideal.ops, model.outputs)
    values, jacobian = engine.evaluate(model.angles, weights, X, derivatives=True)

    def expected(w):
        state = oracles.density(model, w, X[-1])
        return np.array([state.expectation_value(each).real for each in model.observable])

    assert values[-1] == pytest.approx(expected(weights), abs=1e-11)
    shift = np.pi / 2 * np.eye(2 * n)[seed % (2 * n)]
    slope = (expected(weights + shift) - expected(weights - shift)) / 2
    assert jacobian[-1, :, seed % (2 * n)] == pytest.approx(slope, abs=1e-11)


@pytest.mark.parametrize("lanes", [4, 8])
def test_the_lanes_of_either_kind_of_processor(lanes, monkeypatch):
    monkeypatch.setattr("qiskit_genbound.simulator.engine.CONTRACTION_LANES", (0,) * lanes)
    model, weights, X = oracles.random_model(3, 4, 24, channels=True)
    X = np.random.default_rng(0).normal(size=(11, X.shape[1]))  # full tiles, and part of one
    engine = contracting(model.ideal.ops, model.outputs)
    values, jacobian = engine.evaluate(model.angles, weights, X, derivatives=True)
    assert np.ptp(values) > 0.01
    assert values[:, 0] == pytest.approx(oracles.values(model, weights, X), abs=1e-11)
    step = 1e-5 * np.random.default_rng(1).normal(size=len(weights))
    rise = oracles.values(model, weights + step, X) - oracles.values(model, weights - step, X)
    assert jacobian[:, 0] @ step == pytest.approx(rise / 2, rel=1e-5, abs=1e-13)


@given(seeds, st.integers(3, 11))
def test_all_three_engines_agree_on_gradients_and_their_weighted_sums(seed, n):
    model, weights, X = on_a_graph(seed, n, noisy=False)
    ops = model.ideal.ops
    for sums in (model.outputs, model.outputs[:-1]):  # without the global one, they go in groups
        pure = Engine(plan_pure(ops, range(n), sums))
        values, jacobian = pure.evaluate(model.angles, weights, X, True)
        pulls = np.random.default_rng(seed).normal(size=values.shape)
        for engine in (pure, pauli_engine(ops, sums, 10**7), contracting(ops, sums)):
            found = engine.evaluate(model.angles, weights, X, True)
            assert np.allclose(found[0], values, 0, 1e-11)
            assert np.allclose(found[1], jacobian, 0, 1e-11)
            summed = engine.evaluate(model.angles, weights, X, True, pulls)[1][:, 0]
            assert np.allclose(summed, np.einsum("rk,rkd->rd", pulls, jacobian), 0, 1e-11)
