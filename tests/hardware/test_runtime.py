import json
import tomllib
import traceback
from pathlib import Path

import numpy as np
import pytest
from qiskit.circuit import Parameter
from qiskit.circuit.library import RZZGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2

import qiskit_genbound as gb
from qiskit_genbound.devices.compiled import NativeGate
from qiskit_genbound.devices.transpile import check_native
from qiskit_genbound.hardware.ledger import Ledger, default_path
from tests import oracles
from tests.hardware.double import NAME, TOKEN

MODEL, WEIGHTS, X = gb.paper_model(2), np.linspace(0, 3, 12), np.array([[0.1, 0.9], [1.2, -0.4]])
SPECS = Path(__file__).parents[2] / "hardware_jobs"


def measure(runner, rows=X):
    return gb.expectation(MODEL, WEIGHTS, rows, runner).value


def on_device(cloud, **settings):
    return gb.Runtime(
        cloud.backend(), **{"shots": 256, "seed": 0, "max_qpu_seconds": 60, **settings}
    )


def test_a_hundred_qubit_model(iris):
    model, runner = gb.reuploading_model(100, 4, 1), gb.Runtime(FakeFez(), 256, seed=0)
    weights = np.random.default_rng(0).normal(size=300)
    for function in (gb.expectation, gb.gradient):
        found, exact = (
            function(model, weights, iris[0][:2], r) for r in (runner, gb.exact_twin(runner))
        )
        assert np.all(np.abs(found.value - exact.value) <= 4.5 * found.stderr + 0.01)
    assert gb.certify(model, iris[0][:, ::-1], iris[1], runner).risk_bound < 0.2


def test_angle_ranges_and_couplings_are_checked():
    backend = GenericBackendV2(3, ["rz", "sx", "cz"], coupling_map=[[0, 1], [1, 2]], seed=0)
    backend.target.add_instruction(
        RZZGate(Parameter("t")), {(0, 1): None}, angle_bounds=[(0, np.pi / 2)]
    )
    check_native([NativeGate("rzz", [0, 1], [1.0])], backend)
    for gate in (
        NativeGate("rzz", [0, 1], [2.0]),
        NativeGate("rzz", [0, 1], [(0, 1, 0)]),
        NativeGate("cz", [0, 2], []),
    ):
        with pytest.raises(gb.GenboundError):
            check_native([gate], backend)
    compiled = gb.Simulator.from_backend(backend).noise.compiled(gb.pauli_model(["ZZ", "XY"]))
    assert {
        gate.name for gate in compiled.gates if any(isinstance(a, tuple) for a in gate.angles)
    } == {"rz"}


@pytest.mark.parametrize("primitive", ["sampler", "estimator"])
def test_the_real_client_gives_the_right_numbers(cloud, primitive):
    runner = on_device(cloud, primitive=primitive, layout=[4, 1], shots=4000)
    assert measure(runner) == pytest.approx(oracles.values(MODEL, WEIGHTS, X), abs=0.06)
    (entry,) = Ledger(default_path()).entries()
    assert (entry.state, entry.details["layout"], entry.details["primitive"]) == (
        "done",
        [4, 1],
        primitive,
    )
    assert (
        entry.details["calibrated_at"]
        and entry.details["options"]["twirling"]["enable_measure"] is False
    )
    assert not next(iter(cloud.jobs().values())).get("session_id")


@pytest.mark.parametrize("budget", [None, 1])
def test_nothing_is_sent_without_enough_budget(cloud, budget):
    with pytest.raises(gb.GenboundError, match=r"nothing was sent.*max_qpu_seconds"):
        measure(on_device(cloud, max_qpu_seconds=budget))
    assert not cloud.jobs()


def test_a_training_run_over_budget_never_starts(cloud):
    with pytest.raises(gb.GenboundError, match="nothing was sent"):
        gb.train(MODEL, X, [0, 1], on_device(cloud), steps=50)
    assert not cloud.jobs()
    assert len(gb.train(MODEL, X, [0, 1], on_device(cloud), steps=2).history) == 2


def test_the_budget_holds_across_retries(cloud):
    cloud.fates = ["timed out"] * 9
    for cause in ("ran too long", "ran too long", "nothing was sent.*higher limit"):
        with pytest.raises(gb.GenboundError, match=cause):
            measure(on_device(cloud, max_qpu_seconds=20))
    assert [job["cost"] for job in cloud.jobs().values()] == [6, 14] and cloud.charged() == 20


def test_a_rerun_resumes_and_anything_else_is_fresh(cloud):
    first = on_device(cloud)
    values = [measure(first), measure(first)]
    assert len(cloud.jobs()) == 2
    cloud.error_scale = 3  # a new calibration must not move the run
    again = on_device(cloud, max_qpu_seconds=None)
    assert np.array_equal([measure(again), measure(again)], values)
    assert len(cloud.jobs()) == 2
    measure(on_device(cloud), X + 1e-3)
    measure(on_device(cloud, seed=1))
    measure(on_device(cloud, shots=255))
    gb.expectation(gb.paper_model(2, entangler="ring"), WEIGHTS, X, on_device(cloud))
    assert len(cloud.jobs()) == 6


