"""An in-memory stand-in for IBM's service, underneath the real Runtime client.

It has no account and opens no socket: its URL scheme is served by a `requests` adapter alone. The
replies are inferred from the client's source, and building the client uses its private names. It
keeps IBM's documented rules: the posting rate, time limits, quotas, instances and the bill.
"""

import hashlib
import json
import math
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import requests
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.api.client import RuntimeClient
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.converters import converters_2_0 as converters

NAME, TOKEN = "ibm_double", "not-a-real-token-5f1c"
FREE, PAID = (
    f"crn:v1:bluemix:public:quantum-computing:us-east:a/x:{n}::" for n in ("free", "paid")
)
MOST_EXECUTIONS, POSTS_A_MINUTE = 10_000_000, 5
_STATES = {
    "failed": {"status": "Failed", "reason": "hardware fault", "reason_code": 9701},
    "cancelled": {"status": "Cancelled"},
    "timed out": {"status": "Cancelled", "reason": "ran too long", "reason_code": 1305},
    "queued": {"status": "Queued"},
    "unknown": {"status": "Hibernating"},
}
_REFUSALS = {"bad gateway": 502, "too many": 429, "over the limit": 409}


class HttpError(Exception):
    pass


def program_of(job):
    return converters.quantum_program_from_2_0(schema.ParamsModel.model_validate(job["params"]))


