import gc
import os
import socket

import pytest
from hypothesis import settings

# Test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# Otherwise Runtime's client inspects the whole stack for each request to the double.
os.environ.setdefault("USAGE_DATA_OPT_OUT", "True")
# Looking for garbage among the libraries' objects would be a twentieth of the run.
gc.set_threshold(200_000)
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test touches the user's own ledger, or looks up a host other than this one."""
    monkeypatch.setattr(
        "qiskit_genbound.hardware.ledger.user_data_path", lambda name: tmp_path / name
    )
    resolve = socket.getaddrinfo

    def local_only(host, *args, **kwargs):
        assert host in (None, "localhost", "127.0.0.1", "::1"), f"a test tried to reach {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)


@pytest.fixture
def genbound(capsys):
    """Runs the command line in this process, and returns (exit code, output, errors)."""
    from qiskit_genbound.cli import main

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def iris():
    """Iris 0/1, as angles."""
    import numpy as np
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    return X[:100] * np.pi / 8, y[:100]
