import json
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

FAST = ("--runner", "simulator")
QASM = """OPENQASM 3.0;
include "stdgates.inc";
input float x0;
input float x1;
input float theta;
input float phi;
qubit[2] q;
bit c;
ry(x0) q[0];  // the first feature
ry(x1) q[1];
cry(theta) q[1], q[0];
ry(phi) q[0];
c = measure q[0];
"""


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"Id": range(80), "<script>": np.sort(rng.normal(size=80)), "b": rng.normal(size=80)}
    )
    frame["class"] = np.where(frame["<script>"] > 0, "=1+1", "plain")
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_the_main_job_repeats_itself(genbound):
    words = ("analyze", "iris", "--noise", 0.05, "--shots", 256, "--qfim-rows", 2)
    code, screen, _ = genbound(*words)
    assert code == 0 and screen == genbound(*words)[1] != genbound(*words, "--seed", 1)[1]
    assert screen.index("With probability at least 95%") < screen.index("not guarantees")
    assert max(map(len, screen.splitlines())) <= 100
    report = json.loads(genbound(*words, "--json")[1], parse_constant=pytest.fail)
    assert (report["rows"], len(report["features"]), report["published"]["eq33"]["value"]) == (
        100,
        4,
        "inf",
    )
    assert (
        report["train_error"] <= report["certificate"]["risk_bound"] < 0.15
        and 0 < report["qfim"]["rank"] <= 10
    )


def test_own_files_to_report_to_predictions(genbound, table, tmp_path):
    (tmp_path / "c.qasm").write_text(QASM)
    words = ("analyze", table, "--circuit", tmp_path / "c.qasm", *FAST, "--out", tmp_path / "out")
    report = json.loads(genbound(*words, "--json")[1])
    assert report["features"] == ["<script>", "b"] and report["certificate"]["risk_bound"] < 0.25
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (
        "<script" not in page
        and "&lt;script&gt;" in page
        and "http://" not in page
        and "https://" not in page
    )
    assert page.count("<img") == 7
    assert genbound(*words)[0] == 2 and genbound(*words, "--force", "--qfim-rows", 0)[0] == 0

    (tmp_path / "new.csv").write_text("b;<SCRIPT>\n0,1;1,5\n;1\n0,1;-1,5\n")
    code, output, notes = genbound("predict", tmp_path / "out", tmp_path / "new.csv")
    assert (code, output) == (
        0,
        "line,prediction\n2,'=1+1\n3,'=1+1\n4,plain\n",
    ) and "missing value" in notes


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            ("digits", "--classes", 3, 8, "--model", "reuploading", "--qubits", 4, "--layers", 1),
            'Method "witness", picked for 4 qubits',
        ),
        (("iris", "--classes", "setosa", 1, 2, "--method", "best"), "classes 0 / 1 / 2"),
        (("breast-cancer", "--optimizer", "natural", "--early-stop"), "early-stopping"),
        (
            ("iris", "--model", "reuploading", "--qubits", 30, "--layers", 1),
            "diagonal: trace at least",
        ),
        (("iris", "--qfim-method", "hilbert-schmidt"), "Hilbert-Schmidt lower bound"),
    ],
)
def test_other_tasks(genbound, words, expected):
    code, screen, _ = genbound("analyze", *words, *FAST, "--qfim-rows", 2)
    assert code == 0 and expected in " ".join(screen.split())


def test_regression_and_a_fake_device(genbound, table):
    assert "regressor keeps the mean" in genbound("analyze", table, "--label", "b", *FAST)[1]
    screen = genbound(
        "analyze", "iris", "--backend", "fake_manila", "--shots", 128, "--qfim-rows", 1
    )[1]
    assert "local simulation of fake_manila" in screen and "Simulated" in screen


def test_samples_sweep_and_reproduce(genbound, tmp_path):
    assert "Pauli paper" in genbound("samples", "--target", 0.1)[1]
    assert json.loads(genbound("samples", "iris", "--json")[1])["needs"][0]["rows"] < 400
    (tmp_path / "s.toml").write_text('[grid]\ndata = ["iris", "digits"]\nrows = [20, 60]\n')
    for _ in range(2):
        assert (
            genbound("sweep", tmp_path / "s.toml", "--out", tmp_path / "s", "--workers", 1)[0] == 0
        )
    assert len(pd.read_csv(tmp_path / "s" / "results.csv")) == 4
    assert (tmp_path / "s" / "certificate_against_rows.png").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("analyze", "irs"), "no such file"),
        (("analyze",), "Missing argument"),
        (("analyze", "iris", "--noise", 2), "noise should be less than or equal to 1"),
        (("analyze", "iris", "--shots", "many"), "--shots"),
        (("analyze", "iris", "--classes", 0, 7), "no class '7'"),
        (("analyze", "iris", "--classes", 0), "one class"),
        (("analyze", "iris", "--method", "net", "--shots", 9), "needs exact values"),
        (("analyze", "iris", "--backend", "fake_nowhere"), "no fake backend"),
        (("analyze", "iris", "--backend", "fake_fez", "--noise", 0.1), "cannot both"),
        (("analyze", "iris", "--circuit", "absent.qasm"), "no such file"),
        (("analyze", "iris", "--qubits", 40, "--layers", 30, "--noise", 0.1), "past the limit"),
        (("analyze", "iris", "--noise-at", "gates"), "noise_at has no meaning"),
        (("analyze", "iris", "--decimal", ","), "decimal has no meaning"),
        (("analyze", "iris", "--inputs", "z"), "inputs has no meaning"),
        (("analyze", "iris", *FAST, "--primitive", "estimator"), "primitive has no meaning"),
        (("analyze", "iris", "--qfim-rows", 0, "--qfim-shots", 9), "qfim_shots has no meaning"),
        (("samples", "--label", "y"), "label has no meaning"),
        (("samples", "iris", "--margin", 0.1), "margin has no meaning"),
        (("predict", __file__, __file__), "not a saved model"),
        (("jobs", "plan", __file__), "not valid TOML"),
        (("jobs", "status"), "no ledger"),
    ],
)
def test_bad_input_gets_one_line(genbound, words, cause):
    code, output, errors = genbound(*words)
    assert (code, output, errors.count("\n")) == (2, "", 1) and cause in errors


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "qiskit_genbound", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "analyze" in result.stdout and "numpy" not in result.stderr


def test_the_version(genbound):
    assert genbound("--version") == (0, f"{version('qiskit-genbound')}\n", "")
