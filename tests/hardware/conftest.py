import pytest

from tests.hardware.double import Cloud


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    """The service's double, which every backend name now opens, with no real waiting."""
    double = Cloud(tmp_path / "cloud")
    for module in ("hardware.runtime", "workflows.jobs"):
        monkeypatch.setattr(f"qiskit_genbound.{module}.find_backend", lambda name: double.backend())
    monkeypatch.setattr("qiskit_genbound.hardware.remote.LISTING_DELAY", 0)
    monkeypatch.setattr("qiskit_genbound.hardware.dispatch.POLL_SECONDS", (0, 0))
    return double
