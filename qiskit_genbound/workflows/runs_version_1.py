"""A run in a ledger of format 1, as a `Study`.

That format kept a run's spec, rows, circuit and trained weights, and left the rest to its defaults.
They are written out here, so that today's can change. Nothing is trained or sent.
"""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit.circuit.library import IGate

from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.counting import Candidate, Frozen
from qiskit_genbound.certificates.earlier_runs import never_trained
from qiskit_genbound.certificates.freezing import KNOWN_LABELS
from qiskit_genbound.certificates.methods.base import resolve
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.proposal_records import proposal_key, recalled
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.data.writing import to_json
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.shot_fisher import fisher_request
from qiskit_genbound.geometry.tomography import state_design
from qiskit_genbound.hardware.runtime import Runtime
from qiskit_genbound.hardware.work import JobLimits
from qiskit_genbound.models.library import paper_model, reuploading_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.records import edited_record, model_from_record
from qiskit_genbound.training.fitting import TrainingOptions
from qiskit_genbound.training.scaler import AngleScaler
from qiskit_genbound.training.task import Task, infer_task
from qiskit_genbound.workflows.qfim_choice import QfimChoice
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.spec import Spec
from qiskit_genbound.workflows.study import Study

# The value of each key that a spec left out, unless that was None.
_UNSAID = {
    "version": 1,
    "task": "auto",
    "scale": True,
    "inputs": "x",
    "noise_at": "ends",
    "primitive": "sampler",
    "qfim_rows": 8,
    "method": "holdout",
    "metric": "error",
    "copies": 1,
    "early_stop": False,
    "delta": 0.05,
    "seed": 0,
}
_SHOTS = 4096
_JOB_LIMITS = JobLimits(5_000_000, 3600, 2_000_000, 400_000_000, 100_000)
_BEST = {"holdout": 0.6, "progressive": 0.3, "occam": 0.05, "pac-bayes": 0.05}
_PREPROCESSING_ROWS = 40
_TURN = 0.8
_MOST_WHOLE_CLASSES = 20
_TOMOGRAPHY_QUBITS, _BASES, _QFIM_SHOTS_IN_ALL = 3, 27, 12_000_000


def old_setup(record: dict[str, Any]) -> tuple[Setup, set[str]]:
    """The run's setup, and the keys of its spec that the user gave."""
    # Its devices ran no delays, and an identity in their place leaves the same gates.
    circuit = edited_record(record["model"], lambda op, _: IGate() if op.name == "delay" else op)
    spec, data = (
        Spec.of(record["spec"]),
        Dataset.from_record({**record["dataset"], "reading": None}),
    )
    given = {key for key, value in record["spec"].items() if value != _UNSAID.get(key)}
    return Setup(spec, data, model_from_record(circuit), bool(spec.circuit)), given


def unrecorded(setup: Setup) -> tuple[Setup, str]:
    """What format 1 made of this spec, and its name for the run.

    Its `analyze` stored the jobs and the weights under that name, and no record of the run.
    """
    said = {k: v for k, v in setup.spec.choices().items() if k in setup.spec.model_fields_set}
    given = {key: value for key, value in said.items() if value != _UNSAID.get(key)}
    old = replace(setup, spec=setup.spec.model_copy(update={**_UNSAID, **said}))
    if not setup.own_model:
        old = replace(old, model=_default_model(old))
    rows, keys = old.dataset.to_record(), (old.model.gates_key, old.model.outputs_key)
    content = to_json(
        [given | dict.fromkeys(setup.spec.method_options), rows["X"], rows["y"], *keys]
    )
    return old, f"run-{hashlib.sha256(content.encode()).hexdigest()[:10]}"


def _default_model(setup: Setup) -> Model:
    spec, data = setup.spec, setup.dataset
    columns, classes = data.X.shape[1], 0 if _is_regression(setup) else len(np.unique(data.y))
    papers_task = data.name in ("iris", "digits") and classes == 2 and spec.qubits is None
    if spec.model == "paper" or (spec.model is None and papers_task):
        model = paper_model(columns if columns <= 4 or not spec.scale else 2, spec.layers or 2)
    else:
        width = spec.qubits or max(2, (classes - 1).bit_length())
        most = max(2 * width, min(3 * width, 8)) if spec.scale else columns
        model = reuploading_model(width, min(columns, most), spec.layers or 3)
    if not spec.observable or len(spec.observable[0]) != model.n_qubits:
        return model
    observable = spec.observable if len(spec.observable) > 1 else spec.observable[0]
    return Model(model.circuit, model.inputs, model.weights, observable)


