"""What was stored in formats 3 to 5 opens as it was, and nothing is run again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qiskit_genbound as gb

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=["v3", "v4", "v5"])
def then(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / request.param, tmp_path / "stored"))
    monkeypatch.setattr("qiskit_genbound.hardware.runtime.run_locally", None)
    return json.loads(Path("expected.json").read_text())


def test_a_run(then):
    assert gb.submit_jobs("run.toml", "ledger.sqlite").jobs == 0
    found = gb.collect_jobs("run.toml", "ledger.sqlite")
    assert (found.certificate.risk_bound, found.qfim.trace) == pytest.approx(
        (then["bound"], then["trace"])
    )


@pytest.mark.parametrize("then", ["v3"], indirect=True)
def test_a_named_script_keeps_the_pin_that_it_shared(then):
    device = gb.Runtime("fake_manila", 16, seed=0, ledger="ledger.sqlite", run="named")
    assert (
        gb.expectation(gb.paper_model(2, 1), np.ones(6), np.eye(2), device).value.tolist()
        == then["script"]
    )


def test_a_model_keeps_the_noise_that_it_was_certified_under(then):
    circuit = gb.load("model.json").predictor
    angles = circuit.angles(gb.load_dataset("iris", [1, 2]).X[:3])
    found = gb.expectation(circuit.model, circuit.centres[0], angles, gb.exact_twin(circuit.runner))
    assert found.value == pytest.approx(then["exact"])


@pytest.mark.parametrize("then", ["v5"], indirect=True)
def test_scripts_and_sweeps_from_before_heads_and_chosen_scales(then, monkeypatch):
    monkeypatch.setattr("qiskit_genbound.certificates.problem.Problem.train", None)
    assert gb.sweep("sweep.toml", ".", workers=1).certificate.tolist() == then["sweep"]
    X, y = load_iris(return_X_y=True)
    for name, model in (("default", None), ("own", gb.paper_model(4, 1))):
        device = gb.Runtime("fake_manila", 8, seed=1, ledger="ledger.sqlite")
        found = gb.QuantumClassifier(model, runner=device).fit(X[50:], y[50:])
        assert found.certificate_.risk_bound == then[name]
