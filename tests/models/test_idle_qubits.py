"""Delays, resets and a device's noise model, against closed forms and Aer."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_genbound as gb
from tests import oracles

w = Parameter("w")
MANILA = FakeManilaV2()


def waiting(*microseconds):
    circuit = QuantumCircuit(1)
    circuit.ry(w, 0)
    for time in microseconds:
        circuit.delay(time, 0, unit="us")
    return gb.Model(circuit, [], [w])


def value(model, runner):
    return gb.expectation(model, [3.0], None, runner).value.item()


@pytest.mark.parametrize(
    ("runner", "tolerance"),
    [
        (gb.Simulator.from_backend(MANILA, [2]), 1e-4),
        (gb.Simulator.from_backend(AerSimulator.from_backend(MANILA), [2]), 1e-4),
        (gb.Runtime(MANILA, 20_000, layout=[2], seed=0), 0.03),
        (gb.Runtime(MANILA, 20_000, "estimator", layout=[2], seed=0), 0.03),
    ],
    ids=["twin", "aer twin", "sampler", "estimator"],
)
def test_a_qubit_relaxes_during_its_delays(runner, tolerance):
    twin, ground = gb.Simulator(runner.noise), QuantumCircuit(1)
    ground.rz(w, 0)
    excited, relaxed = value(waiting(), twin), value(gb.Model(ground, [], [w]), twin)
    value(waiting(), runner)  # the circuit without delays must not be mistaken for the one with
    kept = np.exp(-100e-6 / MANILA.qubit_properties(2).t1)
    assert value(waiting(30, 70), runner) == pytest.approx(
        relaxed + (excited - relaxed) * kept, abs=tolerance
    )


def test_the_twin_of_a_waiting_circuit_is_the_backend():
    model = waiting(100)
    circuit = model.circuit.assign_parameters([3.0]).measure_all(inplace=False)
    job = MANILA.run(transpile(circuit, MANILA, initial_layout=[0]), shots=10**5, seed_simulator=0)
    expected = 2 * job.result().get_counts()["0"] / 10**5 - 1
    assert value(model, gb.Simulator.from_backend(MANILA, [0])) == pytest.approx(
        expected, abs=0.012
    )


def test_a_delay_is_paid_for():
    def seconds(model):
        device = gb.Runtime(MANILA, 100_000, seed=0)
        return device.plan(lambda: value(model, device)).seconds

    assert seconds(waiting(100)) - seconds(waiting()) == 10


def test_a_devices_noise_model_relaxes_as_on_aer():
    noise, model = NoiseModel.from_backend(MANILA, readout_error=False), waiting(40)
    expected = oracles.values(model, [3.0], [[]], noise).item()
    assert expected > -0.6 and value(model, gb.Simulator(noise)) == pytest.approx(expected)


def test_a_delay_of_unknown_length_is_refused_on_a_backend():
    circuit = QuantumCircuit(1)
    circuit.delay(w, 0)
    for runner in (
        gb.Simulator.from_backend(MANILA),
        gb.Simulator(NoiseModel.from_backend(MANILA)),
    ):
        with pytest.raises(gb.GenboundError, match="delay"):
            value(gb.Model(circuit, [], [w]), runner)


@pytest.mark.parametrize(("at", "shrink"), [("ends", 0.7**2), ("barriers", 0.7)])
@pytest.mark.parametrize("how", ["reset", "initialize"])
def test_a_reset_clears_placed_noise(at, shrink, how):
    circuit = QuantumCircuit(2)
    circuit.ry(w, 0)
    circuit.barrier()
    circuit.reset(1) if how == "reset" else circuit.initialize("0", 1)
    circuit.cx(1, 0)
    runner = gb.Simulator(gb.Depolarizing(0.3, at))
    assert value(gb.Model(circuit, [], [w]), runner) == pytest.approx(shrink * np.cos(3))


@pytest.mark.parametrize("relaxation", [True, False])
def test_a_devices_model_must_cover_the_entangling_gates(relaxation):
    noise = NoiseModel.from_backend(MANILA, thermal_relaxation=relaxation, readout_error=False)
    for gate, qubits in (("cz", (0, 1)), ("cx", (0, 2))):
        circuit = QuantumCircuit(3)
        circuit.ry(w, 0)
        getattr(circuit, gate)(*qubits)
        with pytest.raises(gb.GenboundError, match=rf"{gate} on.*Simulator\.from_backend"):
            value(gb.Model(circuit, [], [w]), gb.Simulator(noise))
    native = gb.Model(transpile(circuit, MANILA, seed_transpiler=0), [], [w])
    assert value(native, gb.Simulator(noise)) == pytest.approx(
        oracles.values(native, [3.0], [[]], noise).item()
    )


def test_a_users_own_model_may_leave_gates_ideal():
    circuit, noise = QuantumCircuit(3), NoiseModel()
    circuit.ry(w, 0)
    circuit.cx(0, 1)
    circuit.cx(0, 2)
    noise.add_quantum_error(depolarizing_error(0.25, 2), "cx", [0, 1])
    found = value(gb.Model(circuit, [], [w]), gb.Simulator(noise))
    assert found == pytest.approx(0.75 * np.cos(3))
