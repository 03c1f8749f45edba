import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qiskit_genbound.simulator.choice import pauli_engine
from qiskit_genbound.simulator.contraction.plan import plan_contraction
from qiskit_genbound.simulator.contraction.search import MOST_WORK, cheapest_trees
from qiskit_genbound.simulator.engine import Engine
from tests import oracles

seeds = st.integers(0, 10**6)


def contracting(ops, observables):
    return Engine(plan_contraction(cheapest_trees(ops, observables, MOST_WORK), len(observables)))


@given(seeds, st.integers(1, 5), st.booleans())
def test_random_circuits_and_channels(seed, n, channels):
    model, weights, X = oracles.random_model(seed, n, 24, channels=channels)
    engine = contracting(model.ideal.ops, model.outputs)
    values, jacobian = engine.evaluate(model.angles, weights, X, derivatives=True)
    assert values[:, 0] == pytest.approx(oracles.values(model, weights, X), abs=1e-11)
    assert np.array_equal(values, engine.evaluate(model.angles, weights, X)[0])
    paulis = pauli_engine(model.ideal.ops, model.outputs, 10**7)
    assert jacobian == pytest.approx(paulis.evaluate(model.angles, weights, X, True)[1], abs=1e-9)
