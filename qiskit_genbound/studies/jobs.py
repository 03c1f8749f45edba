"""An analysis on a device, in steps that each work from a new process."""

from dataclasses import replace
from pathlib import Path

from qiskit_genbound.data.builtin import BUILT_IN
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.hardware.backends import find_backend
from qiskit_genbound.hardware.ledger import Entry, Ledger, default_path
from qiskit_genbound.hardware.remote import Remote
from qiskit_genbound.hardware.runtime import Runtime
from qiskit_genbound.hardware.work import Cost
from qiskit_genbound.studies.analysis import Analysis, Study
from qiskit_genbound.studies.settings import checked, read_toml
from qiskit_genbound.studies.spec import Setup, Spec

PathLike = str | Path


def plan_jobs(spec: PathLike, ledger: PathLike | None = None, backend: str | None = None) -> Cost:
    """What the spec would still cost. Nothing is sent."""
    runner, study = _study(_setup(spec, ledger, backend))
    return runner.plan(*study.stages)


def submit_jobs(
    spec: PathLike,
    ledger: PathLike | None = None,
    backend: str | None = None,
    max_qpu_seconds: float | None = None,
) -> Cost:
    """Send the jobs that the service does not have yet, and return their cost at once."""
    setup = _setup(spec, ledger, backend, max_qpu_seconds)
    runner, study = _study(setup)
    _ledger(setup).remember(setup.run, setup.to_record)
    return runner.submit(*study.stages)


def job_status(
    spec: PathLike | None,
    ledger: PathLike | None = None,
    backend: str | None = None,
    cancel: bool = False,
) -> list[Entry]:
    """The attempts of one spec, or with None of all, after fetching whatever has finished.

    With `cancel`, the jobs that are still unfinished are then cancelled.
    """
    setup = None if spec is None else _setup(spec, ledger, backend)
    book = _ledger(setup) if setup else _existing(ledger)
    return _fetch(book, setup.run if setup else None, cancel)


def collect_jobs(
    spec: PathLike | None, ledger: PathLike | None = None, backend: str | None = None
) -> Analysis:
    """The analysis, from the ledger. It sends nothing, and once all is fetched works offline.

    `spec` may be a run's name, or None if the ledger holds one run. No other file is needed then.
    """
    if spec is None:
        runs = sorted({entry.run for entry in _existing(ledger).entries()})
        if len(runs) != 1:
            raise GenboundError(
                f"name a spec or one of the ledger's runs: {', '.join(runs) or 'it has none'}"
            )
        spec = runs[0]
    setup = _setup(spec, ledger, backend)
    _fetch(_ledger(setup), setup.run, cancel=False)
    runner = setup.runner()
    assert isinstance(runner, Runtime)
    with runner.offline():
        return Study(setup, runner).run()


def _setup(
    spec: PathLike, ledger: PathLike | None, backend: str | None, budget: float | None = None
) -> Setup:
    path = Path(spec)
    given = {"ledger": ledger, "backend": backend, "max_qpu_seconds": budget}
    overrides = {key: value for key, value in given.items() if value is not None}
    if path.name.startswith("run-") and not path.exists():
        book = _existing(ledger)
        record = book.record(path.name)
        if record is None:
            raise GenboundError(f"the ledger holds no submitted run {path.name}")
        with book.reading(path.name):
            stored = Setup.from_record(record)
        return replace(
            stored, spec=stored.spec.model_copy(update={"ledger": default_path(), **overrides})
        )

    written = checked(Spec, read_toml(path), path.name)
    values = written.model_dump(exclude_defaults=True)
    for key in ("data", "circuit", "ledger"):
        if key in values and not (key == "data" and str(values[key]).lower() in BUILT_IN):
            values[key] = path.parent / Path(values[key]).expanduser()
    final = checked(Spec, {"ledger": default_path(), **values, **overrides}, path.name)
    if not final.backend:
        raise GenboundError(f"{path.name}: backend is required")
    setup = Setup.read(final)
    if _ledger(setup).record(setup.run) is None:  # an edit would part a spec from its paid run
        final.check_used()
    return setup


def _study(setup: Setup) -> tuple[Runtime, Study]:
    runner = setup.runner()
    assert isinstance(runner, Runtime)
    return runner, Study(setup, runner)


def _ledger(setup: Setup) -> Ledger:
    return Ledger(setup.spec.ledger or default_path())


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
