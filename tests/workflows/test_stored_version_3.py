"""What was stored before copies and idle noise opens as it was, and nothing is run again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qiskit_genbound as gb

STORED = Path(__file__).parents[1] / "stored" / "v3"
THEN = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "v3"))
    monkeypatch.setattr("qiskit_genbound.hardware.runtime.run_locally", None)


def test_a_run():
    assert gb.submit_jobs("run.toml", "ledger.sqlite").jobs == 0
    found = gb.collect_jobs("run.toml", "ledger.sqlite")
    assert (found.certificate.risk_bound, found.qfim.trace) == pytest.approx(
        (THEN["bound"], THEN["trace"])
    )


def test_a_named_script_keeps_the_pin_that_it_shared():
    device = gb.Runtime("fake_manila", 16, seed=0, ledger="ledger.sqlite", run="named")
    assert (
        gb.expectation(gb.paper_model(2, 1), np.ones(6), np.eye(2), device).value.tolist()
        == THEN["script"]
    )


def test_a_model_keeps_the_noise_that_it_was_certified_under():
    circuit = gb.load("model.json").predictor
    angles = circuit.angles(gb.load_dataset("iris", [1, 2]).X[:3])
    found = gb.expectation(circuit.model, circuit.centres[0], angles, gb.exact_twin(circuit.runner))
    assert found.value == pytest.approx(THEN["exact"])
