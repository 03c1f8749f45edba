"""Folders are written whole, and damage gets one line."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import qiskit_genbound as gb
from qiskit_genbound.data.writing import write_folder

STORED = Path(__file__).parents[1] / "stored"
QUICK = ("analyze", "iris", "--runner", "exact", "--layers", 1, "--qfim-rows", 0)


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("stop", range(5))
def test_an_interrupted_folder_is_as_it_was(tmp_path, monkeypatch, stop, after):
    before = {"a": "old", "b": "old", "stale": "old", "mine": "the user's"}
    write_folder(tmp_path / "out", before, False)
    calls, replace = iter(range(99)), Path.replace

    def interrupted(source, target):
        now = next(calls) == stop
        if after or not now:
            replace(source, target)
        visible = {text for name, text in contents(tmp_path / "out").items() if name in "ab"}
        assert visible != {"old", "new"}  # what a kill would leave
        if now:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path / "out", {"a": "new", "b": "new"}, True, ["stale"])
    assert contents(tmp_path / "out") == before
    write_folder(tmp_path / "out", {"a": "new", "b": "new"}, True, ["stale"])
    assert contents(tmp_path / "out") == {"a": "new", "b": "new", "mine": "the user's"}


def test_ctrl_c_while_drawing_writes_nothing_and_says_so(genbound, tmp_path, monkeypatch):
    def interrupt(figure):
        raise KeyboardInterrupt

    monkeypatch.setattr("qiskit_genbound.report.figures.png", interrupt)
    code, _, errors = genbound(*QUICK, "--out", tmp_path / "out")
    assert code == 130 and "interrupted" in errors and not list(tmp_path.iterdir())


def test_a_plot_that_cannot_be_made_is_skipped(genbound, tmp_path, monkeypatch):
    def too_wide(*_):
        raise gb.LimitError("past the limit of 11 noisy qubits")

    monkeypatch.setattr("qiskit_genbound.workflows.curves.Depolarizing", too_wide)
    code, _, errors = genbound(*QUICK, "--out", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert code == 0 and "plot noise is skipped" in errors and "plot noise is skipped" in page
    assert 'alt="Error against rows"' in page and 'src=""' not in page


def test_dollars_stay_text_and_old_plots_go(genbound, tmp_path):
    data = gb.load_dataset("iris")
    for name in ("cost_$5_to_$9.csv", "b.csv"):
        data.X.assign(label=data.y).to_csv(tmp_path / name, index=False)
    for grid, axis in (
        ('["cost_$5_to_$9.csv", "b.csv"]', "data"),
        ('"iris"\nrows = [20, 30]', "rows"),
    ):
        (tmp_path / "s.toml").write_text(f"[grid]\nlayers = 1\ndata = {grid}")
        words = ("sweep", tmp_path / "s.toml", "--out", tmp_path / "s", "--workers", 1, "--force")
        assert genbound(*words)[0] == 0
        assert {path.stem[-4:] for path in (tmp_path / "s").glob("*.png")} == {axis}
        assert len(list((tmp_path / "s").glob("*.png"))) == 2


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE jobs SET result = substr(result, 1, 100)",
        "UPDATE jobs SET result = NULL",
        "UPDATE jobs SET result = (SELECT result FROM jobs LIMIT 1)",
        "UPDATE jobs SET details = '{}'",
        "UPDATE jobs SET state = 'odd'",
        "UPDATE records SET value = '{'",
        "UPDATE records SET value = '{}' WHERE key LIKE 'run-%'",
        "UPDATE records SET value = '{}' WHERE key LIKE '%circuit%'",
        "UPDATE records SET value = '{}' WHERE key LIKE 'fake%' AND key NOT LIKE '%circuit%'",
        "DROP TABLE records",
    ],
)
def test_a_damaged_ledger(genbound, tmp_path, statement):
    (tmp_path / "ledger").write_bytes((STORED / "ledger-v1.sqlite").read_bytes())
    with closing(sqlite3.connect(tmp_path / "ledger")) as db, db:
        db.execute(statement)
    code, output, errors = genbound("jobs", "collect", "--ledger", tmp_path / "ledger")
    assert (code, output, errors.count("\n")) == (2, "", 1)


def test_it_runs_where_no_cache_can_be_written():
    script = (
        "from numba.core import caching\n"
        "def refuse(self): raise OSError('read-only file system')\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "import qiskit_genbound as gb\n"
        "print(gb.expectation(gb.pauli_model(['X']), [0], [0], gb.Simulator()).value)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "[1.]\n", result.stderr


def test_a_closed_pipe_does_not_cost_the_report(tmp_path):
    command = [sys.executable, "-m", "qiskit_genbound", *map(str, QUICK), "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and (tmp_path / "report.html").exists()
