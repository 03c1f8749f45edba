"""What the uniform bounds rest on, checked on random circuits with random channels."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Kraus, SparsePauliOp
from qiskit_aer.noise import amplitude_damping_error, depolarizing_error

import qiskit_genbound as gb
from qiskit_genbound.certificates.gaps import weight_box
from tests import oracles

seeds = st.integers(0, 10**6)


@given(seeds, st.sampled_from([1, 8, 512]))
def test_no_output_strays_from_its_cells_centre(seed, cells):
    model, weights, X = oracles.random_model(seed, 2, 6, channels=True)
    box = weight_box(model, model.ideal, (-2, 2), None)
    weights = weights + 20 * box.wraps
    centre = box.cell_centre(box.locate(weights), cells)
    moved = oracles.values(model, weights, X) - oracles.values(model, centre, X)
    assert np.abs(moved).max() <= box.reach / cells + 1e-12


@settings(max_examples=40)
@given(seeds)
def test_no_proved_complexity_is_below_a_search(seed):
    rng, x, w = np.random.default_rng(seed), ParameterVector("x", 2), ParameterVector("w", 3)
    circuit = QuantumCircuit(2)
    for angle in [*x, *w]:
        getattr(circuit, rng.choice(["rx", "ry"]))(angle, rng.integers(2))
        if rng.random() < 0.3:
            circuit.cx(*rng.permutation(2))
        if rng.random() < 0.5:
            error = (
                depolarizing_error(0.5, 1) if rng.random() < 0.7 else amplitude_damping_error(0.5)
            )
            circuit.append(Kraus(error), [rng.integers(2)])
    observable = SparsePauliOp([rng.choice(["ZZ", "IZ", "XZ"]), "II"], [1, rng.normal()])
    model, X = gb.Model(circuit, x, w, observable), rng.normal(size=(4, 2))
    # The exact mean over all 16 sign vectors, each maximised over sampled weights.
    runner, signs = gb.Simulator(), 1 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)
    outputs = [
        gb.expectation(model, point, X, runner).value for point in rng.uniform(0, 7, (300, 3))
    ]
    searched = (outputs @ signs.T).max(axis=0).mean() / 4
    assert searched <= gb.rademacher(model, X, runner, 0, trials=2, steps=1).upper + 1e-12
