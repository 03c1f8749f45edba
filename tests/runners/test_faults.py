"""Kinds of fault that other toolkits have shipped, each with a closed form, on every runner."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap, InstructionProperties
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

import qiskit_genbound as gb

SHOTS = 40_000
t, a, b, w2, w10 = map(Parameter, ["t", "a", "b", "w2", "w10"])


def runtime(noise, shots, seed, primitive="sampler"):
    backend = AerSimulator(noise_model=noise, basis_gates=["ry", "rz", "sx", "cx"])
    return gb.Runtime(backend, shots, primitive, seed=seed)


RUNNERS = {
    "exact": lambda noise, shots, seed: gb.Simulator(noise),
    "simulated shots": gb.Simulator,
    "aer sampler": gb.Aer,
    "aer estimator": lambda *settings: gb.Aer(*settings, primitive="estimator"),
    "runtime sampler": runtime,
    "runtime estimator": lambda *settings: runtime(*settings, primitive="estimator"),
}
every_runner = pytest.mark.parametrize("make", RUNNERS.values(), ids=RUNNERS)


def model(weights, observable, *gates):
    circuit = QuantumCircuit(len(observable))
    for name, *arguments in gates:
        getattr(circuit, name)(*arguments)
    return gb.Model(circuit, [], weights, observable)


def noise_model(depolarizing=0.0, flip=0.0):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(depolarizing, 1), "ry")
    noise.add_all_qubit_readout_error([[1 - flip, flip], [flip, 1 - flip]])
    return noise


ONE = model([t], "Z", ("ry", t, 0))
CASES = {
    "listed order": (
        model([w2, w10], "IZ", ("ry", w2, 0), ("ry", w10, 1)),
        [0.3, 1.1],
        None,
        [-np.sin(0.3), 0],
    ),
    "shared": (model([t], "Z", ("ry", t, 0), ("ry", t, 0)), [0.4], None, [-2 * np.sin(0.8)]),
    "expression": (
        model([a, b], "Z", ("ry", 2 * a * b + a, 0)),
        [0.4, 0.7],
        None,
        -np.sin(0.96) * np.array([2.4, 0.8]),
    ),
    "controlled": (model([t], "IX", ("h", 0), ("cry", t, 0, 1)), [0.9], None, [-np.sin(0.45) / 2]),
    "measured": (model([t], "X", ("ry", t, 0), ("measure_all",)), [0.7], None, [np.cos(0.7)]),
    "gate noise": (ONE, [0.7], noise_model(depolarizing=0.3), [-0.7 * np.sin(0.7)]),
    "readout": (ONE, [0.7], noise_model(flip=0.2), [-0.6 * np.sin(0.7)]),
}


def assert_agrees(found, expected):
    assert np.all(np.abs(found.value - expected) <= 4 * found.stderr + 1e-12)
    assert found.stderr.max() < 0.03


@every_runner
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_gradient(make, case):
    circuit, weights, noise, expected = case
    assert_agrees(gb.gradient(circuit, weights, None, make(noise, SHOTS, 1)), expected)


@every_runner
def test_noisy_qfim_is_not_the_pure_one(make):
    assert_agrees(gb.qfim(ONE, [0.7], None, make(noise_model(depolarizing=0.5), SHOTS, 2)), 0.25)


@every_runner
def test_readout_error_is_no_part_of_the_qfim(make):
    assert_agrees(gb.qfim(ONE, [0.7], None, make(noise_model(0.5, 0.1), SHOTS, 2)), 0.25)


@every_runner
def test_classical_fisher_where_the_output_is_negative(make):
    assert_agrees(gb.classical_fim(ONE, [2.5], None, make(None, SHOTS, 3)), 1)


@pytest.mark.parametrize("name", list(RUNNERS)[1:])
def test_shots_are_really_drawn(name):
    runner, spread = RUNNERS[name](None, 1024, 4), np.cos(0.7) / np.sqrt(2048)
    found = [gb.gradient(ONE, [0.7], None, runner) for _ in range(60)]
    assert np.std([g.value for g in found]) == pytest.approx(spread, rel=0.3)
    assert found[0].stderr[0, 0] == pytest.approx(spread, rel=0.1)
    assert found[0].shots == 2048


def far_apart(primitive, flip=0.0):
    backend = GenericBackendV2(5, coupling_map=CouplingMap.from_line(5), noise_info=False, seed=0)
    for qubit in range(5 if flip else 0):
        backend.target.update_instruction_properties(
            "measure", (qubit,), InstructionProperties(1e-6, flip)
        )
    return lambda width: gb.Runtime(backend, SHOTS, primitive, layout=[4, 0][:width], seed=5)


@pytest.mark.parametrize("primitive", ["sampler", "estimator"])
@pytest.mark.parametrize("name", [name for name in CASES if name != "gate noise"])
def test_gradient_on_a_routed_layout(name, primitive):
    circuit, weights, noise, expected = CASES[name]
    runner = far_apart(primitive, 0.2 if noise else 0)(circuit.n_qubits)
    assert_agrees(gb.gradient(circuit, weights, None, runner), expected)
    assert_agrees(gb.gradient(circuit, weights, None, gb.exact_twin(runner)), expected)
    compiled = runner.noise.compiled(circuit)
    assert name != "controlled" or compiled.wires != compiled.layout


def test_fisher_matrices_on_a_routed_layout():
    controlled = CASES["controlled"][0]
    runner = far_apart("sampler")(2)
    assert_agrees(gb.qfim(controlled, [0.9], None, runner), 0.5)
    assert_agrees(gb.qfim(controlled, [0.9], None, gb.exact_twin(runner)), 0.5)
    assert_agrees(gb.classical_fim(ONE, [2.5], None, far_apart("sampler")(1)), 1)
