"""The SQLite file that remembers every job, so that none is paid for twice."""

import io
import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_data_path

from qiskit_genbound.errors import GenboundError, damaged
from qiskit_genbound.runners.pubs import Raw

FORMAT_VERSION = 6
_APPLICATION_ID = 0x47424C47
_TABLES = (
    """CREATE TABLE jobs (
        tag TEXT PRIMARY KEY, key TEXT NOT NULL, run TEXT NOT NULL, state TEXT NOT NULL,
        job_id TEXT, seconds REAL NOT NULL, note TEXT NOT NULL, written_at REAL NOT NULL,
        details TEXT NOT NULL, result BLOB)""",
    "CREATE INDEX jobs_by_key ON jobs (key)",
    "CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
_COLUMNS = "tag, key, run, state, job_id, seconds, note, written_at, details"

# A job is "intended" from just before it is sent, "sent" once it is confirmed, and then one of:
ENDED_EMPTY = ("failed", "cancelled", "refused")
DONE = "done"
_STATES = ("intended", "sent", DONE, *ENDED_EMPTY)
# How a note can start, and how it can end.
TIMED_OUT, UNSETTLED = "it ran out of time", "its usage is still being counted"
# The key of a second job that the service made under one tag starts with this.
TWIN = "twin of "


@dataclass(frozen=True)
class Entry:
    """One attempt at one job.

    Attributes:
        tag: Finds the job on the service if its id is lost.
        key: The digest of what the job measures.
        run: The name of the budget that it counts against.
        state: "intended", "sent", "done", "failed", "cancelled" or "refused".
        job_id: IBM's, once it is known.
        seconds: QPU seconds charged to that budget: its time limit, until IBM reports its usage.
        note: The last status or error that the service gave.
        written_at: When it was posted, in seconds since 1970.
        details: Options, layout, calibration time, instance, size and time limit, its purpose, and
            the rows it holds.
    """

    tag: str
    key: str
    run: str
    state: str
    job_id: str | None
    seconds: float
    note: str
    written_at: float
    details: dict[str, Any]

    @property
    def is_open(self) -> bool:
        """Whether the service still has its result, or its usage, to tell."""
        return self.state in ("intended", "sent") or self.note.endswith(UNSETTLED)


def _entry(row: sqlite3.Row) -> Entry:
    details = json.loads(row["details"])
    if not {"backend", "real", "pubs"} <= details.keys() or row["state"] not in _STATES:
        raise ValueError(f"the job {row['tag']} is incomplete")
    return Entry(**{**row, "seconds": float(row["seconds"]), "details": details})


def default_path() -> Path:
    """Where a real backend's ledger goes unless one is named."""
    return user_data_path("qiskit-genbound") / "ledger.sqlite"


class Ledger:
    """Jobs, their raw results, and the records that a resumed run must see unchanged."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Held from looking a job up until its id is stored. The system frees it if we are killed.
        self.lock = FileLock(f"{self.path}.lock")
        with self.lock, self._open() as db:
            application, version, tables = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            if not tables:
                db.execute("BEGIN")
                for statement in _TABLES:
                    db.execute(statement)
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            elif application != _APPLICATION_ID:
                raise GenboundError(f"{self.path} is a database, but not a genbound ledger")
            elif version > FORMAT_VERSION:
                raise GenboundError(f"{self.path} has format {version}; upgrade qiskit-genbound")
            elif version < FORMAT_VERSION:  # the tables are the same; records are read by kind
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def entries(self, *, key: str | None = None, run: str | None = None) -> list[Entry]:
        """Attempts, oldest first: those at one job, those of one run, or all."""
        where, values = ("key = ?", [key]) if key else ("run = ?", [run]) if run else ("1", [])
        with self._open() as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM jobs WHERE {where} ORDER BY rowid", values)
            found = rows.fetchall()
        with self.reading():
            return list(map(_entry, found))

    def latest(self, key: str) -> Entry | None:
        """The newest attempt at a job."""
        return next(reversed(self.entries(key=key)), None)

    def entry(self, tag: str) -> Entry:
        """An attempt as it is now."""
        with self._open() as db:
            row = db.execute(f"SELECT {_COLUMNS} FROM jobs WHERE tag = ?", [tag]).fetchone()
        with self.reading():
            return _entry(row)

    def is_paid_for(self, run: str) -> bool:
        """Whether any job of the run has a result, or may yet give one."""
        return any(entry.state not in ENDED_EMPTY for entry in self.entries(run=run))

    def posts_since(self, moment: float) -> list[float]:
        """When each job for a real device was last posted, of those after `moment`."""
        with self._open() as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM jobs WHERE written_at > ?", [moment])
            found = rows.fetchall()
        with self.reading():
            return sorted(e.written_at for e in map(_entry, found) if e.details["real"])

    def spent(self, run: str) -> float:
        """QPU seconds used or reserved by a run, failed attempts included."""
        with self._open() as db:
            return db.execute("SELECT TOTAL(seconds) FROM jobs WHERE run = ?", [run]).fetchone()[0]

    def intend(self, key: str, run: str, seconds: float, details: dict[str, Any]) -> str:
        """Record a job before it is sent. Returns its new tag."""
        tag = f"gb-{secrets.token_hex(10)}"
        row = (tag, key, run, "intended", None, seconds, "", time.time(), json.dumps(details))
        with self._open() as db:
            db.execute(f"INSERT INTO jobs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return tag

    def add_twin(self, of: Entry, job_id: str) -> None:
        """Record another job under the same tag. It is billed too, if it runs."""
        limit = of.details.get("limit", of.seconds)
        row = (f"{of.tag} {job_id}", TWIN + of.key, of.run, "sent", job_id, limit, "", time.time())
        with self._open() as db:
            statement = (
                f"INSERT OR IGNORE INTO jobs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            )
            db.execute(statement, (*row, json.dumps(of.details)))

    def settle(self, tag: str, seconds: float, note: str) -> None:
        """Put an ended attempt's real usage in place of its reservation."""
        with self._open() as db:
            db.execute("UPDATE jobs SET seconds = ?, note = ? WHERE tag = ?", (seconds, note, tag))

    def update(self, tag: str, **columns: Any) -> None:
        """Change an attempt. One that holds its result is never changed again."""
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with self._open() as db:
            statement = f"UPDATE jobs SET {assignments} WHERE tag = ? AND state != '{DONE}'"
            db.execute(statement, [*columns.values(), tag])

    def finish(self, tag: str, raws: list[Raw], seconds: float, note: str = "") -> None:
        """Store a job's results, in the same transaction that marks it done."""
        arrays: dict[str, Any] = {
            f"{k}.{n}": a for k, raw in enumerate(raws) for n, a in raw.items()
        }
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        self.update(tag, state=DONE, result=buffer.getvalue(), seconds=seconds, note=note)

    def result(self, tag: str) -> list[Raw]:
        """The stored result of each of a job's PUBs."""
        with self._open() as db:
            blob = db.execute("SELECT result FROM jobs WHERE tag = ?", [tag]).fetchone()[0]
        raws: dict[str, Raw] = {}
        with self.reading(f"the result of {tag}"):
            for name, array in np.load(io.BytesIO(blob), allow_pickle=False).items():
                index, _, field = name.partition(".")
                raws.setdefault(index, {})[field] = array
        return list(raws.values())

    def record(self, key: str) -> Any:
        """The JSON value stored under `key`, or None."""
        with self._open() as db:
            row = db.execute("SELECT value FROM records WHERE key = ?", [key]).fetchone()
        with self.reading():
            return row and json.loads(row[0])

    def keys(self, prefix: str) -> list[str]:
        """The keys of the records that start with `prefix`, oldest first."""
        with self._open() as db:
            statement = "SELECT key FROM records WHERE substr(key, 1, ?) = ? ORDER BY rowid"
            return [row[0] for row in db.execute(statement, [len(prefix), prefix])]

    def reading(self, part: str = "a record") -> AbstractContextManager[None]:
        """Around the use of what was stored, so that damage gets one line."""
        return damaged(f"the ledger {self.path} is damaged in {part}; restore a copy of it")

    def remember(self, key: str, make: Callable[[], Any]) -> Any:
        """The value under `key`, made first if there is none. Of two writers, the first wins."""
        if (known := self.record(key)) is not None:
            return known
        value = json.dumps(make())
        with self._open() as db:
            db.execute("INSERT OR IGNORE INTO records VALUES (?, ?)", (key, value))
        return self.record(key)

    def forget(self, *keys: str) -> None:
        """Drop records that no paid job depends on."""
        with self._open() as db:
            db.executemany("DELETE FROM records WHERE key = ?", [(key,) for key in keys])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                db.row_factory = sqlite3.Row
                yield db
        except sqlite3.Error as error:
            raise GenboundError(
                f"cannot use the ledger {self.path}: {error}; once that is mended, run the same "
                "command again to resume"
            ) from None
