"""Data flows one way through the package, and each job imports only what it needs."""

import importlib
import pkgutil
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

import qiskit_genbound as gb

PACKAGE = Path(gb.__file__).parent
ORDER = """bounds data models devices runners simulator hardware geometry training certificates
estimators papers workflows report cli"""


def test_each_subpackage_imports_only_earlier_ones():
    order = ORDER.split()
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(order)
    for position, name in enumerate(order):
        for path in (PACKAGE / name).rglob("*.py"):
            source = path.read_text(encoding="utf-8")
            assert not set(re.findall(r"qiskit_genbound\.(\w+)", source)) & set(
                order[position + 1 :]
            ), path
            assert name == "hardware" or "qiskit_ibm_runtime" not in source, path


def test_every_lazy_import_resolves():
    for found in pkgutil.walk_packages(gb.__path__, "qiskit_genbound."):
        module = importlib.import_module(found.name)
        for name in list(vars(module)):
            assert not isinstance(getattr(module, name), types.LazyImportType)


@pytest.mark.parametrize(
    ("job", "unneeded"),
    [
        ("main(['--help'])", {"numpy", "qiskit", "pydantic"}),
        (
            "main(['analyze', 'iris', '--noise', '0.05', '--runner', 'exact'])",
            {"qiskit_aer", "qiskit_ibm_runtime", "sympy", "openqasm3", "openpyxl"},
        ),
    ],
)
def test_slow_libraries_wait_until_they_are_needed(job, unneeded):
    code = f"""import atexit, sys
from qiskit_genbound.cli import main
atexit.register(lambda: print(*sys.modules))
{job}"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "qiskit_genbound.cli" in loaded
    assert not loaded & unneeded
