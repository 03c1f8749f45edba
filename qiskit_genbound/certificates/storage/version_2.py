"""Brings a saved model of format 2 up to date."""

from typing import Any


def from_version_2(record: dict[str, Any]) -> dict[str, Any]:
    """The record in format 3. It kept no counts by class, and knew no groups."""
    device = (record.get("device") or {}).get("backend")
    added = {"metric": "error", "classes": None, "groups": None, "withheld": None, "device": device}
    return {**record, "certificate": {**added, **record["certificate"]}}
