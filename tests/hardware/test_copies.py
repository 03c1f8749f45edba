"""Copies of a circuit across a chip, and the rehearsal that stands in for a device."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import InstructionProperties, PassManager
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime import fake_provider

import qiskit_genbound as gb
from qiskit_genbound.devices.compiled import native_circuit
from qiskit_genbound.models.paulis import support
from qiskit_genbound.models.program import slot_of
from tests import oracles
from tests.hardware.double import program_of

MODEL, WEIGHTS = gb.paper_model(2, layers=1), np.linspace(0.3, 3, 6)
X = np.random.default_rng(0).uniform(0, 3, (16, 2))
fake = cache(lambda name: getattr(fake_provider, f"Fake{name}")())


def by_aer(backend, patch, model, weights, row, qubit):
    """Z of one qubit, from Qiskit's scheduler and Aer's own device model."""
    wire, angles = patch.wires[qubit], model.angles(weights, row[None])[0]
    circuit = native_circuit(patch.gates_for(((qubit, 3),)), range(backend.num_qubits))
    circuit.assign_parameters({p: angles[slot_of(p)] for p in circuit.parameters}, inplace=True)
    target = backend.target
    circuit = PassManager([ALAPScheduleAnalysis(target=target), PadDelay(target=target)]).run(
        circuit
    )
    circuit.save_expectation_value(SparsePauliOp("Z"), [wire])
    simulator = AerSimulator(
        method="density_matrix",
        noise_model=NoiseModel.from_backend(backend),
        enable_truncation=False,
    )
    before_readout = simulator.run(circuit).result().data()["expectation_value"]
    calibration = backend.properties().qubit_property(wire)
    up, down = (calibration[name][0] for name in ("prob_meas1_prep0", "prob_meas0_prep1"))
    return (1 - up - down) * before_readout + down - up


@pytest.mark.parametrize("qubit", [0, 1])
def test_the_twin_is_aers_simulation_of_the_scheduled_circuit(qubit):
    backend, (base, weights, rows) = fake("ManilaV2"), oracles.random_model(1, depth=8)
    model = gb.Model(base.circuit, base.inputs, base.weights, ["IIZ", "IZI"][qubit])
    twin = gb.Simulator.from_backend(backend, layout=[0, 4, 2])
    expected = by_aer(backend, twin.noise.compiled(model), model, weights, rows[0], qubit)
    assert gb.expectation(model, weights, rows[:1], twin).value[0] == pytest.approx(
        expected, abs=1e-7
    )


def test_the_rehearsal_suffers_the_same_idle_time():
    circuit, w = QuantumCircuit(3), ParameterVector("w", 1)
    circuit.ry(w[0], 0)
    circuit.x([1, 2])
    for _ in range(4):
        circuit.cz(0, 1)
        circuit.delay(8, 1, "us")
    circuit.cz(0, 1)
    model, device = gb.Model(circuit, [], w, "IIX"), gb.Runtime(fake("ManilaV2"), 50_000, seed=0)
    found, twin = (
        gb.expectation(model, [np.pi / 2], None, r) for r in (device, gb.exact_twin(device))
    )
    assert abs(twin.value[0]) < 0.7 and found.value == pytest.approx(
        twin.value, abs=4 * found.stderr[0]
    )


def test_the_twin_of_a_pool_is_the_mean_of_its_patches():
    backend, twin = fake("ManilaV2"), gb.Simulator.from_backend(fake("ManilaV2"), copies=2)
    patches = twin.noise.compiled(MODEL).patches
    expected = np.mean(
        [by_aer(backend, patch, MODEL, WEIGHTS, X[0], *support(MODEL.outputs)) for patch in patches]
    )
    assert gb.expectation(MODEL, WEIGHTS, X[:1], twin).value[0] == pytest.approx(expected, abs=1e-7)
    alone = [gb.Simulator.from_backend(backend, patch.layout) for patch in patches]
    slopes = np.mean([gb.gradient(MODEL, WEIGHTS, X, each).value for each in alone], axis=0)
    assert gb.gradient(MODEL, WEIGHTS, X, twin).value == pytest.approx(slopes)
    assert gb.lipschitz(MODEL, twin).value == max(gb.lipschitz(MODEL, each).value for each in alone)
    with pytest.raises(gb.GenboundError, match="copies=1"):
        gb.certify(MODEL, X, np.arange(16) % 2, twin, "trace-norm")


@pytest.mark.parametrize(
    ("name", "qubits", "saving"), [("Fez", 2, 15), ("Fez", 4, 10), ("Sherbrooke", 3, 8)]
)
def test_patches_are_apart_and_alive_and_save_time(name, qubits, saving):
    backend, model = fake(name), gb.reuploading_model(qubits, 2, 2)
    device = gb.Runtime(backend, copies="auto", seed=0)
    cost = device.plan(lambda: gb.gradient(model, np.ones(model.n_weights), X, device))
    assert cost.seconds * saving <= cost.seconds_without_copies
    patches = device.noise.compiled(model).patches
    used = [{q for gate in patch.gates for q in gate.qubits} for patch in patches]
    for first, second in combinations(used, 2):
        assert min(backend.coupling_map.distance(a, b) for a in first for b in second) > 1
    for gate in device.noise.compiled(model).all_gates:
        assert (backend.target[gate.name][tuple(gate.qubits)].error or 0) < 0.5


def test_auto_leaves_out_a_patch_that_costs_more_than_it_brings():
    backend = fake_provider.FakeManilaV2()

    def patches(copies, **settings):
        twin = gb.Simulator.from_backend(backend, copies=copies, **settings)
        return [set(patch.layout) for patch in twin.noise.compiled(MODEL).patches]

    assert patches("auto", layout=[1, 0]) == [{0, 1}, {3, 4}]
    backend.target.update_instruction_properties("measure", (1,), InstructionProperties(5e-6, 0.3))
    assert patches("auto") == [{3, 4}] and len(patches(2)) == 2
    for copies, cause in ((3, "room for 2 copies"), (0, "at least 1"), ("all", '"auto"')):
        with pytest.raises(gb.GenboundError, match=cause):
            patches(copies)


def test_no_dead_coupler_is_routed_through():
    backend, model = fake("Fez"), gb.reuploading_model(100, 2, 1)
    dead = next(list(pair) for pair, known in backend.target["cz"].items() if known.error == 1)
    for circuit, layout in ((model, None), (MODEL, dead)):
        try:
            gates = gb.Simulator.from_backend(backend, layout).noise.compiled(circuit).gates
        except gb.GenboundError as error:
            assert layout and "working" in str(error)
        else:
            assert max(backend.target[g.name][tuple(g.qubits)].error or 0 for g in gates) < 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"primitive": "estimator"},
        {"options": {"dynamical_decoupling": {"enable": True}}},
        {"options": {"twirling": {"enable_gates": True, "enable_measure": True}}},
    ],
    ids=["sampler", "estimator", "decoupling", "twirling"],
)
def test_a_rehearsal_of_copies_agrees_with_its_twin(settings):
    model = gb.Model(
        MODEL.circuit, MODEL.inputs, MODEL.weights, SparsePauliOp(["ZI", "XY"], [1, 0.5])
    )
    device = gb.Runtime(fake("Sherbrooke"), 6001, seed=0, copies=3, **settings)
    found, exact = (
        gb.expectation(model, WEIGHTS, X[:2], r) for r in (device, gb.exact_twin(device))
    )
    assert np.all(np.abs(found.value - exact.value) < 4 * found.stderr + 0.01)
    assert found.stderr.max() < 0.015 and (settings.get("options") or found.shots == 4 * 6003)


@pytest.mark.parametrize("entangled", [True, False])
def test_zne_is_rehearsed_and_its_error_bars_are_honest(entangled):
    model = MODEL if entangled else gb.reuploading_model(1, 2, 1)
    weights = WEIGHTS[: model.n_weights]
    options = {"resilience_level": 2, "resilience": {"zne": {"extrapolator": "linear"}}}
    device = gb.Runtime(fake("Sherbrooke"), 256, "estimator", seed=0, options=options)
    found = gb.expectation(model, weights, np.tile(X[:1], (40, 1)), device)
    assert 0.6 < found.value.std(ddof=1) / found.stderr.mean() < 1.3


def test_the_qfim_is_corrected_patch_by_patch():
    """One patch misreads so often that the other's correction, or their mean, would be far off."""
    backend = fake_provider.FakeManilaV2()
    backend.target.update_instruction_properties("measure", (0,), InstructionProperties(5e-6, 0.25))
    device = gb.Runtime(backend, 64_000, seed=0, copies=2)
    exact = gb.qfim(MODEL, WEIGHTS, X[:1], gb.exact_twin(device))
    for runner in (device, gb.Simulator(device.noise, 64_000, seed=0)):
        found = gb.qfim(MODEL, WEIGHTS, X[:1], runner)
        assert abs(found.trace - exact.trace) < 4 * found.trace_stderr < 0.1 * exact.trace
        assert found.rank <= exact.rank


