"""What was paid for is collected as it was measured, whatever the defaults have become."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qiskit_genbound as gb
from qiskit_genbound.hardware.ledger import Ledger
from qiskit_genbound.workflows.spec import Spec

STORED = Path(__file__).parents[1] / "stored"
RUNS = json.loads((STORED / "runs-v1" / "expected.json").read_text())
OTHER_DEFAULTS = {
    "certificates.methods.base.quarter": lambda rows: rows // 2,
    "certificates.problem._TRAINING_SHARE": 0.6,
    "certificates.methods.base._PREPROCESSING_ROWS": 7,
    "certificates.methods.progressive._FIRST_SHARE": 3,
    "certificates.methods.pac_bayes._SAMPLING_SHARE": 0.3,
    "estimators.defaults.LAYERS": 2,
    "estimators.defaults._ROOM": 1.0,
    "training.scaler._TURN": 0.5,
    "data.labels._MOST_WHOLE_CLASSES": 5,
    "workflows.setup.DEFAULT_SHOTS": 100,
    "workflows.qfim_choice._SHOTS_AN_ENTRY": 10**4,
    "hardware.work._EXECUTIONS": 50,
}


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(STORED / "runs-v1", tmp_path / "runs"))


@pytest.fixture
def later(monkeypatch):
    """Call it to change the defaults, and to make any training or any job an error."""

    def change():
        for name, value in OTHER_DEFAULTS.items():
            monkeypatch.setattr(f"qiskit_genbound.{name}", value)
        for name in ("certificates.problem.fit", "hardware.runtime.run_locally"):
            monkeypatch.setattr(f"qiskit_genbound.{name}", None)

    return change


def assert_as_reported(found, then):
    now = found.to_dict()
    for key, value in then["certificate"].items():
        if key not in ("sentence", "assumptions"):
            assert now["certificate"][key] == pytest.approx(value), key
    assert now["train_error"] == pytest.approx(then["train_error"])
    if then["qfim"]:
        assert found.gradients.value == pytest.approx(np.array(then["gradients"]))
        assert found.qfim.value == pytest.approx(np.array(then["qfim"]["value"]))
        assert (found.qfim.shots, found.qfim.rank) == (then["qfim"]["shots"], then["qfim"]["rank"])


@pytest.mark.parametrize("name", RUNS)
def test_a_version_1_run_by_name_and_by_spec(folder, later, name):
    ledger, run = folder / "ledger.sqlite", RUNS[name]
    jobs = len(Ledger(ledger).entries())
    later()
    assert_as_reported(gb.collect_jobs(run["run"], ledger), run["report"])
    if name != "delay":  # its file now means a circuit that waits
        (folder / "spec.toml").write_text(run["spec"])
        assert gb.submit_jobs(folder / "spec.toml", ledger).jobs == 0
        assert_as_reported(gb.collect_jobs(folder / "spec.toml", ledger), run["report"])
    assert len(Ledger(ledger).entries()) == jobs


def test_a_version_1_analysis_left_no_record_and_is_not_sent_again(folder, later):
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as db, db:
        db.execute("DELETE FROM records WHERE key LIKE 'run-%'")
    later()
    options = {"features": ["a", "site"], "layers": 1, "qfim_rows": 1, "shots": 32}
    where = {"backend": "fake_manila", "ledger": folder / "ledger.sqlite"}
    found = gb.analyze(folder / "t.csv", label="b", method="progressive", **options, **where)
    assert_as_reported(found, RUNS["regression"]["report"])


def test_a_version_1_script_resumes(folder, monkeypatch):
    for name in ("certificates.problem.fit", "hardware.runtime.run_locally"):
        monkeypatch.setattr(f"qiskit_genbound.{name}", None)
    data, model = gb.load_dataset("iris"), gb.paper_model(4)
    device = gb.Runtime("fake_manila", 16, seed=0, ledger=folder / "script-ledger.sqlite")
    scaler = gb.AngleScaler.for_model(model)
    found = gb.certify(
        model, data.X, data.y, device, "pac-bayes", shape="round", preprocessor=scaler
    )
    assert found.risk_bound == pytest.approx(0.29086988535374325)  # as the first release gave it


@pytest.mark.parametrize(
    "spec",
    ['method = "pac-bayes"\nrandomised = true\nshape = "qfim"', 'label = "b"\nmethod = "best"'],
    ids=["randomised", "regression"],
)
def test_a_new_run_outlives_its_defaults_and_its_files(folder, later, monkeypatch, spec):
    path, ledger = folder / "spec.toml", folder / "new.sqlite"
    path.write_text(
        f'data = "t.csv"\nbackend = "fake_manila"\nlayers = 1\nshots = 16\nqfim_rows = 1\n{spec}'
    )
    gb.submit_jobs(path, ledger)
    then = gb.collect_jobs(path, ledger)
    entries = Ledger(ledger).entries()
    assert {entry.details["purpose"].split()[0] for entry in entries} == {
        "counting",
        "gradients",
        "qfim",
        "fit",
    }
    assert entries[0].details["holds"][0]["rows"][1] in (39, 45 * 16)

    later()
    monkeypatch.setattr(Spec.model_fields["delta"], "default", 0.01)
    assert gb.submit_jobs(path, ledger).jobs == 0
    (folder / "t.csv").unlink()
    now = gb.collect_jobs(None, ledger)
    assert now.certificate.to_dict() == then.certificate.to_dict()
    assert np.array_equal(now.qfim.value, then.qfim.value)


def test_circuits_that_differ_in_an_angle_are_two_runs(folder):
    text, path = (folder / "c.qasm").read_text(), folder / "spec.toml"
    path.write_text(
        'data = "t.csv"\ncircuit = "c.qasm"\nbackend = "fake_manila"\nshots = 9\nqfim_rows = 0'
    )
    for angle in ("40 * x0", "x0"):
        (folder / "c.qasm").write_text(text.replace("ry(x0)", f"ry({angle})"))
        assert gb.submit_jobs(path, folder / "l").jobs == 1
    assert len({entry.run for entry in gb.job_status(None, folder / "l")}) == 2


def test_a_version_1_sweep(tmp_path, monkeypatch):
    folder = Path(shutil.copytree(STORED / "sweep-v1", tmp_path / "sweep"))
    then = pd.read_csv(folder / "results.csv")
    with monkeypatch.context() as patch:
        patch.setattr("qiskit_genbound.certificates.problem.fit", None)
        pd.testing.assert_frame_equal(gb.sweep(folder / "sweep.toml", folder, workers=1), then)

    # Widened, it does not mix two sets of defaults.
    (folder / "wider.toml").write_text((folder / "sweep.toml").read_text().replace("11]", "11,5]"))
    wider = gb.sweep(folder / "wider.toml", folder, workers=1)
    pd.testing.assert_frame_equal(wider, gb.sweep(folder / "wider.toml", workers=1))
