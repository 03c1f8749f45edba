"""Saves a certified model as versioned JSON, with no pickle. The format is in docs/formats.md."""

import json
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.data.writing import to_json, write_file
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.device import Device
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.learning.certificate import Certificate
from qiskit_genbound.learning.predictor import Predictor
from qiskit_genbound.learning.scaler_records import scaler_from_record, scaler_to_record
from qiskit_genbound.learning.task import Classification, Regression
from qiskit_genbound.models.gate_noise import GateNoise
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Depolarizing, Noise, Noiseless
from qiskit_genbound.models.records import model_from_record, model_to_record
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator

FORMAT, FORMAT_VERSION = "genbound-model", 1


def save(certified: Any, path: str | Path, overwrite: bool = False) -> Path:
    """Write a `Certificate`, or a fitted estimator's, with its predictor and its noise."""
    return write_file(path, to_text(getattr(certified, "certificate_", certified)), overwrite)


def to_text(certificate: Certificate) -> str:
    """What `save` writes."""
    if not isinstance(certificate, Certificate):
        raise GenboundError("only a Certificate or a fitted estimator can be saved")
    predictor = certificate.predictor
    runner, model = predictor.runner, predictor.model
    record = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "certificate": certificate.to_dict(),
        "model": model_to_record(model, lowered=isinstance(runner.noise, Device)),
        "task": vars(predictor.task),
        "noise": _noise_to_record(runner.noise, model),
        "shots": runner.shots,
        "device": runner.device_settings(),
        "preprocessor": scaler_to_record(predictor.preprocessor),
        "predictor": {
            name: getattr(predictor, name)
            for name in ("centres", "shares", "spread", "early_stop", "columns")
        },
    }
    return to_json(record, indent=1)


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
    limits.check_file(path, limits.TABLE_BYTES, "it cannot be a saved model")
    try:
        record = json.loads(path.read_text(encoding="utf-8-sig"))
        if record["format"] != FORMAT:
            raise GenboundError(f"{path.name} is a {record['format']}, not a saved model")
        if record["version"] > FORMAT_VERSION:
            raise GenboundError(
                f"{path.name} has format {record['version']}; upgrade qiskit-genbound"
            )
        noise = _noise_from_record(record["noise"])
        runner: Runner = Simulator(noise, record["shots"], seed)
        if record["device"]:
            from qiskit_genbound.hardware.runtime import Runtime

            settings = {
                name: record["device"][name] for name in ("backend", "primitive", "options")
            }
            runner = Runtime(
                shots=record["shots"],
                seed=seed,
                ledger=ledger,
                max_qpu_seconds=max_qpu_seconds,
                **settings,
            )
            runner.noise = noise
        stored = {
            f.name: record["certificate"][f.name]
            for f in fields(Certificate)
            if f.name != "predictor"
        }
        stored["assumptions"] = tuple(stored["assumptions"])
        return Certificate(**stored, predictor=_predictor(record, runner))
    except GenboundError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, RecursionError) as error:
        raise GenboundError(
            f"{path.name} is not a saved model, or is damaged ({one_line(error)})"
        ) from None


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
        np.random.default_rng([runner.seed, 4]),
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