def test_simulators_that_share_a_name_share_no_counts(tmp_path):
    def run(flip):
        noise = NoiseModel()
        noise.add_all_qubit_readout_error([[1 - flip, flip], [flip, 1 - flip]])
        return measure(gb.Runtime(AerSimulator(noise_model=noise), seed=0, ledger=tmp_path / "l"))

    assert run(1.0) == pytest.approx(-run(0.0), abs=0.08)
    assert np.array_equal(run(0.0), run(0.0)) and len(Ledger(tmp_path / "l").entries()) == 2


def test_a_script_without_a_seed_resumes_across_calibrations(cloud, iris):
    def run():
        return gb.certify(gb.paper_model(4), *iris, on_device(cloud, seed=None))

    first = run()
    cloud.error_scale = 9
    assert (run().risk_bound, len(cloud.jobs())) == (first.risk_bound, 1)
    assert "no noise model is trusted" in first.assumptions[-1]


def test_a_saved_device_model_needs_a_budget_to_predict(cloud, iris, tmp_path):
    gb.save(gb.certify(gb.paper_model(4), *iris, on_device(cloud)), tmp_path / "m.json")
    with pytest.raises(gb.GenboundError, match="needs a budget"):
        gb.load(tmp_path / "m.json").predict(iris[0])
    assert (
        np.mean(gb.load(tmp_path / "m.json", max_qpu_seconds=30).predict(iris[0]) == iris[1]) > 0.9
    )


def test_mitigation_voids_a_certificate(iris):
    runner = gb.Runtime(FakeManilaV2(), primitive="estimator", options={"resilience_level": 1})
    with pytest.raises(gb.GenboundError, match="mitigation"):
        gb.certify(gb.paper_model(4), *iris, runner)


def test_the_token_reaches_no_file_or_message(cloud):
    def fail():
        if cloud.jobs():
            raise ConnectionError(TOKEN)

    cloud.fates, cloud.on_request = ["lost reply"], fail
    with pytest.raises(gb.GenboundError) as caught:
        measure(on_device(cloud))
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
    assert TOKEN.encode() not in default_path().read_bytes()


def test_jobs_from_plan_to_report(cloud, genbound, tmp_path, monkeypatch):
    spec = tmp_path / "spec.toml"
    spec.write_text(
        f'data = "iris"\nbackend = "{NAME}"\nshots = 64\nqfim_rows = 1\nmax_qpu_seconds = 99\n'
    )
    planned = json.loads(genbound("jobs", "plan", spec, "--json")[1])
    assert planned["shots"] > 64 * (65 + 16 + 225) and not cloud.jobs()
    assert genbound("jobs", "submit", spec, "--max-qpu-seconds", planned["seconds"] - 1)[0] == 2
    assert not cloud.jobs()

    cloud.fates = ["ok", "queued", "queued"]
    assert genbound("jobs", "submit", spec)[0] == 0
    assert len(cloud.jobs()) == planned["jobs"] == 4
    assert genbound("jobs", "status")[1].count("queued") == 2
    assert genbound("jobs", "collect", spec)[0] == 3
    assert genbound("jobs", "cancel", spec)[1].count("cancelled") == 2
    assert genbound("jobs", "submit", spec)[0] == 0
    report = json.loads(genbound("jobs", "collect", spec, "--json")[1])
    assert len(cloud.jobs()) == 6 and report["simulated_qfim"]["rank"] >= report["qfim"]["rank"] > 0

    spec.unlink()
    monkeypatch.setattr(cloud, "service", None)
    offline = json.loads(genbound("jobs", "collect", "--json")[1])
    assert (offline["certificate"], offline["qfim"]) == (report["certificate"], report["qfim"])


def test_an_early_vote_takes_one_round_for_each_submit(cloud, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text(
        f'data = "iris"\nbackend = "{NAME}"\nshots = 256\nqfim_rows = 0\nearly_stop = '
        "true\nmax_qpu_seconds = 99"
    )
    assert gb.plan_jobs(spec).shots == 65 * 256
    while gb.submit_jobs(spec).jobs:
        gb.job_status(spec)
    assert gb.collect_jobs(spec).certificate.shots < 75 * 128
    assert 1 < len(cloud.jobs()) <= 3


@pytest.mark.parametrize("spec", sorted(SPECS.glob("*.toml")), ids=lambda path: path.stem)
def test_the_ready_specs_fit_their_budgets(spec):
    budget = tomllib.loads(spec.read_text())["max_qpu_seconds"]
    assert 0 < gb.plan_jobs(spec).seconds <= budget <= 300