class Cloud(requests.adapters.BaseAdapter):
    """Jobs are kept in a folder, so that they outlive a killed process and are shared by two.

    A job's `fate` is "ok", a key of `_STATES`, "empty" or "gone". Its shots depend only on its
    PUBs. `fates` are given to the next posts, and these are among them too: a key of `_REFUSALS`;
    "lost reply" and "late 502", after which the job exists; "posted twice", whose twin is still
    queued, and "ran twice"; and "slow", which takes three times what the formula says.

    Attributes:
        quotas: The QPU seconds of each instance that has a limit.
        pending: For how many requests each new job's usage will be pending.
        edit: Changes the device's configuration or properties.
    """

    def __init__(self, folder, device=FakeManilaV2):
        self.folder, self.device = Path(folder), device
        self.folder.mkdir(exist_ok=True)
        self.fates, self.on_request, self.error_scale = [], lambda: None, 1
        self.instances, self.quotas, self.posts_a_minute = [FREE], {}, POSTS_A_MINUTE
        self.pending, self.retired, self.edit = 0, False, lambda part, data: None
        self.instance, self.refused, self._target = FREE, [], None

    def close(self):
        pass

    def jobs(self):
        return {
            path.stem: json.loads(path.read_text()) for path in sorted(self.folder.glob("*.job"))
        }

    def set_fate(self, job_id, fate):
        self._write(job_id, self._within_its_limit({**self.jobs()[job_id], "fate": fate}))

    def charged(self, instance=None):
        return sum(self._bill(j) for j in self.jobs().values() if instance in (None, j["instance"]))

    def service(self):
        """With one instance it is the default, and with more there is none."""
        clients = {crn: self._client(crn) for crn in self.instances}
        default = self.instances[0] if len(clients) == 1 else None
        listed = [
            {"name": crn.split(":")[-3], "crn": crn, "plan": "p", "tags": [], "pricing_type": kind}
            for crn, kind in zip(self.instances, ("free", "paygo"))
        ]
        service = object.__new__(QiskitRuntimeService)
        vars(service).update(
            _active_api_client=clients[self.instances[0]],
            _api_clients=clients,
            _account=SimpleNamespace(instance=default, token=TOKEN),
            _channel="double",
            _default_instance=bool(default),
            _instance_auto=True,
            _all_instances=listed,
            _saved_instances=[],
            _backend_instance_groups=[],
            _backend_configs={},
            _backends_info_per_instance={},
            **dict.fromkeys(("_tags", "_region", "_plans_preference")),
        )
        return service

    def backend(self, **options):
        return self.service().backend(NAME, **options)

    def _client(self, crn):
        settings = SimpleNamespace(
            get_runtime_api_base_url=lambda: f"httpmem://{crn.split(':')[-3]}",
            get_auth_handler=lambda: None,
            connection_parameters=dict,
            instance=crn,
        )
        client = RuntimeClient(settings)
        client._session.adapters.clear()
        client._session.trust_env = False
        client._session.headers["Authorization"] = TOKEN
        client._session.mount("httpmem://", self)
        return client

    def send(self, request, **_):
        self.on_request()
        url, response = urlsplit(request.url), requests.Response()
        self.instance, response.status_code = PAID if url.netloc == "paid" else FREE, 200
        try:
            path = url.path.strip("/").split("/")
            reply = self._answer(request.method, path, parse_qs(url.query), request.body)
        except HttpError as error:
            response.status_code, reason = error.args
            reply = {"errors": [{"message": reason}]}
        self.on_request()
        response.request, response.url, response.encoding = request, request.url, "utf-8"
        response._content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        return response

    def _answer(self, method, path, query, body):
        match method, path:
            case _, ["backends"]:
                return {"devices": [] if self.retired else [{"name": NAME}]}
            case _, ["backends", *_] if self.retired:
                raise HttpError(404, "backend not found")
            case _, ["backends", _, "status"]:
                return {"state": True, "status": "active"}
            case _, ["backends", _, part]:
                return self._device(part)
            case _, ["instances", "usage"] if self.instance in self.quotas:
                limit, used = self.quotas[self.instance], self.charged(self.instance)
                return {"usage_limit_seconds": limit, "usage_consumed_seconds": used}
            case "POST", ["jobs"]:
                return self._create(json.loads(body))
            case "GET", ["jobs"]:
                found = [
                    self._info(k, job)
                    for k, job in self._visible().items()
                    if query["tags"][0] in job["tags"]
                ]
                start = int(query.get("offset", [0])[0])
                return {"jobs": found[start : start + int(query["limit"][0])], "count": len(found)}
            case _, ["jobs", job_id, *rest]:
                if (job := self._visible().get(job_id)) is None:
                    raise HttpError(404, "job not found")
                return self._about(job_id, job, *rest)
        return {}

    def _about(self, job_id, job, part=None):
        if part == "results":
            return self._result(job)
        if part == "metrics":
            if pending := job["pending"]:
                self._write(job_id, {**job, "pending": pending - 1})
            seconds = 0 if pending else self._bill(job)
            status = "pending" if pending else "completed"
            return {"usage": {"status": status, "qpu_charge_time_seconds": seconds}}
        if part == "cancel":
            if job["fate"] not in ("queued", "unknown"):
                raise HttpError(409, "the job has ended")
            self.set_fate(job_id, "cancelled")
        return self._info(job_id, job)

    def _visible(self):
        jobs = self.jobs().items()
        return {k: j for k, j in jobs if j["instance"] == self.instance and j["fate"] != "gone"}

    def _device(self, part):
        file = self.device.conf_filename if part == "configuration" else self.device.props_filename
        data = json.loads((Path(self.device.dirname) / file).read_text())
        for index, qubit in enumerate(data.get("qubits", [])):
            for entry in qubit:
                if entry["name"] == "readout_error" and index >= 2:
                    entry["value"] *= self.error_scale
        self.edit(part, data)
        return {**data, "backend_name": NAME}

    def _create(self, job):
        recent = [j for j in self.jobs().values() if time.time() - j["posted"] < 60 and j["first"]]
        if len(recent) >= self.posts_a_minute:
            self.refused.append(429)
            raise HttpError(429, "rate limited to 5 jobs per minute")
        if self.charged(self.instance) >= self.quotas.get(self.instance, math.inf):
            raise HttpError(409, "Usage exceeds instance limit")
        fate = self.fates.pop(0) if self.fates else "ok"
        if fate in _REFUSALS:
            raise HttpError(_REFUSALS[fate], f"{fate}; Authorization: {TOKEN}")
        angles = [
            item.get("circuit_arguments") for item in job["params"]["quantum_program"]["items"]
        ]
        executions, seconds = self.formula(job)
        job |= {
            "content": hashlib.sha256(json.dumps(angles).encode()).hexdigest(),
            "instance": self.instance,
            "posted": time.time(),
            "pending": self.pending,
            "executions": executions,
            "seconds": seconds * (3 if fate == "slow" else 1),
        }
        fates = {"posted twice": ["ok", "queued"], "ran twice": ["ok", "ok"]}.get(fate, [fate])
        ids = [f"job{time.time_ns()}{k}" for k in range(len(fates))]
        for job_id, own in zip(ids, fates):
            own = "failed" if executions > MOST_EXECUTIONS else own
            self._write(
                job_id, self._within_its_limit({**job, "fate": own, "first": job_id == ids[0]})
            )
        if fate == "lost reply":
            raise requests.ConnectionError(f"connection reset; Authorization: {TOKEN}")
        if fate == "late 502":
            raise HttpError(502, "bad gateway")
        return {"id": ids[0], "backend": NAME}

    def formula(self, job):
        """A job's executions, and IBM's 2 s plus the delay and the circuit's length for each."""
        self._target = self._target or self.device().target
        (program, options), executions, seconds = program_of(job), 0, 2.0
        delay = (
            options.execution.rep_delay or self._device("configuration")["default_rep_delay"] * 1e-6
        )
        for item in program.items:
            count = program.shots * math.prod(item.shape)
            executions, seconds = (
                executions + count,
                seconds + count * (delay + self._length(item.circuit)),
            )
        return executions, seconds

    def _length(self, circuit):
        clock = [0.0] * circuit.num_qubits
        for gate in circuit.data:
            qubits = tuple(circuit.find_bit(qubit).index for qubit in gate.qubits)
            if gate.name == "delay":
                seconds = gate.operation.duration * self._target.dt
            elif gate.name == "barrier":
                seconds = 0
            else:  # the device has no such gate there if this raises
                seconds = (
                    self._target["sx" if gate.name == "rx" else gate.name][qubits].duration or 0
                )
            end = max(clock[qubit] for qubit in qubits) + seconds
            for qubit in qubits:
                clock[qubit] = end
        return max(clock)

    @staticmethod
    def _within_its_limit(job):
        overran = job["fate"] not in _STATES and job["seconds"] > job.get("cost", 3 * 3600)
        return {**job, "fate": "timed out"} if overran else job

    @staticmethod
    def _bill(job):
        """A time-out is the user's fault, and is billed. IBM's own failures are not."""
        if job["fate"] == "timed out":
            return job["cost"]
        return 0 if job["fate"] in _STATES else math.ceil(job["seconds"])

    def _write(self, job_id, job):
        (self.folder / f"{job_id}.draft").write_text(json.dumps(job))
        (self.folder / f"{job_id}.draft").replace(self.folder / f"{job_id}.job")

    def _info(self, job_id, job):
        state = _STATES.get(job["fate"], {"status": "Completed"})
        facts = {
            "id": job_id,
            "backend": NAME,
            "program": {"id": job["program_id"]},
            "tags": job["tags"],
        }
        return {**facts, "state": state, "created": "2027-01-01T00:00:00Z"}

    def _result(self, job):
        if job["fate"] in ("empty", *_STATES):
            return ""
        program = program_of(job)[0]
        for item in program.items:
            if hasattr(item, "samplex"):
                item.samplex.finalize()
        options = SimulatorOptions(seed_simulator=int(job["content"][:7], 16))
        wide = program.items[0].circuit.num_qubits > 20
        simulator = AerSimulator(method="matrix_product_state" if wide else "automatic")
        items = run_quantum_program(simulator, program, options)
        return schema.QuantumProgramResultModel(
            data=[
                {
                    "results": {k: CompressedTensorModel.from_numpy(v) for k, v in item.items()},
                    "metadata": {},
                }
                for item in items
            ],
            metadata={"chunk_timing": []},
            passthrough_data=converters.passthrough_data_to_2_0(program.passthrough_data),
            semantic_role=program._semantic_role,
        ).model_dump_json()
