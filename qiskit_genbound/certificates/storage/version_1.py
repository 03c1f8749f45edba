"""Brings a saved model of format 1 up to date, so that it predicts as it did when certified."""

import warnings
from typing import Any

import numpy as np

from qiskit_genbound.models.records import edited_record

_LARGEST_DRIFT = 1e-3


def from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """The record in format 2."""
    noise = record["noise"]
    touched: set[int] = set()

    def without_first_resets(operation: Any, qubits: list[int]) -> Any:
        if operation.name == "reset" and touched.isdisjoint(qubits):
            return None
        touched.update(qubits if operation.name != "barrier" else ())
        return operation

    # Format 1 dropped the reset of a qubit that only placed noise had touched.
    placed = noise["kind"] == "depolarizing" and noise["at"] != "gates"
    certificate = record["certificate"]
    if any(map(_lost_its_digits, record["preprocessor"])):
        lost = "its scaler was saved with too few digits, so it is not the model that was certified"
        warnings.warn(f"this model's bound is now 1: {lost}; fit and save it again", stacklevel=4)
        certificate = {**certificate, "value": 1.0, "status": "withheld"}
        certificate["withheld"] = f"{lost}; fit and save it again"
    return {
        **record,
        "certificate": certificate,
        "model": edited_record(record["model"], without_first_resets if placed else None),
        "preprocessor": list(map(_step, record["preprocessor"])),
        "reading": None,
        "kind": "circuit",
    }


def _step(step: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held every transformer as an `AngleScaler` with an offset."""
    if not np.any(step["offset_"]):
        return {**step, "kind": "angles", "names": None}
    parts = {"subtract": step["mean_"], "matrix": step["components_"], "add": step["offset_"]}
    return {"kind": "affine", "n_features_in_": len(step["mean_"]), **parts}


def _lost_its_digits(step: dict[str, Any]) -> bool:
    """Its slopes were differences of values near the offset, and rows lie offset / slope away."""
    offset, slope = np.abs(step["offset_"]), np.abs(step["components_"]).max(axis=0)
    return bool(np.any((offset > 1) & (np.spacing(offset) * offset > _LARGEST_DRIFT * slope)))
