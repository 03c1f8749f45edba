"""An in-memory stand-in for IBM's service, underneath the real Runtime client.

It has no account and opens no socket: its URL scheme is served by a `requests` adapter alone. The
replies are inferred from the client's source, and building the client uses its private names.
"""

import hashlib
import json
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
_STATES = {
    "failed": {"status": "Failed", "reason": "hardware fault"},
    "cancelled": {"status": "Cancelled"},
    "timed out": {"status": "Cancelled", "reason": "ran too long", "reason_code": 1305},
    "queued": {"status": "Queued"},
    "unknown": {"status": "Hibernating"},
}


class Cloud(requests.adapters.BaseAdapter):
    """Jobs are kept in a folder, so that they outlive a killed process and are shared by two.

    A job's `fate` is "ok", a key of `_STATES`, or "empty". Its shots depend only on its PUBs.
    `fates` are given to the next jobs posted, and "lost reply" and "posted twice" are among them.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.fates, self.on_request, self.error_scale = [], lambda: None, 1

    def close(self):
        pass

    def jobs(self):
        return {
            path.stem: json.loads(path.read_text()) for path in sorted(self.folder.glob("*.job"))
        }

    def set_fate(self, job_id, fate):
        self._write(job_id, {**self.jobs()[job_id], "fate": fate})

    def backend(self):
        settings = SimpleNamespace(
            get_runtime_api_base_url=lambda: "httpmem://double",
            get_auth_handler=lambda: None,
            connection_parameters=dict,
            instance="instance",
        )
        client = RuntimeClient(settings)
        client._session.adapters.clear()
        client._session.trust_env = False
        client._session.headers["Authorization"] = TOKEN
        client._session.mount("httpmem://", self)
        service = object.__new__(QiskitRuntimeService)
        vars(service).update(
            _active_api_client=client,
            _api_clients={"instance": client},
            _account=SimpleNamespace(instance="instance", token=TOKEN),
            _channel="double",
            _default_instance=True,
            _instance_auto=True,
            _saved_instances=[],
            _backend_instance_groups=[],
            _backend_configs={},
            _backends_info_per_instance={},
        )
        return service.backend(NAME)

    def send(self, request, **_):
        self.on_request()
        url = urlsplit(request.url)
        reply = self._answer(
            request.method, url.path.strip("/").split("/"), parse_qs(url.query), request.body
        )
        self.on_request()
        response = requests.Response()
        response.request, response.url, response.encoding = request, request.url, "utf-8"
        response.status_code = 200
        response._content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        return response

    def _answer(self, method, path, query, body):
        match method, path:
            case _, ["backends"]:
                return {"devices": [{"name": NAME}]}
            case _, ["backends", _, "status"]:
                return {"state": True, "status": "active"}
            case _, ["backends", _, part]:
                return self._device(part)
            case "POST", ["jobs"]:
                return self._create(json.loads(body))
            case "GET", ["jobs"]:
                found = [
                    self._info(k, job)
                    for k, job in self.jobs().items()
                    if query["tags"][0] in job["tags"]
                ]
                start = int(query.get("offset", [0])[0])
                return {"jobs": found[start : start + int(query["limit"][0])], "count": len(found)}
            case _, ["jobs", job_id]:
                return self._info(job_id, self.jobs()[job_id])
            case _, ["jobs", job_id, "results"]:
                return self._result(self.jobs()[job_id])
            case _, ["jobs", job_id, "cancel"]:
                self.set_fate(job_id, "cancelled")
            case _, ["jobs", _, "metrics"]:
                return {"usage": {"status": "completed", "qpu_charge_time_seconds": 2}}
        return {}

    def _device(self, part):
        file = (
            FakeManilaV2.conf_filename if part == "configuration" else FakeManilaV2.props_filename
        )
        data = json.loads((Path(FakeManilaV2.dirname) / file).read_text())
        for index, qubit in enumerate(data.get("qubits", [])):
            for entry in qubit:
                if entry["name"] == "readout_error" and index >= 2:
                    entry["value"] *= self.error_scale
        return {**data, "backend_name": NAME}

    def _create(self, job):
        fate = self.fates.pop(0) if self.fates else "ok"
        angles = [
            item.get("circuit_arguments") for item in job["params"]["quantum_program"]["items"]
        ]
        content = hashlib.sha256(json.dumps(angles).encode())
        for _ in range(2 if fate == "posted twice" else 1):
            job_id = f"job{time.time_ns()}"
            self._write(job_id, {**job, "fate": fate, "content": content.hexdigest()})
        if fate == "lost reply":
            raise requests.ConnectionError(f"connection reset; Authorization: {TOKEN}")
        return {"id": job_id, "backend": NAME}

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
        if job["fate"] == "empty":
            return ""
        program, _ = converters.quantum_program_from_2_0(
            schema.ParamsModel.model_validate(job["params"])
        )
        for item in program.items:
            if hasattr(item, "samplex"):
                item.samplex.finalize()
        options = SimulatorOptions(seed_simulator=int(job["content"][:7], 16))
        items = run_quantum_program(AerSimulator(), program, options)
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
