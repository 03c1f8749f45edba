"""Runs an experiment over a grid, on any number of workers, and resumes after a kill."""

import hashlib
import inspect
import itertools
import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from joblib import Parallel, delayed
from pydantic import Field

from qiskit_genbound import checks, limits
from qiskit_genbound.certificates.methods.base import METHODS, option_names
from qiskit_genbound.data.builtin import BUILT_IN
from qiskit_genbound.errors import GenboundError, damaged, one_line
from qiskit_genbound.progress import progress_bar, quiet
from qiskit_genbound.threads import limit_threads, thread_count
from qiskit_genbound.workflows.experiments import EXPERIMENTS, Results, certify_spec, in_table
from qiskit_genbound.workflows.settings import Strict, checked, read_toml

STORE, STORE_VERSION = "points.sqlite", 4
# Part of each key. A point whose defaults have changed gets a new one.
_EDITIONS = {1: "0.1.0", 2: "2 to 4 qubits", 3: "checked rows", 4: "heads"}
_FINISHED_EARLIER = (
    "an earlier release finished this sweep: its certificates hold one at a time, and its rows "
    "were not checked; run it into a new folder before you pick the best"
)
_PLURALS = {"seeds": "seed", "datasets": "data", "dataset": "data", "methods": "method"}
GridPoint = dict[str, Any]


class Sweep(Strict):
    """A sweep file: every combination of the `grid` lists, each with the `fixed` values."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    experiment: str = "certify"
    grid: dict[str, Any]
    fixed: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The grid, with each value a list."""
        named = {
            _PLURALS.get(key, key).replace("-", "_"): value for key, value in self.grid.items()
        }
        return {key: value if isinstance(value, list) else [value] for key, value in named.items()}

    def points(self, folder: Path) -> list[GridPoint]:
        """Each point, checked, with its files looked up from `folder`."""
        checks.one_of("experiment", self.experiment, EXPERIMENTS)
        axes = self.axes
        count = math.prod(map(len, axes.values()))
        limits.check_count(count, limits.SWEEP_POINTS, "grid points", "split the sweep")
        if not count:
            raise GenboundError("a list in the grid is empty")
        points = [
            {**self.fixed, **dict(zip(axes, values))}
            for values in itertools.product(*axes.values())
        ]
        if self.experiment == "certify":
            points = _with_own_options(points)
        for point in points:
            for key in ("data", "circuit"):
                if key in point and point[key] not in BUILT_IN:
                    point[key] = str((folder / str(point[key])).resolve())
            try:
                inspect.signature(EXPERIMENTS[self.experiment]).bind(**point)
            except TypeError as error:
                raise GenboundError(f"experiment {self.experiment}: {error}") from None
            if self.experiment == "certify":
                certify_spec(point)
        return points


def read_sweep(source: str | Path | dict[str, Any]) -> tuple[Sweep, Path]:
    """A sweep, and the folder that its file names are relative to."""
    if isinstance(source, dict):
        return checked(Sweep, source), Path()
    return checked(Sweep, read_toml(Path(source)), Path(source).name), Path(source).parent


