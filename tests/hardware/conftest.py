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
def cloud(tmp_path, monkeypatch, clock):
    """The service's double, which every saved account now opens. `accounts` lists their names."""
    double = Cloud(tmp_path / "cloud")
    double.accounts = []

    def saved(name=None):
        double.accounts.append(name)
        return double.service()

    monkeypatch.setattr("qiskit_ibm_runtime.QiskitRuntimeService", saved)
    return double
