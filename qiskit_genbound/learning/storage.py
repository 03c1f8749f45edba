"""Saves a certified model as versioned JSON, with no pickle. The format is in docs/formats.md."""

import hashlib
import json
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.data.reading import Reading
from qiskit_genbound.data.writing import to_json, write_file
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.device import Device
from qiskit_genbound.errors import GenboundError, damaged
from qiskit_genbound.learning.certificate import Certificate
from qiskit_genbound.learning.old_models import from_version_1
from qiskit_genbound.learning.predictor import Predictor
from qiskit_genbound.learning.scaler_records import scaler_from_record, scaler_to_record
from qiskit_genbound.learning.stored_checks import check_same, check_usable
from qiskit_genbound.learning.task import Classification, Regression
from qiskit_genbound.models.gate_noise import GateNoise
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Depolarizing, Noise, Noiseless
from qiskit_genbound.models.records import model_from_record, model_to_record
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.streams import Stream, generator

FORMAT, FORMAT_VERSION = "genbound-model", 2


def save(certified: Any, path: str | Path, overwrite: bool = False) -> Path:
    """Write a `Certificate`, or a fitted estimator's, with its predictor and its noise.

    It is read back first, and refused unless it gives the original's outputs.
    """
    return write_file(path, to_text(getattr(certified, "certificate_", certified)), overwrite)


def to_text(certificate: Certificate) -> str:
    """What `save` writes."""
    if not isinstance(certificate, Certificate):
        raise GenboundError("only a Certificate or a fitted estimator can be saved")
    predictor = certificate.predictor
    runner, model = predictor.runner, predictor.model
    parts = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "certificate": certificate.to_dict(),
        "model": model_to_record(model, lowered=isinstance(runner.noise, Device)),
        "task": vars(predictor.task),
        "noise": _noise_to_record(runner.noise, model),
        "shots": runner.shots,
        "device": runner.device_settings(),
        "reading": predictor.reading and vars(predictor.reading),
        "preprocessor": scaler_to_record(predictor.preprocessor),
        "predictor": {
            name: getattr(predictor, name)
            for name in ("centres", "shares", "spread", "early_stop", "columns")
        },
    }
    try:
        record = json.loads(to_json(parts))
    except TypeError as error:
        raise GenboundError(f"labels must be numbers or text to be saved: {error}") from None
    check_same(predictor, _predictor(record, Simulator(_noise_from_record(record["noise"]))))
    return to_json({**record, "sha256": _digest(record)}, indent=1)


def load(
    path: str | Path,
    *,
    seed: int | None = None,
    ledger: str | Path | None = None,
    max_qpu_seconds: float | None = None,
) -> Certificate:
    """Read what `save` wrote. `predict` then runs the certified predictor.

    A model certified on a real device predicts on that device, with the same transpiled circuit,
    and so needs `max_qpu_seconds`. Any other runs on `Simulator` with the same noise and shots.
    """
    path = Path(path)
    limits.check_file(path, limits.SAVED_BYTES, "it cannot be a saved model")
    seed = None if seed is None else checks.whole("seed", seed, 0)
    with damaged(f"{path.name} is not a saved model, or is damaged"):
        record = json.loads(path.read_text(encoding="utf-8-sig"))
        if record["format"] != FORMAT:
            raise ValueError(f"it is a {record['format']}")
        newer = record["version"] > FORMAT_VERSION
    if newer:
        raise GenboundError(f"{path.name} has format {record['version']}; upgrade qiskit-genbound")
    with damaged(f"{path.name} is damaged"):
        certificate, device = _certificate(record, seed), record["device"]
        settings = device and {name: device[name] for name in ("backend", "primitive", "options")}
    if not settings:
        simulated = f"for {path.name}, which runs in simulation"
        checks.unused(simulated, ledger=ledger, max_qpu_seconds=max_qpu_seconds)
        return certificate
    from qiskit_genbound.hardware.runtime import Runtime

    where: dict[str, Any] = {"seed": seed, "ledger": ledger, "max_qpu_seconds": max_qpu_seconds}
    runner = Runtime(shots=record["shots"], **where, **settings)
    runner.noise = certificate.predictor.runner.noise  # type: ignore[assignment]
    random = generator(runner.seed, Stream.LOADED_DRAWS)
    return replace(
        certificate, predictor=replace(certificate.predictor, runner=runner, random=random)
    )


def _digest(record: dict[str, Any]) -> str:
    content = {key: value for key, value in record.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _certificate(record: dict[str, Any], seed: int | None) -> Certificate:
    if record["version"] == 1:
        record = from_version_1(record)
    elif record["sha256"] != _digest(record):
        raise ValueError("it has changed since it was saved")
    runner = Simulator(_noise_from_record(record["noise"]), record["shots"], seed)
    names = [field.name for field in fields(Certificate) if field.name != "predictor"]
    stored = {name: record["certificate"][name] for name in names}
    stored["assumptions"] = tuple(stored["assumptions"])
    stored["terms"] = {
        name: float(v) if isinstance(v, str) else v for name, v in stored["terms"].items()
    }
    certificate = Certificate(**stored, predictor=_predictor(record, runner))
    check_usable(certificate)
    return certificate


def _predictor(record: dict[str, Any], runner: Runner) -> Predictor:
    model, task, parts = model_from_record(record["model"]), record["task"], record["predictor"]
    meaning: Classification | Regression
    if "classes" in task:
        meaning = Classification(np.array(task["classes"]), task["threshold"])
    else:
        meaning = Regression(tuple(task["y_range"]), tuple(task["output_range"]), task["loss"])
    return Predictor(
        model,
        meaning,
        runner,
        np.array([model.check_weights(centre) for centre in parts["centres"]]),
        checks.finite("shares", parts["shares"]),
        None if parts["spread"] is None else checks.finite("spread", parts["spread"]),
        scaler_from_record(record["preprocessor"]),
        parts["early_stop"],
        parts["columns"],
        generator(runner.seed, Stream.LOADED_DRAWS),
        record["reading"] and Reading(**record["reading"]),
    )


def _noise_to_record(noise: Noise, model: Model) -> dict[str, Any]:
    if isinstance(noise, Device):
        return {"kind": "device", "compiled": noise.compiled(model).to_record()}
    if isinstance(noise, GateNoise):
        noise.program(model)  # resolves every error that the model meets
        return {"kind": "gates", "errors": noise.to_record()}
    return (
        {"kind": "depolarizing", **vars(noise)}
        if isinstance(noise, Depolarizing)
        else {"kind": "none"}
    )


def _noise_from_record(record: dict[str, Any]) -> Any:
    kind = checks.one_of(
        "the noise's kind", record["kind"], ("device", "gates", "depolarizing", "none")
    )
    if kind == "device":
        return Device(partial(_pinned, Compiled.from_record(record["compiled"])))
    if kind == "gates":
        return GateNoise.from_record(record["errors"])
    return Depolarizing(record["p"], record["at"]) if kind == "depolarizing" else Noiseless()


def _pinned(compiled: Compiled, model: Model) -> Compiled:
    return compiled
