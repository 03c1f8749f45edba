"""Saves a certified model as versioned JSON, with no pickle. The format is in docs/formats.md."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from qiskit_genbound import checks, limits
from qiskit_genbound.certificates import estimator_predictor  # noqa: F401 (makes its kind known)
from qiskit_genbound.certificates.certificate import UNSTORED, Certificate
from qiskit_genbound.certificates.class_table import ClassTable
from qiskit_genbound.certificates.predictor import (
    OpenRunner,
    predictor_from_record,
    predictor_to_record,
)
from qiskit_genbound.certificates.runner_records import noise_from_record
from qiskit_genbound.certificates.storage.checks import check_same, check_usable
from qiskit_genbound.certificates.storage.version_1 import from_version_1
from qiskit_genbound.certificates.storage.version_2 import from_version_2
from qiskit_genbound.data.writing import to_json, write_file
from qiskit_genbound.errors import GenboundError, damaged
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator
lazy from qiskit_genbound.hardware.runtime import Runtime

FORMAT, FORMAT_VERSION = "genbound-model", 6


def save(certified: Any, path: str | Path, overwrite: bool = False) -> Path:
    """Write a `Certificate`, or a fitted estimator's, with its predictor and its noise.

    It is read back first, and refused unless it gives the original's outputs.

    Args:
        certified: A `Certificate`, or a fitted estimator of ours.
        path: The JSON file to write.
        overwrite: Replace an earlier result.

    Returns:
        That path.

    Raises:
        GenboundError: The file exists, or a part could not be stored as it was certified. Nothing
            is written then.

    Example:
        >>> data = gb.load_dataset("iris")
        >>> path = gb.save(gb.QuantumClassifier().fit(data.X, data.y), "iris.json")
        >>> gb.load(path).predict(data.X[:3])
        array([0, 0, 0])
    """
    return write_file(path, to_text(getattr(certified, "certificate_", certified)), overwrite)


def to_text(certificate: Certificate) -> str:
    """What `save` writes."""
    if not isinstance(certificate, Certificate):
        raise GenboundError("only a Certificate or a fitted estimator can be saved")
    parts = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "certificate": certificate.to_dict(),
        **predictor_to_record(certificate.predictor),
    }
    try:
        record = json.loads(to_json(parts))
    except TypeError as error:
        raise GenboundError(
            f"only numbers and text can be saved, labels included: {error}"
        ) from None
    check_same(certificate, lambda open_runner: predictor_from_record(record, open_runner))
    return to_json({**record, "sha256": _digest(record)}, indent=1)


def load(
    path: str | Path,
    *,
    seed: int | None = None,
    ledger: str | Path | None = None,
    max_qpu_seconds: float | None = None,
    instance: str | None = None,
    account: str | None = None,
) -> Certificate:
    """Read what `save` wrote. `predict` then runs the certified predictor.

    A model certified on a real device predicts on that device, with the same transpiled circuit and
    copies. Any other runs on `Simulator`, with its noise and shots.

    Args:
        path: The file.
        seed: Fixes the shots; by default they are fresh.
        ledger: For a real device, the file of jobs.
        max_qpu_seconds: For a real device, the budget, without which it predicts nothing.
        instance: The instance to bill; by default the one that it was certified on.
        account: The same for the saved account.

    Returns:
        The certificate.

    Raises:
        GenboundError: The file is damaged, was changed or comes from a newer release; or a device's
            option is given for a simulated model.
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
    devices: list[dict[str, Any]] = []

    def open_runner(stored: dict[str, Any]) -> Runner:
        noise, device = noise_from_record(stored["noise"]), stored["device"]
        if not device:
            return Simulator(noise, stored["shots"], seed)
        devices.append(device)
        # Of several circuits on one device, each counts against the same budget in the ledger.
        where = (device["backend"], stored["shots"], device["primitive"])
        named = {"instance": instance, "account": account}
        billing = named if instance or account else {key: device.get(key) for key in named}
        same = {"options": device["options"], "copies": device.get("copies", 1), **billing}
        runner = Runtime(*where, None, seed, ledger, max_qpu_seconds, **same)
        runner.noise = noise
        return runner

    if max_qpu_seconds is not None:
        checks.non_negative("max_qpu_seconds", max_qpu_seconds)
    with damaged(f"{path.name} is damaged, or cannot be opened here"):
        certificate = _certificate(record, open_runner)
    if not devices:
        simulated = f"for {path.name}, which runs in simulation"
        checks.unused(
            simulated,
            ledger=ledger,
            max_qpu_seconds=max_qpu_seconds,
            instance=instance,
            account=account,
        )
    return certificate


def _digest(record: dict[str, Any]) -> str:
    content = {key: value for key, value in record.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _certificate(record: dict[str, Any], open_runner: OpenRunner) -> Certificate:
    if record["version"] == 1:
        record = from_version_1(record)
    elif record["sha256"] != _digest(record):
        raise ValueError("it has changed since it was saved")
    if record["version"] < 3:
        record = from_version_2(record)
    names = [field.name for field in fields(Certificate) if field.name not in UNSTORED]
    stored = {name: record["certificate"][name] for name in names}
    stored["classes"] = stored["classes"] and ClassTable(**stored["classes"])
    stored["assumptions"] = tuple(stored["assumptions"])
    stored["terms"] = {  # JSON holds an infinity as text
        name: float(value) if isinstance(value, str) else value
        for name, value in stored["terms"].items()
    }
    certificate = Certificate(**stored, predictor=predictor_from_record(record, open_runner))
    check_usable(certificate)
    return certificate
