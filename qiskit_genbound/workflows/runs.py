"""Finds a spec's run in a ledger, or trains it and stores it there.

A run is found by what the user asked for: the options given, the rows, and a circuit of their own.
No default takes part, so a change of defaults never parts a spec from the jobs that it paid for.
"""

import hashlib
import json
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from qiskit_genbound.data.writing import to_json
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.hardware.backends import is_fake
from qiskit_genbound.hardware.ledger import Ledger, default_path
from qiskit_genbound.workflows.run_records import study_from_record, study_to_record
from qiskit_genbound.workflows.runs_version_1 import (
    WeightsMissingError,
    old_setup,
    old_study,
    unrecorded,
)
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.study import Study

# A run of format 1 is stored under its bare name.
PREFIX, _REQUEST, _STUDY = "run-", "request of ", "study of "


def device_study(setup: Setup) -> Study:
    """The spec's study as its ledger has it; trained and stored first if it is new."""
    spec = setup.spec
    if spec.ledger is None and is_fake(spec.backend or ""):
        return Study.train(setup, setup.runner())
    ledger = Ledger(spec.ledger or default_path())
    name = find_run(ledger, setup)
    if name is None:
        spec.check_used()  # not for a stored run, whose spec must keep finding it
        name = PREFIX + _digest(_request(setup))[:10]
        _store(ledger, name, setup, Study.train(setup, setup.runner(name)))
    return stored_study(ledger, name, spec.max_qpu_seconds, by_name=False)


def find_run(ledger: Ledger, setup: Setup) -> str | None:
    """The name of the run that was asked for in the same way, if there is one."""
    for name in ledger.keys(PREFIX):
        ledger.remember(_REQUEST + name, partial(_old_request, ledger, name))
    ours = _request(setup)
    said = set(ours["given"]) | (setup.spec.model_fields_set & set(ours["choices"]))
    for key in ledger.keys(_REQUEST):
        theirs = ledger.record(key)
        with ledger.reading():
            either = said.union(theirs["given"])
            if ours["content"] == theirs["content"] and all(
                ours["choices"].get(option) == theirs["choices"].get(option) for option in either
            ):
                return key.removeprefix(_REQUEST)
    old, name = unrecorded(setup)
    if is_stored(ledger, name) or not ledger.entries(run=name):
        return None
    try:
        _store(ledger, name, setup, old_study(old, name))
    except WeightsMissingError:  # that name ignored the angles' expressions: it is another run's
        return None
    return name


def is_stored(ledger: Ledger, name: str) -> bool:
    """Whether the ledger has a run of that name."""
    return bool(ledger.keys(_STUDY + name) or ledger.keys(name))


def stored_study(
    ledger: Ledger, name: str, budget: float | None = None, by_name: bool = True
) -> Study:
    """The study of that run. One of format 1 is brought up to date, and kept so.

    Only a run that is asked for `by_name` falls back on the budget that it was stored with.
    """

    def migrated() -> Any:
        if (record := ledger.record(name)) is None:
            raise GenboundError(f"the ledger holds no submitted run {name}")
        with ledger.reading(name):
            setup = old_setup(record)[0]
            here = replace(setup, spec=setup.spec.model_copy(update={"ledger": ledger.path}))
            return _plain(old_study(here, name))

    record = ledger.remember(_STUDY + name, migrated)
    with ledger.reading(name):
        allowed = record["spec"]["max_qpu_seconds"] if budget is None and by_name else budget
        return study_from_record(record, name, {"ledger": ledger.path, "max_qpu_seconds": allowed})


def _old_request(ledger: Ledger, name: str) -> dict[str, Any]:
    record = ledger.record(name)
    with ledger.reading(name):
        return _request(*old_setup(record))


def _request(setup: Setup, given: Collection[str] | None = None) -> dict[str, Any]:
    choices, rows = setup.spec.choices(), setup.dataset.to_record()
    circuit = setup.model.meaning_key if setup.own_model else None
    content = _digest([rows["X"], rows["y"], circuit])
    given = setup.spec.choices(only_given=True) if given is None else given
    return {"content": content, "choices": choices, "given": sorted(set(given) & set(choices))}


def _store(ledger: Ledger, name: str, asked: Setup, study: Study) -> None:
    ledger.remember(_STUDY + name, lambda: _plain(study))
    ledger.remember(_REQUEST + name, lambda: _request(asked))  # last: it makes the run findable


def _plain(study: Study) -> Any:
    return json.loads(to_json(study_to_record(study)))


def _digest(content: Any) -> str:
    return hashlib.sha256(to_json(content).encode()).hexdigest()
