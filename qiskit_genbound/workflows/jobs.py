"""An analysis on a device, in steps that each work from a new process."""

import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.data.builtin import BUILT_IN
from qiskit_genbound.errors import GenboundError, PendingError
from qiskit_genbound.hardware import backends
from qiskit_genbound.hardware.cost import Cost
from qiskit_genbound.hardware.ledger import Entry, Ledger, default_path
from qiskit_genbound.hardware.remote import Remote, for_each
from qiskit_genbound.hardware.runtime import Runtime
from qiskit_genbound.hardware.service_errors import ServiceError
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
from qiskit_genbound.workflows.spec import BILLING, Spec
from qiskit_genbound.workflows.study import Study

PathLike = str | Path
Changes = dict[str, Any]


def plan_jobs(
    spec: PathLike, ledger: PathLike | None = None, backend: str | None = None, **changes: Any
) -> Cost:
    """What the spec would still cost, with and without copies, and who pays. Nothing is sent.

    Args:
        spec: The path of a job spec, or a run's name.
        ledger: The file of jobs; by default the spec's, or else the user's own.
        backend: A device's name, in place of the spec's.
        changes: Other keys of the spec to replace, such as `copies` or `instance`.

    Returns:
        The cost of the jobs that the ledger lacks.

    Raises:
        GenboundError: The spec is wrong, or its backend cannot be opened.

    Example:
        >>> from pathlib import Path
        >>> keys = ['data = "iris"', 'backend = "fake_manila"', "qfim_rows = 0"]
        >>> _ = Path("run.toml").write_text("\\n".join(keys))
        >>> gb.plan_jobs("run.toml", "jobs.sqlite").circuits
        65
    """
    study = _study(spec, _given(changes, ledger=ledger, backend=backend))
    return _device(study).plan(*study.stages().values())


def submit_jobs(
    spec: PathLike,
    ledger: PathLike | None = None,
    backend: str | None = None,
    max_qpu_seconds: float | None = None,
    **changes: Any,
) -> Cost:
    """Send the jobs that the service does not have yet, and return their cost without waiting.

    Args:
        spec: The path of a job spec, or a run's name.
        ledger: The file of jobs; by default the spec's, or else the user's own.
        backend: A device's name, in place of the spec's.
        max_qpu_seconds: The budget, in place of the spec's.
        changes: Other keys of the spec to replace, such as `copies` or `instance`.

    Returns:
        The cost of what was sent.

    Raises:
        GenboundError: The jobs do not fit the budget or the quota, and none was sent; or IBM
            refused one, and those before it are kept.
    """
    given = _given(changes, ledger=ledger, backend=backend, max_qpu_seconds=max_qpu_seconds)
    study = _study(spec, given)
    return _device(study).submit(*study.stages().values())


def job_status(
    spec: PathLike | None,
    ledger: PathLike | None = None,
    backend: str | None = None,
    cancel: bool = False,
    **changes: Any,
) -> list[Entry]:
    """List jobs, after fetching whatever has finished.

    Args:
        spec: The path of a job spec, a run's name, or None for all runs.
        ledger: The file of jobs; by default the spec's, or else the user's own.
        backend: A device's name, in place of the spec's.
        cancel: Then cancel the jobs that are still unfinished.
        changes: Other keys of the spec to replace, such as `copies` or `instance`.

    Returns:
        Each attempt, oldest first. If the service failed on one, its `note` says so.

    Raises:
        GenboundError: There is no such ledger or run, or the service failed on every unfinished
            job.
    """
    given = _given(changes, ledger=ledger, backend=backend)
    if spec is None:
        checks.unused("without a spec", backend=backend, copies=given.get("copies"))
        book, run = _existing(ledger), None
    else:
        book, run, _ = _run(spec, given)
        if run is None:
            return []
    errors, entries = _fetch(book, run, given.get("account"), cancel), book.entries(run=run)
    return [
        replace(e, note=f"not fetched: {errors[e.tag].reason}") if e.tag in errors else e
        for e in entries
    ]