def test_readout_that_runtime_corrects_is_not_corrected_twice():
    model, backend = gb.reuploading_model(1, 1, 1), fake_provider.FakeManilaV2()
    device = gb.Runtime(backend, 32_000, "estimator", [2], 0, options={"resilience_level": 1})
    found, exact = (
        gb.qfim(model, WEIGHTS[:3], X[:1, :1], r) for r in (device, gb.exact_twin(device))
    )
    assert found.trace == pytest.approx(exact.trace, rel=0.1)


@pytest.mark.parametrize("primitive", ["sampler", "estimator"])
def test_the_real_client_runs_a_whole_chip_of_copies(cloud, primitive):
    cloud.device = fake_provider.FakeKolkataV2
    model = gb.Model(MODEL.circuit, MODEL.inputs, MODEL.weights, ["ZI", "IZ", "XZ"])
    device = gb.Runtime(cloud.backend(), 2000, primitive, seed=0, max_qpu_seconds=60, copies=6)
    found = gb.expectation(model, WEIGHTS, X[:2], device)
    for k, label in enumerate(model.observable):
        one = gb.Model(MODEL.circuit, MODEL.inputs, MODEL.weights, label)
        assert np.all(
            np.abs(found.value[:, k] - oracles.values(one, WEIGHTS, X[:2])) < 4 * found.stderr[:, k]
        )
    (job,) = cloud.jobs().values()
    assert (program_of(job)[0].shots, found.shots) == (334, 6 * job["executions"])


def test_a_pooled_model_is_saved_as_a_pool(tmp_path):
    found = gb.analyze("iris", backend="fake_manila", copies=2, shots=15, qfim_rows=1).certificate
    loaded = gb.load(gb.save(found, tmp_path / "m.json"))
    assert loaded.sentence() == found.sentence() and "2-copy" in loaded.sentence()
    # Each copy takes 8 shots, so a mean is a whole number of eighths.
    assert not (8 * loaded.predictor.outputs(gb.load_dataset("iris").X) % 1).any()


def test_the_open_plan_spec_takes_twenty_seconds():
    cost = gb.plan_jobs(Path(__file__).parents[2] / "hardware_jobs" / "iris-open-plan.toml")
    assert cost.seconds <= 20 < 200 < cost.seconds_without_copies
