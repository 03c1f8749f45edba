"""What is planned is what is billed, to the right instance, and no paid result is lost."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import requests
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_genbound as gb
from qiskit_genbound.hardware.ledger import Ledger, default_path
from tests import oracles
from tests.hardware.double import FREE, NAME, PAID, TOKEN, program_of

MODEL, WEIGHTS = gb.paper_model(2), np.linspace(0, 3, 12)
X = np.random.default_rng(0).uniform(0, 3, (1300, 2))
BLOCKS = {"enable_measure": True, "num_randomizations": 5, "shots_per_randomization": 300}
OPTIONS = {
    "plain": ("sampler", {}),
    "estimator": ("estimator", {}),
    "a long delay": ("sampler", {"execution": {"rep_delay": 500e-6}}),
    "a short delay": ("sampler", {"execution": {"rep_delay": 10e-6}}),
    "no reset": ("sampler", {"execution": {"init_qubits": False}}),
    "twirling": ("sampler", {"twirling": {"enable_gates": True, "enable_measure": True}}),
    "fixed blocks": ("sampler", {"twirling": BLOCKS}),
    "decoupling": ("sampler", {"dynamical_decoupling": {"enable": True, "sequence_type": "XY4"}}),
    "readout": ("estimator", {"resilience_level": 1}),
    "long calibration": (
        "estimator",
        {
            "resilience_level": 1,
            "resilience": {"measure_noise_learning": {"num_randomizations": 900}},
        },
    ),
    "zne": ("estimator", {"resilience_level": 2}),
    "steep zne": (
        "estimator",
        {
            "execution": {"rep_delay": 5e-6},
            "resilience": {"zne_mitigation": True, "zne": {"noise_factors": [1, 4.5, 9, 15]}},
        },
    ),
}


def on_device(cloud, shots=256, backend=None, **settings):
    return gb.Runtime(
        backend or cloud.backend(), shots, **{"seed": 0, "max_qpu_seconds": 10**5, **settings}
    )


def measure(runner, rows=2, shift=0):
    return gb.expectation(MODEL, WEIGHTS + shift, X[:rows], runner)


def submit(runner, rows=2, calls=1):
    return runner.submit(*(lambda k=k: measure(runner, rows, k) for k in range(calls)))


def spec_file(tmp_path, extra=""):
    (path := tmp_path / "s.toml").write_text(
        f'data = "iris"\nbackend = "{NAME}"\nshots = 64\n'
        f"qfim_rows = 0\nmax_qpu_seconds = 99\n{extra}"
    )
    return path


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("name", OPTIONS)
def test_the_plan_is_ibms_formula_on_the_posted_job(cloud, name, copies):
    primitive, options = OPTIONS[name]
    cost = submit(on_device(cloud, 30_001, primitive=primitive, options=options, copies=copies), 40)
    jobs = cloud.jobs().values()
    assert cost.shots == copies * sum(job["executions"] for job in jobs)
    assert cost.seconds == pytest.approx(sum(job["seconds"] for job in jobs), rel=0.1)
    assert {job["fate"] for job in jobs} == {"ok"}


def test_options_split_a_job_that_they_would_push_past_the_limit(cloud):
    submit(on_device(cloud, 4096, primitive="estimator", options={"resilience_level": 2}), 1220)
    sizes = [job["executions"] for job in cloud.jobs().values()]
    assert max(sizes) <= 5_000_000 and sum(sizes) > 3 * 1220 * 4096


@pytest.mark.parametrize("name", ["twirling", "fixed blocks", "readout", "zne", "decoupling"])
def test_a_paid_result_is_read_with_its_true_shots(cloud, name):
    primitive, options = OPTIONS[name]
    found = measure(on_device(cloud, 101, primitive=primitive, options=options))
    assert found.shots == sum(job["executions"] for job in cloud.jobs().values())
    assert np.all(np.abs(found.value - oracles.values(MODEL, WEIGHTS, X[:2])) < 4 * found.stderr)
    if name == "fixed blocks":
        assert found.stderr == pytest.approx(np.sqrt((1 - found.value**2) / 1499))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"options": {"execution": {"meas_type": "kerneled"}}}, "meas_type"),
        ({"options": {"experimental": {"x": 1}}}, "cannot be priced"),
        ({"primitive": "estimator", "options": {"resilience": {"pec_mitigation": True}}}, "PEC"),
        ({"shots": 10**5, "max_execution_time": 9}, "raise max_execution_time"),
    ],
    ids=range(4),
)
def test_refused_before_anything_is_sent(cloud, settings, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        measure(on_device(cloud, **settings))
    assert not cloud.jobs() and not Ledger(default_path()).entries()


def test_no_reset_stops_a_certificate(cloud, iris):
    with pytest.raises(gb.GenboundError, match="init_qubits=False"):
        gb.certify(gb.paper_model(4), *iris, on_device(cloud, options=OPTIONS["no reset"][1]))


def test_a_job_that_timed_out_gets_more_time(cloud):
    cloud.fates = ["slow", "slow"]
    with pytest.raises(gb.GenboundError, match=r"ran too long.*higher time limit"):
        measure(on_device(cloud, 20_000))
    measure(on_device(cloud, 20_000))
    first, second = cloud.jobs().values()
    assert (first["fate"], second["fate"], second["cost"]) == (
        "timed out",
        "slow",
        3 * first["cost"],
    )


@pytest.mark.parametrize(
    "limit", [{"max_execution_time": 50}, {"options": {"max_execution_time": 50}}]
)
def test_the_users_time_limit(cloud, limit):
    cloud.fates = ["timed out"]
    for cause in ("ran too long", "ran out of time at 50 s"):
        with pytest.raises(gb.GenboundError, match=cause):
            measure(on_device(cloud, **limit))
    measure(on_device(cloud, max_execution_time=500, max_qpu_seconds=150))
    measure(on_device(cloud, **limit))  # the limit is no part of the job's key
    assert [job["cost"] for job in cloud.jobs().values()] == [50, 100]


@pytest.mark.parametrize("how", ["object", "crn", "name", "object and name"])
def test_the_instance_that_was_asked_for_is_billed(cloud, how):
    cloud.instances = [FREE, PAID]
    settings = {
        "object": {"backend": cloud.backend(instance=PAID)},
        "crn": {"backend": NAME, "instance": PAID},
        "name": {"backend": NAME, "instance": "paid", "account": "work"},
        "object and name": {"instance": "paid"},
    }[how]
    cloud.fates = ["lost reply"]
    submit(on_device(cloud, **settings))
    cloud.accounts.clear()
    (entry,) = gb.job_status(None)
    assert (entry.state, entry.details["instance"], cloud.accounts) == (
        "done",
        PAID,
        [settings.get("account")],
    )
    assert cloud.charged(PAID) == cloud.charged() == entry.seconds > 0
    with pytest.raises(gb.GenboundError, match="on the instance other"):
        measure(on_device(cloud, backend=NAME, instance="other"), shift=1)


def test_a_retry_goes_to_the_instance_that_the_run_began_on(cloud, tmp_path):
    cloud.instances, cloud.fates = [FREE, PAID], ["failed"]
    gb.submit_jobs(spec := spec_file(tmp_path), instance="paid")
    gb.job_status(spec)
    gb.submit_jobs(spec)
    assert [job["instance"] for job in cloud.jobs().values()] == [PAID, PAID]
    assert gb.collect_jobs(spec).certificate.predictor.runner.device_settings()["instance"] == PAID


def test_a_saved_model_runs_as_it_was_certified_and_bills_the_same_instance(cloud, iris, tmp_path):
    def with_rx(part, data):
        own = [
            {**gate, "gate": "rx", "name": "rx"}
            for gate in data["gates"]
            if gate.get("gate") == "sx"
        ]
        if part == "configuration":
            data["basis_gates"].append("rx")
            data["supported_instructions"].append("rx")
            own = [
                {**g, "name": "rx", "parameters": ["t"]} for g in data["gates"] if g["name"] == "sx"
            ]
        data["gates"] += own

    cloud.instances, cloud.edit = [FREE, PAID], with_rx
    device = on_device(
        cloud, backend=cloud.backend(instance=PAID, use_fractional_gates=True), copies=2
    )
    found = gb.certify(gb.paper_model(4), *iris, device)
    assert (
        f"2-copy classifier on {NAME}" in found.sentence() and "simulated" not in found.sentence()
    )
    loaded = gb.load(gb.save(found, tmp_path / "m.json"), max_qpu_seconds=30)
    assert np.mean(loaded.predict(iris[0]) == iris[1]) > 0.9
    counting, predicting = (program_of(job)[0] for job in cloud.jobs().values())
    assert counting.shots == predicting.shots == 128 and not cloud.charged(FREE)
    assert counting.items[0].circuit.count_ops() == predicting.items[0].circuit.count_ops()
    assert "rx" in counting.items[0].circuit.count_ops()


def test_the_plan_shows_copies_waits_the_instance_and_the_quota(cloud, genbound, tmp_path):
    cloud.instances, cloud.quotas = [FREE, PAID], {PAID: 500}
    spec = spec_file(tmp_path, 'instance = "paid"\nearly_stop = true')
    spec.write_text(spec.read_text().replace("64", "1024"))
    alone, pooled = (
        json.loads(genbound("jobs", "plan", spec, "--json", *c)[1])
        for c in ((), ("--copies", "auto"))
    )
    assert (alone["instance"], alone["quota_left"], alone["waits"]) == (PAID, 500, 4)
    assert (alone["auto_copies"], alone["seconds_with_auto"]) == (
        pooled["copies"],
        pooled["seconds"],
    )
    assert pooled["seconds"] < pooled["seconds_without_copies"] == alone["seconds"]
    text = genbound("jobs", "plan", spec, "--copies", 2)[1]
    assert all(
        part in text for part in ("without them", "4 wait(s)", PAID, "500 QPU seconds are left")
    )
    assert not cloud.jobs()


def test_what_the_quota_cannot_hold_is_not_started(cloud):
    cloud.quotas = {FREE: 8}
    with pytest.raises(gb.GenboundError, match="has 8 left"):
        submit(on_device(cloud), calls=3)
    assert not cloud.jobs()


def test_posts_keep_to_the_rate_and_wait_out_another_programs(cloud, tmp_path, clock):
    submit(on_device(cloud), calls=11)
    assert len(cloud.jobs()) == 11 and not cloud.refused and 110 < sum(clock) < 125
    submit(on_device(cloud, ledger=tmp_path / "other"), calls=5)
    assert len(cloud.jobs()) == 16 and cloud.refused


@pytest.mark.parametrize(
    ("fate", "said"),
    [("over the limit", "409: over the limit"), ("failed", "9701; hardware fault")],
)
def test_ibms_reason_is_passed_on_without_the_token(cloud, fate, said):
    cloud.fates = [fate]
    with pytest.raises(gb.GenboundError, match=said) as caught:
        measure(on_device(cloud))
    (entry,) = gb.job_status(None)
    assert said in entry.note and entry.seconds == 0 and TOKEN not in entry.note + str(caught.value)
    measure(on_device(cloud))


def test_pending_usage_is_settled_before_it_blocks_the_budget(cloud):
    runner = on_device(cloud, max_qpu_seconds=12)
    for shift in range(4):
        cloud.pending = 1
        measure(runner, shift=shift)
    gb.job_status(None)
    assert runner.ledger.spent(runner.run) == cloud.charged() == 12


def test_a_twin_that_ran_counts_against_the_budget_and_can_stand_in(cloud):
    cloud.fates = ["ran twice"]
    submit(runner := on_device(cloud))
    cloud.set_fate(next(iter(cloud.jobs())), "failed")
    assert measure(on_device(cloud)).shots == 512 and len(cloud.jobs()) == 2
    assert runner.ledger.spent(runner.run) == cloud.charged() == 3


def test_the_client_does_not_repeat_a_post(cloud):
    """Over real HTTP on this machine, where the client's own retries apply."""

    class Gateway(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = cloud.send(
                requests.Request(self.command, f"http://double{self.path}", data=body).prepare()
            )
            self.send_response(reply.status_code)
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = answer

    backend, server = cloud.backend(), HTTPServer(("127.0.0.1", 0), Gateway)
    session = backend._api_client._session
    session.base_url = f"http://127.0.0.1:{server.server_port}"
    session._initialize_retry(5, 3, 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cloud.fates = ["late 502"]
    try:
        measure(on_device(cloud, backend=backend))
    finally:
        server.shutdown()
        server.server_close()
    assert (
        len(cloud.jobs()) == 1 and 502 in session.adapters["http://"].max_retries.status_forcelist
    )


def test_a_retired_devices_results_are_collected(cloud, tmp_path):
    gb.submit_jobs(spec := spec_file(tmp_path))
    cloud.retired = True
    assert gb.collect_jobs(spec).certificate.risk_bound < 0.2


def test_a_lost_job_blocks_nothing_and_is_not_sent_again_unasked(cloud):
    cloud.fates = ["ok", "ok", "queued"]
    submit(on_device(cloud), calls=3)
    cloud.set_fate(next(iter(cloud.jobs())), "gone")
    assert [entry.state for entry in gb.job_status(None)] == ["sent", "done", "sent"]
    with pytest.raises(gb.GenboundError, match="unknown to IBM"):
        measure(on_device(cloud))
    assert len(cloud.jobs()) == 3
    assert [entry.state for entry in gb.job_status(None, cancel=True)] == [
        "cancelled",
        "done",
        "cancelled",
    ]


def kill(cloud, qubits):
    def edit(part, data):
        for gate in data["gates"] if part == "properties" else ():
            if set(gate["qubits"]) == set(qubits):
                gate["parameters"][0]["value"] = 1

    cloud.edit = edit


def test_a_coupler_that_dies_under_a_pinned_layout(cloud):
    first = on_device(cloud)
    paid, layout = measure(first).value, first.noise.compiled(MODEL).layout
    kill(cloud, layout)
    assert np.array_equal(measure(on_device(cloud)).value, paid)
    with pytest.raises(gb.GenboundError, match=r"no longer works.*new run="):
        measure(on_device(cloud), shift=1)
    measure(on_device(cloud, run="later"), shift=1)
    assert set(Ledger(default_path()).entries()[-1].details["layout"]) != set(layout)
    assert len(cloud.jobs()) == 2


def test_a_run_that_was_only_planned_moves_off_a_dead_coupler(cloud, tmp_path):
    gb.plan_jobs(spec := spec_file(tmp_path))
    layout = gb.Simulator.from_backend(cloud.backend()).noise.compiled(gb.paper_model(4)).layout
    kill(cloud, layout)
    gb.submit_jobs(spec)
    assert set(gb.job_status(spec)[0].details["layout"]) != set(layout)
    assert gb.collect_jobs(spec).certificate.risk_bound < 0.2


@pytest.mark.parametrize("name", ["estimator", "zne", "decoupling"])
def test_no_other_qubit_is_driven(cloud, name):
    primitive, options = OPTIONS[name]
    submit(on_device(cloud, primitive=primitive, options=options, layout=[3, 4]))
    for item in program_of(next(iter(cloud.jobs().values())))[0].items:
        touched = {
            item.circuit.find_bit(q).index for gate in item.circuit.data for q in gate.qubits
        }
        assert touched <= {3, 4} and item.circuit.num_qubits == FakeManilaV2().num_qubits


def test_a_long_delay_outside_the_light_cone_is_neither_sent_nor_priced(cloud):
    circuit = QuantumCircuit(2)
    circuit.ry(w := Parameter("w"), 0)
    circuit.x(1)
    circuit.delay(400, 1, "us")
    runner = on_device(cloud, 10**5)
    cost = runner.submit(
        lambda: gb.expectation(gb.Model(circuit, [], [w], "IZ"), [1.0], None, runner)
    )
    assert cost.seconds == cloud.charged()