def collect_jobs(
    spec: PathLike | None,
    ledger: PathLike | None = None,
    backend: str | None = None,
    **changes: Any,
) -> Analysis:
    """The analysis, from the ledger. It trains and sends nothing, and once fetched works offline.

    Args:
        spec: The path of a job spec; or a run's name, or None if the ledger holds one run, and then
            no other file is needed.
        ledger: The file of jobs; by default the spec's, or else the user's own.
        backend: A device's name, in place of the spec's.
        changes: Other keys of the spec to replace, such as `copies` or `instance`.

    Returns:
        What `analyze` would have returned.

    Raises:
        PendingError: Some jobs are not finished, or not submitted.
        GenboundError: A job failed, or there is no such ledger or run.
    """
    if spec is None:
        runs = sorted({entry.run for entry in _existing(ledger).entries()})
        if len(runs) != 1:
            raise GenboundError(
                f"name a spec or one of the ledger's runs: {', '.join(runs) or 'it has none'}"
            )
        spec = runs[0]
    given = _given(changes, ledger=ledger, backend=backend)
    book, run, setup = _run(spec, given)
    if run is None:
        raise PendingError("nothing has been submitted for this spec, its data and its circuit")
    errors = _fetch(book, run, given.get("account"), cancel=False)
    study = asked_study(book, run, setup) if setup else stored_study(book, run, {})
    try:
        with _device(study).offline():
            return study.measure()
    except PendingError as pending:
        raise next(iter(errors.values()), pending) from None


def _given(changes: Changes, **named: Any) -> Changes:
    return {key: value for key, value in {**changes, **named}.items() if value is not None}


def _is_name(spec: PathLike) -> bool:
    return Path(spec).name.startswith(PREFIX) and not Path(spec).exists()


def _run(spec: PathLike, given: Changes) -> tuple[Ledger, str | None, Setup | None]:
    """The ledger, the name of the run that a spec or a name stands for, and a spec's setup."""
    if not _is_name(spec):
        setup = _setup(Path(spec), given)
        book = Ledger(setup.spec.ledger or default_path())
        return book, find_run(book, setup), setup
    fixed = {key: given[key] for key in given.keys() - {"ledger", "backend", *BILLING}}
    checks.unused("with a run's name, since the run is settled", **fixed)
    book, name, backend = _existing(given.get("ledger")), Path(spec).name, given.get("backend")
    used = {entry.details["backend"] for entry in book.entries(run=name)}
    if not (used or is_stored(book, name)):
        raise GenboundError(f"the ledger holds no submitted run {name}")
    if backend is not None and used - {backend.lower()}:
        raise GenboundError(f"{name} ran on {min(used)}, not on {backend}")
    return book, name, None


def _study(spec: PathLike, given: Changes) -> Study:
    if _is_name(spec):
        book, name, _ = _run(spec, given)
        study = stored_study(book, str(name), {k: v for k, v in given.items() if k in BILLING})
    else:
        study = device_study(_setup(Path(spec), given))
    doubts = [study.frozen.doubt(candidate.method) for candidate in study.frozen.candidates]
    if all(doubts):  # said before money is spent, and not only in the report
        warnings.warn(f"this run's certificate will be withheld: {doubts[0]}", stacklevel=3)
    return study


def _setup(path: Path, given: Changes) -> Setup:
    values = {plain_key(key): value for key, value in read_toml(path).items()}
    for key in ("data", "circuit", "ledger"):
        name = values.get(key)
        if isinstance(name, str) and not (key == "data" and name.strip().lower() in BUILT_IN):
            values[key] = path.parent / Path(name.strip()).expanduser()
    values |= given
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


def _fetch(
    ledger: Ledger, run: str | None, account: str | None, cancel: bool
) -> dict[str, ServiceError]:
    """Returns the errors by tag. No backend is opened, so a retired device's jobs still come."""

    @cache
    def remote(name: str | None) -> Remote | GenboundError:
        try:
            return Remote(backends.open_service(name), ledger)
        except GenboundError as error:
            return error

    def follow(entry: Entry) -> None:
        found = remote(account or entry.details.get("account"))
        if isinstance(found, GenboundError):
            raise ServiceError(str(found), reason=str(found))
        found.cancel(entry) if cancel else found.refresh(entry)

    with ledger.lock:
        due = [
            entry for entry in ledger.entries(run=run) if entry.is_open and entry.details["real"]
        ]
        errors = for_each(due, follow)
    unfinished = {entry.tag for entry in due if entry.state in ("intended", "sent")}
    if unfinished and (unfinished <= errors.keys() or (cancel and unfinished & errors.keys())):
        raise next(error for tag, error in errors.items() if tag in unfinished)
    return errors
