"""The data, the model, the method and the runner that follow from a spec."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.certificates.freezing import for_metric, freeze
from qiskit_genbound.certificates.methods.base import Method, free_rows, resolve
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.checks import Array
from qiskit_genbound.data.builtin import BUILT_IN, load_dataset
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.data.labels import distinct_labels, is_quantity, present_labels
from qiskit_genbound.data.tables import read_table
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.estimators import defaults
from qiskit_genbound.estimators.tuning import with_best_scale
from qiskit_genbound.models.files import load_model
from qiskit_genbound.models.library import paper_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Depolarizing
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator, exact_twin
from qiskit_genbound.workflows.spec import BILLING, DEFAULT_SHOTS, Spec
lazy from qiskit_genbound.hardware.runtime import Runtime
lazy from qiskit_genbound.runners.aer import Aer

_PAPER_LAYERS = 2


@dataclass(frozen=True)
class Setup:
    """A spec with its files read.

    Attributes:
        own_model: The user chose the circuit, so no default had a say in it.
        from_objects: The spec alone cannot repeat it.
        head: A linear head is trained too.
        scaled: The circuit is the `scaled_model`.
    """

    spec: Spec
    dataset: Dataset
    model: Model
    own_model: bool = False
    from_objects: bool = False
    head: bool = False
    scaled: bool = False

    @classmethod
    def read(cls, spec: Spec, dataset: Dataset | None = None, model: Model | None = None) -> Setup:
        """Read the data and the circuit that the spec names, unless they are given."""
        rows = dataset or read_data(spec)
        if spec.groups is not None and (dataset or spec.built_in):
            rows = rows.with_groups(str(spec.groups))
        name = None if model else _built_in(spec, rows)
        built, scaled = model or _build_model(spec, rows, name), name == "scaled"
        head = scaled and _takes_a_head(spec) if spec.head is None else spec.head
        return cls(
            spec, rows, built, bool(model or spec.circuit), bool(dataset or model), head, scaled
        )

    @property
    def is_regression(self) -> bool:
        """Whether the labels are amounts."""
        return _is_regression(self.spec, self.dataset, 1 if self.head else len(self.model.outputs))

    def on_rows(self, places: Array) -> Setup:
        """With those rows alone, and the task of the whole table."""
        task = "regression" if self.is_regression else "classification"
        spec = self.spec.model_copy(update={"task": task})
        rows = self.dataset.taking(places)
        model = self.model if self.own_model else _build_model(spec, rows, _built_in(spec, rows))
        return replace(self, spec=spec, dataset=rows, model=model)

    def runner(self, run: str | None = None) -> Runner:
        """Where the spec measures. `run` names a device's budget."""
        spec, shots = self.spec, self.spec.shots or DEFAULT_SHOTS
        if spec.backend:
            return device_runner(spec, shots, spec.options, run)
        noise = None if spec.noise is None else Depolarizing(spec.noise, spec.noise_at)
        return _simulation(spec.runner_kind, noise, shots, spec)

    def method(self, runner: Runner) -> Method:
        """The spec's method. A runner among its options is named, and simulates `runner`."""
        options = dict(self.spec.method_options)
        for name, value in options.items():
            if name.endswith("_runner") and isinstance(value, str):
                kind = checks.one_of(name, value, ("aer", "simulator", "exact"))
                shots = runner.shots or DEFAULT_SHOTS
                options[name] = _simulation(kind, exact_twin(runner).noise, shots, self.spec)
        return resolve(self.spec.method, options)

    def split(self) -> Split:
        """All the rows, shuffled by the spec's seed."""
        return _split(self.spec, self.dataset)

    def freeze(self, split: Split, runner: Runner, **changes: Any) -> Frozen:
        """The spec's predictors for some of its rows. `changes` replace options of `certify`."""
        spec = self.spec
        method = changes.pop("method", None) or self.method(runner)
        options = {"model": self.model, **self.certify_options(split, method, runner)}
        if self.own_model and spec.scale and not split.earlier:
            call = Call(True, exact=runner.exact)
            free = free_rows(for_metric(method, spec.metric, call), split, call)
            options = with_best_scale(split, free, options, runner, spec.seed)
        options = {"delta": spec.delta, **options, **changes}
        return freeze(X=split, y=None, runner=runner, method=method, seed=spec.seed, **options)

    def certify_options(self, split: Split, method: Method, runner: Runner) -> dict[str, Any]:
        """The options of `certify`. The task is that of the whole table, whatever the split has."""
        spec, data = self.spec, self.dataset
        options: dict[str, Any] = {
            "metric": spec.metric,
            "training": {"optimizer": spec.optimizer},
            "early_stop": spec.early_stop,
            "head": self.head and not split.earlier,
        }
        if spec.scale:
            options["preprocessor"] = defaults.default_scaler(
                self.model, data.X, not data.shared_unit, self.scaled and not split.earlier
            )
        if not self.is_regression:
            return {**options, "task": "classification", "classes": data.classes}
        if present_labels(data.y).dtype.kind == "U":
            raise GenboundError(f"regression needs numbers, and {data.label} holds text")
        call = Call(spec.scale, exact=runner.exact)
        return options | defaults.regression_options(split, method, call)


