"""Finds a spec's run in a ledger, or trains it and stores it there.

A run is found by what the user asked for: the options given, the rows, and a circuit of their own.
No default takes part, so a change of defaults never parts a spec from the jobs that it paid for.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from qiskit_genbound.certificates.earlier_runs import WeightsMissingError, complete
from qiskit_genbound.certificates.split import ignoring
from qiskit_genbound.data.groups import attached_groups, groups_in
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.data.writing import to_json
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.hardware.backends import is_fake
from qiskit_genbound.hardware.ledger import Ledger, default_path
from qiskit_genbound.hardware.runtime import Runtime
from qiskit_genbound.workflows.run_records import study_from_record, study_to_record
from qiskit_genbound.workflows.runs_version_1 import (
    old_setup,
    old_study,
    unrecorded,
)
from qiskit_genbound.workflows.setup import Setup, read_data
from qiskit_genbound.workflows.spec import BILLING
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
    else:
        study = asked_study(ledger, name, setup)
        runner, model = study.frozen.runner, study.frozen.model
        assert isinstance(runner, Runtime)
        if not runner.can_move_off(runner.noise.compiled(model)):
            return study
        ledger.forget(_REQUEST + name, _STUDY + name, name)
    _store(ledger, name, setup, Study.train(setup, setup.runner(name)))
    return asked_study(ledger, name, setup)


def find_run(ledger: Ledger, setup: Setup) -> str | None:
    """The name of the run that was asked for in the same way, if there is one."""
    for name in ledger.keys(PREFIX):
        ledger.remember(_REQUEST + name, partial(_old_request, ledger, name))
    if found := _matching(ledger, setup, _request(setup)):
        return found
    if not (then := _as_first_read(setup)):
        return None
    if found := _matching(ledger, then, _request(then, earlier=True)):
        return found
    old, name = unrecorded(then)
    if is_stored(ledger, name) or not ledger.entries(run=name):
        return None
    try:
        _store(ledger, name, then, old_study(old, name), earlier=True)
    except WeightsMissingError:  # that name ignored the angles' expressions: it is another run's
        return None
    return name


def _matching(ledger: Ledger, setup: Setup, ours: dict[str, Any]) -> str | None:
    said = set(ours["given"]) | (setup.spec.model_fields_set & set(ours["choices"]))
    for key in ledger.keys(_REQUEST):
        theirs = ledger.record(key)
        with ledger.reading():
            choices = {"metric": "error", "copies": 1, **theirs["choices"]}
            if (
                ours["content"] == theirs["content"]
                and (theirs.get("earlier", True) or not ours["earlier"])
                and all(
                    ours["choices"].get(k) == choices.get(k) for k in said.union(theirs["given"])
                )
            ):
                return key.removeprefix(_REQUEST)
    return None


def _as_first_read(setup: Setup) -> Setup | None:
    """With the table that ledgers before format 3 hold: complete rows, subjects as features."""
    data, reading = setup.dataset, TableReading.of(setup.dataset.X)
    if setup.spec.metric != "error" or ((groups := attached_groups(data.X)) and groups.asked):
        return None
    if reading and reading.subjects and not setup.from_objects:
        features = [name for name in reading.names if name in (*data.X, *reading.subjects)]
        data = read_data(setup.spec.model_copy(update={"features": features, "label": data.label}))
    data = data.taking(complete(data.X, data.y))
    plain = data.X.reset_index(drop=True).infer_objects()
    plain.attrs = {}
    return replace(setup, dataset=replace(data, X=plain))


def asked_study(ledger: Ledger, name: str, setup: Setup) -> Study:
    """The stored study that a spec found, with the spec's billing and its word on the rows."""
    changes = {key: getattr(setup.spec, key) for key in (*BILLING, "independent")}
    study = stored_study(ledger, name, changes)
    stored, today = study.frozen.split, setup.split()
    doubt = stored.doubt or today.doubt or ignoring(None if stored.groups else today.groups)
    return replace(study, frozen=replace(study.frozen, split=replace(stored, doubt=doubt)))


def is_stored(ledger: Ledger, name: str) -> bool:
    """Whether the ledger has a run of that name."""
    return bool(ledger.keys(_STUDY + name) or ledger.keys(name))


def stored_study(ledger: Ledger, name: str, changes: Mapping[str, Any]) -> Study:
    """The study of that run, with `changes` to its spec. One of format 1 is brought up to date."""

    def migrated() -> Any:
        if (record := ledger.record(name)) is None:
            raise GenboundError(f"the ledger holds no submitted run {name}")
        with ledger.reading(name):
            setup = old_setup(record)[0]
            here = replace(setup, spec=setup.spec.model_copy(update={"ledger": ledger.path}))
            return _plain(old_study(here, name))

    record = ledger.remember(_STUDY + name, migrated)
    with ledger.reading(name):
        return study_from_record(record, name, {**changes, "ledger": ledger.path})


def _old_request(ledger: Ledger, name: str) -> dict[str, Any]:
    record = ledger.record(name)
    with ledger.reading(name):
        return _request(*old_setup(record), earlier=True)


def _request(
    setup: Setup, given: Collection[str] | None = None, earlier: bool = False
) -> dict[str, Any]:
    choices, rows = setup.spec.choices(), setup.dataset.to_record()
    content = [rows["X"], rows["y"], setup.model.meaning_key if setup.own_model else None]
    if not earlier:
        split = setup.split()
        groups = groups_in(setup.dataset.X) if split.groups else None
        if groups or len(split.rows) < len(rows["y"]):
            content += [len(split.rows), groups and groups.codes]
    given = setup.spec.choices(only_given=True) if given is None else given
    said = sorted(set(given) & set(choices))
    return {"content": _digest(content), "choices": choices, "given": said, "earlier": earlier}


def _store(ledger: Ledger, name: str, asked: Setup, study: Study, earlier: bool = False) -> None:
    ledger.remember(_STUDY + name, lambda: _plain(study))
    # Last, since it makes the run findable.
    ledger.remember(_REQUEST + name, lambda: _request(asked, earlier=earlier))


def _plain(study: Study) -> Any:
    return json.loads(to_json(study_to_record(study)))


def _digest(content: Any) -> str:
    return hashlib.sha256(to_json(content).encode()).hexdigest()
