import sqlite3
import time

import pytest

from tests.hardware.double import Cloud


@pytest.fixture
def clock(monkeypatch):
    """Sleeping takes no time, and moves the clock on. Holds each sleep."""
    slept, now = [], time.time
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "time", lambda: now() + sum(slept))
    return slept


@pytest.fixture
def unsynced(monkeypatch):
    """Commits do not wait for the disk. Only a power cut could tell, and a kill cannot."""
    connect = sqlite3.connect

    def without_waiting(*args, **options):
        db = connect(*args, **options)
        db.execute("PRAGMA synchronous = OFF")
        return db

    monkeypatch.setattr(sqlite3, "connect", without_waiting)


@pytest.fixture
def cloud(tmp_path, monkeypatch, clock, unsynced):
    """The service's double, which every saved account now opens. `accounts` lists their names."""
    double = Cloud(tmp_path / "cloud")
    double.accounts = []

    def saved(name=None):
        double.accounts.append(name)
        return double.service()

    monkeypatch.setattr("qiskit_ibm_runtime.QiskitRuntimeService", saved)
    return double
