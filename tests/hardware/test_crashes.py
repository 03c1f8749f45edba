"""Submit and collect under kills and service faults. GENBOUND_TRIALS sets the number of trials."""

import os
import random
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import qiskit_genbound as gb
from qiskit_genbound.hardware import posting, work
from qiskit_genbound.hardware.ledger import Ledger
from tests.hardware.double import Cloud

MODEL, WEIGHTS = gb.paper_model(2, layers=1), np.linspace(0, 3, 6)
FATES = [
    "ok",
    "lost reply",
    "posted twice",
    "failed",
    "cancelled",
    "timed out",
    "empty",
    "unknown",
    "queued",
    "ran twice",
    "slow",
    "late 502",
    "bad gateway",
    "too many",
    "over the limit",
]
UNPAID = ("failed", "cancelled", "timed out")


class Killed(BaseException):
    """No handler of ours catches it, so nothing more is written, as after a real kill."""


def run(backend, ledger, jobs, wait=True, copies=1, budget=10_000):
    """One job for each row."""
    runner = gb.Runtime(
        backend, 32 * copies, seed=0, ledger=ledger, max_qpu_seconds=budget, copies=copies
    )

    def stage():
        return gb.expectation(
            MODEL, WEIGHTS, np.arange(2 * jobs).reshape(jobs, 2) / 7, runner
        ).value

    return stage() if wait else runner.submit(stage)


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(work, "_EXECUTIONS", 32)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "_EXECUTIONS", 32)
        patch.setattr(posting, "_POSTS", 99)
        (cloud := Cloud(folder / "cloud")).posts_a_minute = 99
        return {n: run(cloud.backend(), folder / "ledger", 12, copies=n) for n in (1, 2)}


class Steps:
    """Counts every request and every ledger statement, and raises `error` at step `at`."""

    def __init__(self, cloud, monkeypatch):
        self.count, self.at, self.error = 0, None, Killed
        steps, connect = self, sqlite3.connect

        class Connection(sqlite3.Connection):
            def execute(self, statement, *values):
                if not statement.startswith(("SELECT", "PRAGMA")):
                    steps.step(writing=True)
                return super().execute(statement, *values)

            def __exit__(self, kind, *rest):
                changed = self.in_transaction and kind is None
                if changed:
                    steps.step(writing=True)
                super().__exit__(kind, *rest)
                if changed:
                    steps.step()

        monkeypatch.setattr(
            sqlite3, "connect", lambda *a, **kw: connect(*a, **kw, factory=Connection)
        )
        cloud.on_request = self.step

    def arm(self, at, error=Killed):
        self.count, self.at, self.error = 0, at, error

    def step(self, writing=False):
        self.count += 1
        if self.at is not None and self.count >= self.at:
            if self.error is Killed:
                raise Killed
            if writing:
                raise sqlite3.OperationalError("database or disk is full")


def assert_paid_once(cloud, jobs):
    """A twin that the service itself ran before it could be stopped is no payment of ours."""
    ours = [job for job in cloud.jobs().values() if job["first"]]
    paid = Counter(job["content"] for job in ours if job["fate"] not in UNPAID)
    assert all(job["fate"] != "queued" for job in cloud.jobs().values())
    assert list(paid.values()) == [1] * jobs


@pytest.mark.parametrize("error", [Killed, OSError], ids=["killed", "disk full"])
@pytest.mark.parametrize("fate", ["ok", "lost reply", "posted twice"])
def test_stopped_at_every_step(cloud, monkeypatch, tmp_path, undisturbed, error, fate):
    backend, steps = cloud.backend(), Steps(cloud, monkeypatch)
    run(backend, tmp_path / "warm", 1)
    steps.arm(None)
    run(backend, tmp_path / "count", 1)
    total = steps.count
    assert total > 25
    for at in range(1, total + 1):
        for path in cloud.folder.iterdir():
            path.unlink()
        steps.arm(at, error)
        cloud.fates = [fate]
        with suppress(Killed, gb.GenboundError):
            run(backend, tmp_path / f"ledger{at}", 1)
        steps.arm(None)
        assert np.array_equal(run(backend, tmp_path / f"ledger{at}", 1), undisturbed[1][:1])
        assert_paid_once(cloud, 1)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GENBOUND_TRIALS", 24))))
def test_seeded_chaos(cloud, monkeypatch, tmp_path, undisturbed, seed):
    chaos, ledger = random.Random(seed), tmp_path / "ledger"
    backend, steps, jobs = cloud.backend(), Steps(cloud, monkeypatch), 12 if seed % 8 == 0 else 3
    cloud.fates = chaos.choices(FATES, k=2 * jobs)
    # Each job takes 3 s, so this budget is soon used up.
    copies, budget = 1 + seed % 3 % 2, chaos.choice([4, 6, 12]) * jobs
    for _ in range(5):
        steps.arm(chaos.randrange(1, 60 * jobs), chaos.choice([Killed, OSError]))
        cloud.pending = chaos.choice([0, 0, 3])
        with suppress(Killed, gb.GenboundError):
            if chaos.random() < 0.6:
                run(backend, ledger, jobs, False, copies, budget)
            else:
                gb.job_status(None, ledger)
        own = [job for job in cloud.jobs().values() if job["first"]]
        assert sum(map(cloud._bill, own)) <= budget
    steps.arm(None)
    waiting = {
        k
        for k, job in cloud.jobs().items()
        if job["first"] and job["fate"] in ("empty", "unknown", "queued")
    }
    if waiting:
        gb.job_status(None, ledger)
        assert {e.state for e in Ledger(ledger).entries() if e.job_id in waiting} == {"sent"}
        for job_id in waiting:
            cloud.set_fate(job_id, "ok")
    cloud.fates, cloud.pending = [], 0
    with suppress(gb.GenboundError):  # this run may be the first to hear of a failure
        run(backend, ledger, jobs, copies=copies)
    assert np.array_equal(run(backend, ledger, jobs, copies=copies), undisturbed[copies][:jobs])
    assert_paid_once(cloud, jobs)
    settled = [gb.job_status(None, ledger) for _ in range(4)][-1]
    assert sum(entry.seconds for entry in settled) == cloud.charged()
    assert not cloud.refused


def test_an_empty_result_is_neither_data_nor_a_reason_to_pay_again(cloud, tmp_path):
    cloud.fates = ["empty"]
    for _ in range(2):
        with pytest.raises(gb.GenboundError, match="empty"):
            run(cloud.backend(), tmp_path / "ledger", 1)
    assert len(cloud.jobs()) == 1


CHILD = """
import os, signal, sys
from qiskit_genbound.hardware import posting, remote, work
from tests.hardware.test_crashes import Cloud, run
work._EXECUTIONS, remote.LISTING_DELAY, posting._POSTS = 32, 0, 99
cloud = Cloud(sys.argv[1])
cloud.posts_a_minute = 99
if sys.argv[3] == "die":
    cloud.on_request = lambda: len(cloud.jobs()) == 3 and os.kill(os.getpid(), signal.SIGKILL)
print(run(cloud.backend(), sys.argv[2], 12).tolist())
"""


def test_a_real_kill_and_then_two_processes_on_one_ledger(tmp_path, undisturbed):
    cloud = Cloud(tmp_path / "cloud")

    def start(mode):
        command = [sys.executable, "-c", CHILD, cloud.folder, tmp_path / "ledger", mode]
        return subprocess.Popen(
            command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True
        )

    assert start("die").wait() == -9
    for process in [start("live"), start("live")]:
        assert process.communicate()[0].strip() == str(undisturbed[1].tolist())
    assert_paid_once(cloud, 12)