def device_runner(
    spec: Spec, shots: int, options: dict[str, Any] | None, run: str | None
) -> Runtime:
    """The spec's backend, with those shots and options."""
    billing = {name: getattr(spec, name) for name in BILLING}
    where = spec.primitive, spec.layout, spec.seed, spec.ledger
    return Runtime(
        spec.backend, shots, *where, copies=spec.copies, options=options, run=run, **billing
    )


def _split(spec: Spec, data: Dataset) -> Split:
    return Split.shuffled(data.X, data.y, spec.seed, independent=spec.independent)


def _class_count(spec: Spec, data: Dataset) -> int:
    """How many classes the certificate will list."""
    if (count := len(data.classes or distinct_labels(data.y))) <= 2 or data.classes:
        return count
    return len(defaults.listed_classes(_split(spec, data), *_method_and_call(spec)))


def _method_and_call(spec: Spec) -> tuple[Method, Call]:
    options = {k: v for k, v in spec.method_options.items() if not k.endswith("_runner")}
    call = Call(spec.scale, exact=spec.runner_kind == "exact")
    return for_metric(resolve(spec.method, options), spec.metric, call), call


def _simulation(kind: str, noise: Any, shots: int, spec: Spec) -> Runner:
    if kind != "aer":
        return Simulator(noise, None if kind == "exact" else shots, spec.seed)
    return Aer(noise, shots, spec.seed, spec.primitive)


def read_data(spec: Spec) -> Dataset:
    """The spec's built-in set or file."""
    if spec.built_in:
        return load_dataset(spec.built_in, spec.classes)
    if not Path(spec.data).exists():
        raise GenboundError(f"{spec.data}: no such file, and not one of {', '.join(BUILT_IN)}")
    reading = {
        key: getattr(spec, key)
        for key in ("classes", "features", "groups", "decimal", "sheet", "encoding")
    }
    return read_table(spec.data, spec.label, **reading)


def _is_regression(spec: Spec, data: Dataset, outputs: int) -> bool:
    if spec.task != "auto":
        return spec.task == "regression"
    return outputs == 1 and is_quantity(data.y)


def _takes_a_head(spec: Spec) -> bool:
    return defaults.takes_a_head(*_method_and_call(spec), {"optimizer": spec.optimizer})


def _classes(spec: Spec, data: Dataset) -> int:
    outputs = 1 if spec.head else len(spec.observable or [0])
    return 0 if _is_regression(spec, data, outputs) else _class_count(spec, data)


def _built_in(spec: Spec, data: Dataset) -> str | None:
    """The name of the circuit, unless it is a file's."""
    if spec.circuit or spec.model:
        return spec.model
    if data.name in ("iris", "digits") and spec.qubits is None and _classes(spec, data) == 2:
        return "paper"
    usual = not spec.observable and _takes_a_head(spec)
    return "scaled" if (usual if spec.head is None else spec.head) else "reuploading"


def _build_model(spec: Spec, data: Dataset, name: str | None) -> Model:
    observable = spec.observable and (
        spec.observable if len(spec.observable) > 1 else spec.observable[0]
    )
    if spec.circuit:
        return load_model(spec.circuit, spec.inputs, observable)
    columns = data.X.shape[1]
    if name == "paper":
        if spec.qubits not in (None, 2):
            raise GenboundError(
                'the paper\'s circuit has 2 qubits; use model "reuploading" for more'
            )
        # Its encoding adds up the features of each qubit, which would blur more PCA components.
        model = paper_model(
            columns if columns <= 4 or not spec.scale else 2, spec.layers or _PAPER_LAYERS
        )
    elif name == "scaled":
        model = defaults.head_model(
            defaults.coded_width(data.X), spec.qubits, spec.layers, spec.scale
        )
    elif name == "amplitude":
        model = defaults.encoded_model(
            columns, _classes(spec, data), spec.qubits, spec.layers, spec.scale
        )
    else:
        model = defaults.default_model(
            columns, _classes(spec, data), spec.qubits, spec.layers, spec.scale
        )
    return Model(model.circuit, model.inputs, model.weights, observable) if observable else model
