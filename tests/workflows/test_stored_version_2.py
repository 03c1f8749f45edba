"""What was stored before rows were checked opens as it was, and nothing is paid for again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qiskit_genbound as gb
from qiskit_genbound.workflows.prediction import predict_file

STORED = Path(__file__).parents[1] / "stored" / "v2"
THEN = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "v2"))
    monkeypatch.setattr("qiskit_genbound.hardware.runtime.run_locally", None)


def test_a_run_on_a_table_whose_gaps_were_dropped():
    assert gb.submit_jobs("gaps.toml", "ledger.sqlite").jobs == 0
    found = gb.collect_jobs("gaps.toml", "ledger.sqlite").certificate
    assert found.risk_bound == pytest.approx(THEN["gaps"]) and "complete" in found.sentence()


def test_a_run_that_ignored_its_subjects_is_withheld_until_the_user_vouches_for_it():
    with pytest.warns(UserWarning, match="will be withheld"):
        assert gb.submit_jobs("subjects.toml", "ledger.sqlite").jobs == 0
    assert (
        "share a subject" in gb.collect_jobs("subjects.toml", "ledger.sqlite").certificate.withheld
    )
    Path("sure.toml").write_text(Path("subjects.toml").read_text() + "independent = true")
    found = gb.collect_jobs("sure.toml", "ledger.sqlite").certificate
    assert found.risk_bound == pytest.approx(THEN["subjects"])
    Path("anew.toml").write_text(Path("subjects.toml").read_text() + 'groups = "subject"')
    assert gb.plan_jobs("anew.toml", "ledger.sqlite").jobs == 1


def test_scripts_resume():
    def device():
        return gb.Runtime("fake_manila", 16, ledger="ledger.sqlite")

    data, table, model = (
        gb.read_table("gaps.csv"),
        pd.read_csv("subjects.csv"),
        gb.reuploading_model(2, 2, 1),
    )
    regressor = gb.QuantumRegressor(runner=device(), layers=1)
    tuned = gb.QuantumClassifier(runner=device(), param_grid={"layers": [1, 2]})
    found = {
        "certify": gb.certify(
            model, data.X, data.y, device(), preprocessor=gb.AngleScaler.for_model(model)
        ),
        "regressor": regressor.fit(table[["a"]], table["b"]).certificate_,
        "tuned": tuned.fit(table[["a", "b"]], table["label"]).certificate_,
    }
    for name, certificate in found.items():
        assert certificate.risk_bound == pytest.approx(THEN[name]), name


def test_a_model_predicts_as_it_did_and_answers_no_row_that_its_bound_left_out():
    found, then = gb.load("model.json"), THEN["model"]
    rows = pd.DataFrame(then["rows"], dtype=object)
    for again in (found, gb.load(gb.save(found, "again.json"))):
        assert (again.risk_bound, again.status) == (then["bound"], "proved")
        assert again.predictor.outputs(rows).ravel() == pytest.approx(then["outputs"])
    Path("new.csv").write_text("a,c\n0.1,x\n,x\n")
    assert predict_file(found, Path("new.csv"))["prediction"].isna().tolist() == [False, True]
    with pytest.raises(gb.GenboundError, match="complete rows"):
        found.predict(rows.assign(a=np.nan))


def test_a_finished_sweep_says_what_it_is():
    table = gb.sweep("sweep.toml", ".", workers=1)
    assert table["certificate"].tolist() == THEN["sweep"]
    assert "one at a time" in table.attrs["notes"][0]
