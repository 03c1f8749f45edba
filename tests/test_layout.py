"""Data flows one way through the package."""

import re
from pathlib import Path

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
