"""Everything that decides an analysis, and the data, model and runner that follow from it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from qiskit.circuit.library import IGate

from qiskit_genbound import checks
from qiskit_genbound.data.builtin import BUILT_IN, load_dataset
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.data.tables import read_table
from qiskit_genbound.data.writing import to_json
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning import defaults
from qiskit_genbound.learning.certify import METHODS, fewest_uncounted, shuffled_order
from qiskit_genbound.models.files import load_model
from qiskit_genbound.models.library import paper_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Depolarizing
from qiskit_genbound.models.records import edited_record, model_from_record, model_to_record
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.studies.settings import Settings

Count = Annotated[int, Field(ge=1)]
DEFAULT_SHOTS = 4096
_MOST_WHOLE_LABELS = 20


class Spec(Settings):
    """The options of `genbound analyze`, which are also the keys of a job spec."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    data: str | Path
    label: str | int | None = None
    classes: list[str | int] | None = None
    features: list[str | int] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str | None = None
    task: Literal["auto", "classification", "regression"] = "auto"
    scale: bool = True
    circuit: str | Path | None = None
    inputs: str = "x"
    observable: list[str] | None = None
    model: Literal["paper", "reuploading"] | None = None
    qubits: Count | None = None
    layers: Count | None = None
    noise: Annotated[float, Field(ge=0, le=1)] | None = None
    noise_at: Literal["ends", "gates", "barriers"] = "ends"
    runner: Literal["aer", "simulator", "exact"] | None = None
    primitive: Literal["sampler", "estimator"] = "sampler"
    shots: Annotated[int, Field(ge=1, le=10**9)] | None = None
    qfim_rows: Annotated[int, Field(ge=0)] = 8
    qfim_shots: Annotated[int, Field(ge=4, le=10**9)] | None = None
    method: str = "holdout"
    optimizer: str | None = None
    early_stop: bool = False
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05
    seed: Annotated[int, Field(ge=0)] = 0
    backend: str | None = None
    layout: list[int] | None = None
    options: dict[str, Any] | None = None
    max_qpu_seconds: Annotated[float, Field(ge=0)] | None = None
    ledger: str | Path | None = None

    def check_used(self, own_data: bool = False, own_model: bool = False) -> None:
        """Refuse an option that nothing would read. The flags say what was passed as an object."""
        reading = ("label", "features", "decimal", "sheet", "encoding")
        simulated = self.runner_kind in ("simulator", "exact")
        idle = {
            "for a Dataset, which is read already": (own_data, (*reading, "classes")),
            "for a built-in data set": (self.built_in is not None, reading),
            "with a Model": (own_model, ("circuit", "inputs", "observable", "qubits", "layers")),
            "without a circuit file": (not self.circuit, ("inputs",)),
            "without noise": (self.noise is None, ("noise_at",)),
            f'for the runner "{self.runner_kind}"': (simulated, ("primitive",)),
            "without a QFIM from shots": (
                not self.qfim_rows or self.runner_kind == "exact",
                ("qfim_shots",),
            ),
        }
        given = self.model_dump(exclude_defaults=True)
        for reason, (applies, names) in idle.items():
            if applies:
                checks.unused(reason, **{name: given.get(name) for name in names})

    @property
    def built_in(self) -> str | None:
        """The name of the built-in set, if `data` is one."""
        name = str(self.data).lower().replace("_", "-")
        return name if name in BUILT_IN and isinstance(self.data, str) else None

    @property
    def runner_kind(self) -> str:
        """The runner, if it is left to the method to decide."""
        needs_exact = self.method in METHODS and METHODS[self.method].needs_exact_values
        usual = "exact" if needs_exact and not self.shots else "aer"
        return "backend" if self.backend else self.runner or usual