def sweep(
    source: str | Path | dict[str, Any],
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """The tidy table of a sweep: a column for each grid key and each result.

    The column `certificate` holds for all points at once, so the best may be picked, and
    `certificate_alone` for a point that was picked in advance. `attrs["notes"]` says why any is
    withheld.

    Args:
        source: A TOML file, or the same as a dict.
        out: A folder that keeps each finished point, so that a rerun does only the missing ones.
        workers: Processes on this machine; by default one for each core.
        scheduler: The address of a Dask scheduler to run on instead.
        progress: Show a bar; by default only on a terminal.

    Returns:
        The table.

    Raises:
        GenboundError: A key or a point is wrong, the folder's store is damaged, or the scheduler
            does not answer. Finished points are kept.
        LimitError: The grid has more than a million points.

    Example:
        >>> grid = {"grid": {"noise": [0.0, 0.3]}, "fixed": {"data": "iris"}}
        >>> gb.sweep(grid, workers=1)["status"].tolist()
        ['proved', 'proved']
    """
    plan, folder = read_sweep(source)
    points = plan.points(folder)
    digests = {name: _file_digest(name) for name in {name for p in points for name in _files(p)}}
    keys, *older = (
        [_key(plan.experiment, p, digests, version) for p in points] for version in (4, 3, 2, 1)
    )
    if scheduler is not None:
        checks.unused("with a scheduler, which has its own", workers=workers)
    workers = thread_count() if workers is None else checks.whole("workers", workers)
    with _store(out) as db:
        done = dict(db.execute("SELECT key, rows FROM points"))
        finished = next((some for some in (keys, *older) if done.keys() >= set(some)), keys)
        notes = [] if finished in (keys, older[0]) else [_FINISHED_EARLIER]
        keys = finished  # a new point among old ones would mix two sets of defaults
        due = {key: point for key, point in zip(keys, points) if key not in done}
        with progress_bar(f"Sweeping {plan.experiment}", len(due), progress) as advance:
            for key, rows in _run_all(plan.experiment, due, workers, scheduler):
                done[key] = json.dumps(rows)
                with db:
                    db.execute("INSERT OR IGNORE INTO points VALUES (?, ?)", (key, done[key]))
                advance()
    shown = (dict(zip(plan.axes, values)) for values in itertools.product(*plan.axes.values()))
    with damaged(f"{Path(out or '') / STORE} is damaged; delete it to run the points again"):
        stored = [(at, row) for at, key in zip(shown, keys) for row in json.loads(done[key])]
        table = pd.DataFrame([{**at, **in_table(row, len(set(keys)))} for at, row in stored])
    reasons = dict.fromkeys(row["withheld"] for _, row in stored if row.get("withheld"))
    if notes := [*notes, *(f"some certificates are withheld: {why}" for why in reasons)]:
        table.attrs["notes"] = notes
    return table


def _run_one(experiment: str, key: str, point: GridPoint) -> tuple[str, Results]:
    # One thread each: workers do not fight over cores, and sums keep one order everywhere.
    with limit_threads(1), quiet():
        try:
            return key, EXPERIMENTS[experiment](**point)
        except GenboundError as error:
            raise GenboundError(f"at {json.dumps(point)}: {error}") from None


def _run_all(
    experiment: str, due: dict[str, GridPoint], workers: int, scheduler: str | None
) -> Iterator[tuple[str, Results]]:
    if scheduler is None:
        tasks = (delayed(_run_one)(experiment, *item) for item in due.items())
        yield from Parallel(max(1, min(workers, len(due))), return_as="generator_unordered")(tasks)
        return
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise GenboundError('a scheduler needs Dask; install the "dask" extra') from None
    try:
        client = Client(scheduler, timeout=15)
    except (OSError, ValueError) as error:
        raise GenboundError(
            f"no Dask scheduler answers at {scheduler}: {one_line(error)}"
        ) from None
    with client:
        futures = [client.submit(_run_one, experiment, *item, pure=False) for item in due.items()]
        yield from (future.result() for future in as_completed(futures))


@contextmanager
def _store(out: str | Path | None) -> Iterator[sqlite3.Connection]:
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
    place = ":memory:" if out is None else Path(out) / STORE
    try:
        with closing(sqlite3.connect(place, timeout=60)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > STORE_VERSION:
                raise GenboundError(f"{place} has a newer format; upgrade qiskit-genbound")
            db.execute(
                "CREATE TABLE IF NOT EXISTS points (key TEXT PRIMARY KEY, rows TEXT NOT NULL)"
            )
            db.execute(f"PRAGMA user_version = {STORE_VERSION}")
            yield db
    except sqlite3.Error as error:
        raise GenboundError(f"cannot use {place}: {error}") from None


def _files(point: GridPoint) -> list[str]:
    return [
        point[key] for key in ("data", "circuit") if key in point and point[key] not in BUILT_IN
    ]


def _file_digest(path: str) -> str:
    limits.check_file(Path(path), limits.TABLE_BYTES, "use a random sample of the rows")
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _with_own_options(points: list[GridPoint]) -> list[GridPoint]:
    """In a sweep over methods, each point keeps the options that its own method has."""
    kinds = [METHODS.get(str(point.get("method", "holdout"))) for point in points]
    owned = [option_names(kind) if kind else set() for kind in kinds]
    used = set().union(*owned)
    return [
        {key: value for key, value in point.items() if key in own or key not in used}
        for point, own in zip(points, owned)
    ]


def _key(experiment: str, point: GridPoint, digests: dict[str, str], version: int) -> str:
    """Files count by their contents, so an edited one is run again and a moved one is not."""
    content = {
        key: digests.get(value, value) if isinstance(value, str) else value
        for key, value in point.items()
    }
    # The default circuit of format 1 had 2 qubits, which is still so for Iris's four columns.
    by_default = not {"qubits", "circuit"} & set(point) and point.get("data") != "iris"
    changed = experiment == "certify" and (by_default or version > 2)
    edition = _EDITIONS[version if changed else 1]
    return hashlib.sha256(
        json.dumps([edition, experiment, content], sort_keys=True).encode()
    ).hexdigest()
