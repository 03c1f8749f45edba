import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

import qiskit_genbound as gb
from qiskit_genbound.runners.basis import group_terms
from qiskit_genbound.runners.packing import pack
from qiskit_genbound.runners.protocol import Request
from tests import oracles


@pytest.mark.parametrize("primitive", ["sampler", "estimator"])
@pytest.mark.parametrize("seed", range(3))
def test_shots_scatter_around_aers_own_density_matrix(seed, primitive):
    model, weights, X = oracles.random_model(seed, gates=oracles.AER_GATES, channels=True)
    noise = oracles.random_noise_model(seed)
    found = gb.expectation(model, weights, X, gb.Aer(noise, 20_000, seed, primitive))
    assert np.all(np.abs(found.value - oracles.values(model, weights, X, noise)) < 4 * found.stderr)


@pytest.mark.parametrize(
    "make", [gb.Aer, lambda **kw: gb.Aer(primitive="estimator", **kw), gb.Simulator]
)
def test_commuting_terms_share_shots_and_their_covariance(make):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    model = gb.Model(circuit, observable=SparsePauliOp(["IZ", "ZI", "II"], [1, 1, 3]))
    found = gb.expectation(model, [], np.empty((3, 0)), make(shots=10_000, seed=0))
    assert found.shots == 30_000
    assert found.stderr == pytest.approx(0.02, rel=0.01)
    assert len(set(found.value)) == 3


def test_a_seed_repeats_the_sequence_but_not_the_call(iris):
    def twice(seed):
        runner = gb.Aer(gb.Depolarizing(0.1), 100, seed)
        return [
            gb.expectation(gb.paper_model(4), np.ones(12), iris[0][:9], runner).value.tolist()
            for _ in "ab"
        ]

    first = twice(1)
    assert first == twice(1) != twice(2)
    assert first[0] != first[1]


def test_wide_noisy_circuit_by_trajectories():
    x, circuit = Parameter("x"), QuantumCircuit(13)
    circuit.ry(x, 0)
    for qubit in range(12):
        circuit.cx(qubit, qubit + 1)
    circuit.id(range(13))
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(0.02), "id")
    model = gb.Model(circuit, [x], [], "Z" * 13)
    found = gb.expectation(model, [], [[2.0]], gb.Aer(noise, 2500, seed=0))
    assert (
        abs(found.value[0] - (np.cos(1) ** 2 + np.sin(1) ** 2 * (-0.96) ** 13))
        < 4 * found.stderr[0]
    )


def test_jobs_keep_their_limits_and_lose_no_shot():
    bases = group_terms([{((0, 1),): 1.0, ((0, 3),): 1.0}])
    requests = [Request(np.zeros((37, 1)), bases, 250), Request(np.zeros((5, 1)), bases, 7)]
    jobs = pack(requests, executions=1000, shots=100, rows=16)
    for job in jobs:
        assert len({piece.shots for piece in job}) == 1
        assert sum(piece.executions for piece in job) <= 1000
        assert sum(len(piece.angles) for piece in job) <= 16
    assert sum(piece.executions for job in jobs for piece in job) == 2 * (37 * 250 + 35)