@dataclass(frozen=True)
class Setup:
    """A spec with its files read. `from_objects` says that the spec alone cannot repeat it."""

    spec: Spec
    dataset: Dataset
    model: Model
    from_objects: bool = False

    @classmethod
    def read(
        cls, spec: Spec, dataset: Dataset | None = None, model: Model | None = None
    ) -> "Setup":
        """Read the data and the circuit that the spec names, unless they are given."""
        _check_combination(spec)
        rows = dataset or _read_data(spec)
        return cls(spec, rows, model or _build_model(spec, rows), bool(dataset or model))

    def to_record(self) -> dict[str, Any]:
        """A form that JSON can hold, and that needs none of the files."""
        parts = (
            self.spec.model_dump(mode="json"),
            self.dataset.to_record(),
            model_to_record(self.model),
        )
        return dict(zip(("spec", "dataset", "model"), parts))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Setup":
        """The inverse of `to_record`."""
        if "reading" not in record["dataset"]:  # format 1, whose devices ran no delays
            model = edited_record(
                record["model"], lambda op, _: IGate() if op.name == "delay" else op
            )
            record = {**record, "model": model, "dataset": {**record["dataset"], "reading": None}}
        return cls(
            Spec(**record["spec"]),
            Dataset.from_record(record["dataset"]),
            model_from_record(record["model"]),
        )

    @property
    def run(self) -> str:
        """Names this analysis in a ledger. Its budget and the places of its files play no part."""
        spec = self.spec.model_dump(
            exclude={"data", "circuit", "max_qpu_seconds", "ledger"}, exclude_defaults=True
        )
        rows = self.dataset.to_record()
        content = to_json(
            [spec, rows["X"], rows["y"], self.model.gates_key, self.model.outputs_key]
        )
        return f"run-{hashlib.sha256(content.encode()).hexdigest()[:10]}"

    def runner(self) -> Runner:
        """Where the spec measures."""
        spec, shots = self.spec, self.spec.shots or DEFAULT_SHOTS
        if spec.backend:
            from qiskit_genbound.hardware.runtime import Runtime

            where = (spec.layout, spec.seed, spec.ledger, spec.max_qpu_seconds)
            return Runtime(
                spec.backend, shots, spec.primitive, *where, options=spec.options, run=self.run
            )
        noise = None if spec.noise is None else Depolarizing(spec.noise, spec.noise_at)
        if spec.runner_kind != "aer":
            return Simulator(noise, None if spec.runner_kind == "exact" else shots, spec.seed)
        from qiskit_genbound.runners.aer import Aer

        return Aer(noise, shots, spec.seed, spec.primitive)

    def certify_options(self, runner: Runner, whole: Dataset | None = None) -> dict[str, Any]:
        """Keyword arguments of `certify`. For a part of `whole`, that decides the task."""
        spec, data = self.spec, self.dataset
        options: dict[str, Any] = {
            "task": "classification",
            "training": {"optimizer": spec.optimizer},
            "early_stop": spec.early_stop,
        }
        if spec.scale:
            options["preprocessor"] = defaults.default_scaler(
                self.model, data.X, not data.shared_unit
            )
        if not _is_regression(spec, whole or data):
            options["classes"] = np.unique((whole or data).y)
        else:
            if data.y.dtype.kind == "U":
                raise GenboundError(f"regression needs numbers, and {data.label} holds text")
            aside = fewest_uncounted(spec.method, len(data.y), runner)
            free = shuffled_order(len(data.y), spec.seed)[:aside]
            options |= {"task": "regression", "y_range": defaults.target_range(data.y[free])}
            options |= {} if spec.scale else {"uncounted": aside}
        return options


def _check_combination(spec: Spec) -> None:
    needs_backend = ("layout", "options", "max_qpu_seconds", "ledger")
    conflicts = {"backend": ("noise", "runner"), "circuit": ("model", "qubits", "layers")}
    for name in needs_backend:
        if getattr(spec, name) is not None and not spec.backend:
            raise GenboundError(f"{name} has no meaning without a backend")
    if spec.runner == "exact" and (spec.shots or spec.qfim_shots):
        raise GenboundError('the runner "exact" takes no shots; use the runner "simulator"')
    for name, others in conflicts.items():
        for other in others:
            if getattr(spec, name) and getattr(spec, other) is not None:
                raise GenboundError(
                    f"{name} and {other} cannot both be given: the {name} decides that"
                )


def _read_data(spec: Spec) -> Dataset:
    if spec.built_in:
        return load_dataset(spec.built_in, spec.classes)
    if not Path(spec.data).exists():
        raise GenboundError(f"{spec.data}: no such file, and not one of {', '.join(BUILT_IN)}")
    reading = {
        key: getattr(spec, key) for key in ("classes", "features", "decimal", "sheet", "encoding")
    }
    return read_table(spec.data, spec.label, **reading)


def _is_regression(spec: Spec, data: Dataset) -> bool:
    if spec.task != "auto" or data.y.dtype.kind == "U":
        return spec.task == "regression"
    return len(np.unique(data.y)) > (2 if data.y.dtype.kind == "f" else _MOST_WHOLE_LABELS)


def _build_model(spec: Spec, data: Dataset) -> Model:
    observable = spec.observable and (
        spec.observable if len(spec.observable) > 1 else spec.observable[0]
    )
    if spec.circuit:
        return load_model(spec.circuit, spec.inputs, observable)
    columns, classes = data.X.shape[1], 0 if _is_regression(spec, data) else len(np.unique(data.y))
    papers_task = data.name in ("iris", "digits") and classes == 2 and spec.qubits is None
    if spec.model == "paper" or (spec.model is None and papers_task):
        if spec.qubits not in (None, 2):
            raise GenboundError(
                'the paper\'s circuit has 2 qubits; use model "reuploading" for more'
            )
        # Its encoding adds up the features of each qubit, which would blur more PCA components.
        model = paper_model(columns if columns <= 4 or not spec.scale else 2, spec.layers or 2)
    else:
        qubits = spec.qubits or max(2, (classes - 1).bit_length())
        model = defaults.default_model(
            columns, classes, qubits, spec.layers or 3, reduce=spec.scale
        )
    return Model(model.circuit, model.inputs, model.weights, observable) if observable else model
