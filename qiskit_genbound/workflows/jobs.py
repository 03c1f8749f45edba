"""An analysis on a device, in steps that each work from a new process."""

import warnings
from pathlib import Path

from qiskit_genbound import checks
from qiskit_genbound.data.builtin import BUILT_IN
from qiskit_genbound.errors import GenboundError, PendingError
from qiskit_genbound.hardware.backends import find_backend
from qiskit_genbound.hardware.ledger import Entry, Ledger, default_path
from qiskit_genbound.hardware.remote import Remote
from qiskit_genbound.hardware.runtime import Runtime
from qiskit_genbound.hardware.work import Cost
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.runs import (
    PREFIX,
    asked_study,
    device_study,
    find_run,
    is_stored,
    stored_study,
)
from qiskit_genbound.workflows.settings import plain_key, read_toml
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.spec import Spec
from qiskit_genbound.workflows.study import Study

PathLike = str | Path


def plan_jobs(spec: PathLike, ledger: PathLike | None = None, backend: str | None = None) -> Cost:
    """What the spec would still cost. Nothing is sent."""
    study = _study(spec, ledger, backend)
    _warn_if_withheld(study)
    return _device(study).plan(*study.stages().values())


def submit_jobs(
    spec: PathLike,
    ledger: PathLike | None = None,
    backend: str | None = None,
    max_qpu_seconds: float | None = None,
) -> Cost:
    """Send the jobs that the service does not have yet, and return their cost at once."""
    study = _study(spec, ledger, backend, max_qpu_seconds)
    _warn_if_withheld(study)
    return _device(study).submit(*study.stages().values())


def job_status(
    spec: PathLike | None,
    ledger: PathLike | None = None,
    backend: str | None = None,
    cancel: bool = False,
) -> list[Entry]:
    """The attempts of one spec, or with None of all, after fetching whatever has finished.

    With `cancel`, the jobs that are still unfinished are then cancelled.
    """
    if spec is None:
        checks.unused("without a spec", backend=backend)
        return _fetch(_existing(ledger), None, cancel)
    book, run = _run(spec, ledger, backend)
    return _fetch(book, run, cancel) if run else []


def collect_jobs(
    spec: PathLike | None, ledger: PathLike | None = None, backend: str | None = None
) -> Analysis:
    """The analysis, from the ledger. It trains and sends nothing, and once fetched works offline.

    `spec` may be a run's name, or None if the ledger holds one run. No other file is needed then.
    """
    if spec is None:
        runs = sorted({entry.run for entry in _existing(ledger).entries()})
        if len(runs) != 1:
            raise GenboundError(
                f"name a spec or one of the ledger's runs: {', '.join(runs) or 'it has none'}"
            )
        spec = runs[0]
    setup = None if _is_name(spec) else _setup(Path(spec), ledger, backend)
    book, run = _found(setup) if setup else _run(spec, ledger, backend)
    if run is None:
        raise PendingError("nothing has been submitted for this spec, its data and its circuit")
    _fetch(book, run, cancel=False)
    study = asked_study(book, run, setup) if setup else stored_study(book, run)
    with _device(study).offline():
        return study.measure()


def _warn_if_withheld(study: Study) -> None:
    """Before money is spent, and not only in the report."""
    doubts = [study.frozen.doubt(candidate.method) for candidate in study.frozen.candidates]
    if all(doubts):
        warnings.warn(f"this run's certificate will be withheld: {doubts[0]}", stacklevel=3)


def _is_name(spec: PathLike) -> bool:
    return Path(spec).name.startswith(PREFIX) and not Path(spec).exists()


def _run(spec: PathLike, ledger: PathLike | None, backend: str | None) -> tuple[Ledger, str | None]:
    """The ledger, and the name of the run in it that a spec or a name stands for."""
    if not _is_name(spec):
        return _found(_setup(Path(spec), ledger, backend))
    book, name = _existing(ledger), Path(spec).name
    backends = {entry.details["backend"] for entry in book.entries(run=name)}
    if not (backends or is_stored(book, name)):
        raise GenboundError(f"the ledger holds no submitted run {name}")
    if backend is not None and backends - {backend.lower()}:
        raise GenboundError(f"{name} ran on {min(backends)}, not on {backend}")
    return book, name


def _found(setup: Setup) -> tuple[Ledger, str | None]:
    book = Ledger(setup.spec.ledger or default_path())
    return book, find_run(book, setup)


def _study(
    spec: PathLike, ledger: PathLike | None, backend: str | None, budget: float | None = None
) -> Study:
    if _is_name(spec):
        book, name = _run(spec, ledger, backend)
        return stored_study(book, str(name), budget)
    return device_study(_setup(Path(spec), ledger, backend, budget))


def _setup(
    path: Path, ledger: PathLike | None, backend: str | None, budget: float | None = None
) -> Setup:
    values = {plain_key(key): value for key, value in read_toml(path).items()}
    for key in ("data", "circuit", "ledger"):
        name = values.get(key)
        if isinstance(name, str) and not (key == "data" and name.strip().lower() in BUILT_IN):
            values[key] = path.parent / Path(name.strip()).expanduser()
    given = {"ledger": ledger, "backend": backend, "max_qpu_seconds": budget}
    values |= {key: value for key, value in given.items() if value is not None}
    if not values.get("backend"):
        Spec.of({**values, "backend": "none"}, path.name)  # a mistyped key is the likelier cause
        raise GenboundError(f"{path.name}: backend is required")
    return Setup.read(Spec.of({"ledger": default_path(), **values}, path.name))


def _device(study: Study) -> Runtime:
    assert isinstance(study.frozen.runner, Runtime)
    return study.frozen.runner


def _existing(path: PathLike | None) -> Ledger:
    found = Path(path or default_path()).expanduser()
    if not found.is_file():
        raise GenboundError(f"there is no ledger at {found}; name one with --ledger")
    return Ledger(found)


def _fetch(ledger: Ledger, run: str | None, cancel: bool) -> list[Entry]:
    remotes: dict[str, Remote] = {}
    with ledger.lock:
        for entry in ledger.entries(run=run):
            name = entry.details["backend"]
            unfinished = entry.state in ("intended", "sent")
            if unfinished and entry.details["real"]:
                if name not in remotes:
                    remotes[name] = Remote(find_backend(name).service, ledger)
                remotes[name].cancel(entry) if cancel else remotes[name].refresh(entry)
    return ledger.entries(run=run)
