import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pandas as pd
import pytest
from distributed import LocalCluster

import qiskit_genbound as gb

SWEEP = """
[grid]
rows = [30, 60]
noise = [0.05, 0.3]
shots = [0, 33]
seed = [0, 1, 2]
[fixed]
data = "iris"
method = "progressive"
"""


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "sweep.toml"
    path.write_text(SWEEP)
    return path, gb.sweep(path, workers=1)


def finished(folder):
    with suppress(sqlite3.Error), closing(sqlite3.connect(folder / "points.sqlite")) as db:
        return db.execute("SELECT COUNT(*) FROM points").fetchone()[0]
    return 0


def test_the_table_is_the_same_on_two_workers_on_dask_and_after_a_kill(serial, tmp_path):
    path, table = serial
    assert len(table) == 24 and table["certificate"].nunique() > 5
    pd.testing.assert_frame_equal(gb.sweep(path, workers=2), table, check_exact=True)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        pd.testing.assert_frame_equal(
            gb.sweep(path, scheduler=cluster.scheduler_address), table, check_exact=True
        )

    command = [
        sys.executable,
        "-m",
        "qiskit_genbound",
        "sweep",
        path,
        "--out",
        tmp_path,
        "--workers",
        "1",
    ]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while finished(tmp_path) < 3 and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert 3 <= finished(tmp_path) < 24
    pd.testing.assert_frame_equal(gb.sweep(path, tmp_path, workers=1), table, check_exact=True)


def test_an_edited_data_file_is_run_again(tmp_path):
    data, plan = gb.load_dataset("iris"), {"grid": {"data": str(tmp_path / "d.csv")}}
    results = []
    for labels in (data.y, data.y[::-1] * (data.X.index % 2)):
        data.X.assign(label=labels).to_csv(tmp_path / "d.csv", index=False)
        results.append(gb.sweep(plan, tmp_path / "out")["certificate"][0])
    assert results[0] < 0.2 < results[1]


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"nois": [0.1]}, "did you mean noise"),
        ({"rows": []}, "empty"),
        ({"rows": 500}, "rows = 500"),
        ({"backend": "ibm_fez"}, "simulation only"),
    ],
)
def test_bad_grids(grid, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        gb.sweep({"grid": grid, "fixed": {"data": "iris"}})
