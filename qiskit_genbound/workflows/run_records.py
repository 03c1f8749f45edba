"""A device's `Study` as plain data: its frozen predictors, its split, and what it measures."""

from dataclasses import asdict
from typing import Any

import numpy as np

from qiskit_genbound.certificates.counting import Candidate, Frozen
from qiskit_genbound.certificates.freezing import KNOWN_LABELS
from qiskit_genbound.certificates.methods.base import resolve
from qiskit_genbound.certificates.proposal_records import proposal_from_record, proposal_to_record
from qiskit_genbound.certificates.runner_records import noise_from_record, runner_to_record
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.data.groups import Groups
from qiskit_genbound.hardware.runtime import Runtime
from qiskit_genbound.hardware.work import JobLimits
from qiskit_genbound.models.records import model_from_record, model_to_record
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.workflows.qfim_choice import QfimChoice
from qiskit_genbound.workflows.setup import Setup, device_runner
from qiskit_genbound.workflows.spec import Spec
from qiskit_genbound.workflows.study import Study

# What a record of format 2 leaves unsaid.
_FORMAT_2 = {
    "groups": None,
    "doubt": None,
    "earlier": True,
    "metric": "error",
    "promises": [KNOWN_LABELS],
}


def study_to_record(study: Study) -> dict[str, Any]:
    """It needs none of the study's files."""
    setup, frozen, runner = study.setup, study.frozen, study.frozen.runner
    assert isinstance(runner, Runtime)
    split = frozen.split
    return {
        "spec": setup.spec.values(),
        "dataset": setup.dataset.to_record(),
        "model": model_to_record(setup.model),
        "from_objects": setup.from_objects,
        "design": {name: getattr(setup, name) for name in ("own_model", "head", "scaled")},
        "runner": {
            **runner_to_record(runner, frozen.model),
            "options": runner.options,
            "job_limits": asdict(runner.job_limits),
        },
        "order": split.order,
        "groups": split.groups and vars(split.groups),
        "doubt": split.doubt,
        "earlier": split.earlier,
        "metric": frozen.metric,
        "promises": frozen.promises,
        "candidates": [
            {
                "method": candidate.method.name,
                # A runner among the options has done its work, since the predictor is frozen.
                "options": {
                    k: v for k, v in candidate.method.options().items() if not isinstance(v, Runner)
                },
                "uncounted": candidate.split.uncounted,
                "share": candidate.share,
                "proposal": proposal_to_record(candidate.proposal),
            }
            for candidate in frozen.candidates
        ],
        "probed": study.probed,
        "qfim": study.qfim and asdict(study.qfim),
        "notes": study.notes,
    }


def study_from_record(record: dict[str, Any], name: str, places: dict[str, Any]) -> Study:
    """The inverse of `study_to_record`. `places` replace keys of the stored spec."""
    record = {**_FORMAT_2, **record}
    spec, stored = Spec.of({**record["spec"], **places}), record["runner"]
    data, model = Dataset.from_record(record["dataset"]), model_from_record(record["model"])
    runner = device_runner(spec, stored["shots"], stored["options"], name)
    runner.noise = noise_from_record(stored["noise"])
    runner.job_limits = JobLimits(**stored["job_limits"])

    order = np.array(record["order"])
    if len(np.unique(order)) < len(order) or not 0 <= order.min() <= order.max() < len(data.y):
        raise ValueError("its split does not fit its rows")
    groups = record["groups"] and Groups.from_record(record["groups"])
    split = Split(
        Rows(data.X, data.y)[order],
        order,
        None,
        groups,
        doubt=record["doubt"],
        earlier=record["earlier"],
    )
    split = split.trusted(spec.independent)
    candidates = [
        Candidate(
            resolve(entry["method"], entry["options"]),
            proposal_from_record(entry["proposal"], runner),
            split.setting_aside(entry["uncounted"]).thinned(),
            entry["share"],
        )
        for entry in record["candidates"]
    ]
    frozen = Frozen(
        candidates,
        split,
        model,
        runner,
        spec.delta,
        spec.seed,
        record["metric"],
        tuple(record["promises"]),
    )
    setup = Setup(
        spec, data, model, from_objects=record["from_objects"], **record.get("design", {})
    )
    if "qfim" not in record:  # before format 5
        options = record["qfim_options"]
        record["qfim"] = options and {"options": options, "rows": record["probed"]}
    choice = QfimChoice(**record["qfim"]) if record["qfim"] else None
    return Study(setup, frozen, record["probed"], choice, record["notes"])