def _is_regression(setup: Setup) -> bool:
    labels = np.unique(setup.dataset.y)
    most = {"f": 2, "U": len(labels)}.get(labels.dtype.kind, _MOST_WHOLE_CLASSES)
    return len(labels) > most if setup.spec.task == "auto" else setup.spec.task == "regression"


def old_study(setup: Setup, name: str) -> Study:
    """The study that was submitted, from the weights in the spec's ledger."""
    spec, data = setup.spec, setup.dataset
    with_shots = spec.model_copy(update={"shots": spec.shots or _SHOTS})
    runner = replace(setup, spec=with_shots).runner(name)
    assert isinstance(runner, Runtime)
    runner.job_limits = _JOB_LIMITS
    shares = _BEST if spec.method == "best" else {spec.method: 1.0}
    split = replace(
        Split.shuffled(data.X, data.y, spec.seed, independent=True), independent=False, earlier=True
    )
    fewest = min(_uncounted(method, len(data.y), True) for method in shares)
    model, task = _task(setup, split.setting_aside(fewest))
    blank = CircuitPredictor(
        model,
        task,
        runner,
        np.empty(0),
        np.empty(0),
        early_stop=spec.early_stop,
        columns=list(data.X),
    )

    def candidate(method: str) -> Candidate:
        reserved = not (spec.scale or task.zero_one)
        own = split.setting_aside(
            fewest if reserved else _uncounted(method, len(data.y), spec.scale)
        )
        uploads = len(model.angles.input_slots) / max(model.n_inputs, 1)
        scaler = AngleScaler(model.n_inputs, _TURN / max(uploads, 1.0), not data.shared_unit)
        problem = Problem(
            replace(blank, preprocessor=scaler.fit(own.free.X) if spec.scale else None),
            Call(spec.scale, exact=False),
            len(own.counted),
            len(own.free),
            spec.delta * shares[method],
            weights=None,
            train_runner=None,
            training=TrainingOptions(optimizer=spec.optimizer),
            random=np.random.default_rng(0),
        )
        chosen = resolve(method, {})
        key = proposal_key(problem, own, chosen, spec.seed)
        proposal = runner.recall(
            lambda: key, never_trained, vars, lambda found: recalled(found, problem)
        )
        return Candidate(chosen, proposal, own, shares[method])

    with runner.offline():
        frozen = Frozen(
            list(map(candidate, shares)),
            split,
            model,
            runner,
            spec.delta,
            spec.seed,
            promises=(KNOWN_LABELS,),
        )
        notes = ["the training error, gradients and QFIM are those of the hold-out model"]
        study = Study(setup, frozen, 0, None, notes if spec.method == "best" else [])
        return _with_geometry(study) if spec.qfim_rows and model.weights else study


def _uncounted(method: str, rows: int, preprocessing: bool) -> int:
    quarter = max(1, round(rows / 4))
    for_scaler = min(_PREPROCESSING_ROWS, quarter) if preprocessing else 0
    return {"holdout": quarter, "progressive": max(1, round(rows / 10), for_scaler)}.get(
        method, for_scaler
    )


def _task(setup: Setup, split: Split) -> tuple[Model, Task]:
    if not _is_regression(setup):
        return infer_task(
            setup.model, setup.dataset.y, "classification", np.unique(setup.dataset.y)
        )
    low, high = float(split.free.y.min()), float(split.free.y.max())
    room = (high - low) / 4 or 1.0
    return infer_task(
        setup.model, setup.dataset.y, "regression", None, (low - room, high + room), "squared"
    )


def _with_geometry(study: Study) -> Study:
    spec, model, runner = study.setup.spec, study.frozen.model, study.frozen.runner
    rows, shots = min(spec.qfim_rows, len(study.setup.dataset.y)), spec.shots or _SHOTS
    wide = model.n_qubits > _TOMOGRAPHY_QUBITS
    method, bases = ("hilbert-schmidt", _BASES) if wide else ("sld", None)
    try:
        design = state_design(model, runner, method, bases)
        fisher_request(*study.point(rows), max(shots, 4), design)
    except LimitError as error:
        return replace(study, probed=rows, notes=[f"no QFIM: {error}", *study.notes])
    circuits = rows * min(3**model.n_qubits, _BASES) * (1 + 2 * len(model.angles.trained_slots))
    chosen = int(np.clip(_QFIM_SHOTS_IN_ALL // circuits // 16 * 16, 64, shots))
    each = spec.qfim_shots or (max(shots, 4) if spec.shots else chosen)
    return replace(
        study, probed=rows, qfim=QfimChoice({"method": method, "shots": each, "bases": bases}, rows)
    )
