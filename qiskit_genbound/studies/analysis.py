"""The main job: train, measure gradients and the QFIM, evaluate the papers' formulas, certify."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from qiskit_genbound.bounds import Bound
from qiskit_genbound.data.dataset import Dataset
from qiskit_genbound.display import Readable
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.estimates import Estimate, gradient
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.lipschitz import largest_norm
from qiskit_genbound.geometry.qfim import exact_route, measurable_method, qfim, qfim_request
from qiskit_genbound.geometry.tomography import SAMPLED_BASES
from qiskit_genbound.learning.certificate import Certificate
from qiskit_genbound.learning.certify import prepare
from qiskit_genbound.models.model import Model
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.studies.paper_bounds import THRESHOLD, paper_bounds, pauli_bounds
from qiskit_genbound.studies.settings import checked
from qiskit_genbound.studies.spec import Setup, Spec
from qiskit_genbound.studies.summary import summary_text

FORMAT, FORMAT_VERSION = "genbound-report", 1
_PACKAGES = (
    "qiskit-genbound",
    "qiskit",
    "qiskit-aer",
    "qiskit-ibm-runtime",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
)
# With no shots given, a large circuit's QFIM gets fewer than the default, to stay near this total.
_QFIM_SHOTS_IN_ALL = 12_000_000


@dataclass(frozen=True, repr=False)
class Analysis(Readable):
    """What `analyze` found.

    Attributes:
        train_error: The exact loss of the trained weights on the rows that trained them.
        gradients: Parameter-shift gradients on the QFIM's rows.
        simulated_qfim: For a device, the exact matrix under its calibration.
        published: The papers' formulas. None of them bounds the error rate.
    """

    setup: Setup
    certificate: Certificate
    train_error: float
    gradients: Estimate | None
    qfim: Fisher | None
    simulated_qfim: Fisher | None
    published: dict[str, Bound]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data; docs/formats.md lists the keys."""
        data, model, found = self.setup.dataset, self.certificate.predictor.model, self.certificate
        gradients = self.gradients and {
            **vars(self.gradients),
            "largest_norm": largest_norm(self.gradients.value),
        }
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "data": data.name,
            "rows": len(data.y),
            "features": list(data.X.columns),
            "label": data.label,
            "classes": np.unique(data.y) if found.predictor.task.zero_one else None,
            "notes": [*data.notes, *self.notes],
            "preprocessing": scaler.describe()
            if (scaler := found.predictor.preprocessor)
            else None,
            "model": {
                "qubits": model.n_qubits,
                "inputs": model.n_inputs,
                "weights": model.n_weights,
            },
            "train_error": self.train_error,
            "counted_error": found.empirical,
            "certificate": found.to_dict(),
            "gradients": gradients,
            "qfim": _fisher_dict(self.qfim),
            "simulated_qfim": _fisher_dict(self.simulated_qfim),
            "published": {key: vars(bound) for key, bound in self.published.items()},
            "settings": self.setup.spec.model_dump(mode="json"),
            "versions": {name: version(name) for name in _PACKAGES},
        }

    def __str__(self) -> str:
        return summary_text(self.to_dict())


def analyze(data: Any, model: Model | str | None = None, **options: Any) -> Analysis:
    """What `genbound analyze` does. The options are that command's, with _ for -.

    Args:
        data: A built-in set's name, a file, or a `Dataset`.
        model: A `Model`, "paper" or "reuploading".
    """
    dataset = data if isinstance(data, Dataset) else None
    own = model if isinstance(model, Model) else None
    values = {**options, "data": dataset.name if dataset else data, "model": None if own else model}
    spec = checked(Spec, values)
    spec.check_used(dataset is not None, own is not None)
    setup = Setup.read(spec, dataset, own)
    return Study(setup, setup.runner()).run()


class Study:
    """One analysis: trained in simulation on creation, with its measurements still to be made."""

    def __init__(self, setup: Setup, runner: Runner) -> None:
        spec, data = setup.spec, setup.dataset
        self.setup, self.runner, self.notes = setup, runner, []
        choices = setup.certify_options(runner)
        prepared = prepare(
            setup.model, data.X, data.y, runner, spec.method, spec.delta, spec.seed, **choices
        )
        self.job, predictor = prepared.first
        self.weights, self.rows = predictor.centres[-1], self.job.X[: spec.qfim_rows]
        self.stages: list[Callable[[], Any]] = [prepared.finish]
        model = self.job.model
        if len(self.rows) and model.weights:
            measure = (model, self.weights, self.rows, runner)
            self.stages.append(partial(gradient, *measure, method="parameter-shift"))
            method = measurable_method(model, runner)
            try:
                # A QFIM out of reach must not cost the user the certificate.
                qfim_request(*measure) if runner.shots else exact_route(model, runner, method)
                self.stages.append(partial(qfim, *measure, method, shots=self._qfim_shots()))
            except LimitError as error:
                self.notes.append(f"no QFIM: {error}")

    def run(self) -> Analysis:
        """Measure, waiting for a device if need be, and put the results together."""
        with progress_bar("Measuring", len(self.stages), None) as advance:
            results = self.runner.together(
                [partial(_then, stage, advance) for stage in self.stages]
            )
        certificate, (gradients, fisher) = results[0], [*results, None, None][1:3]
        job, twin = self.job, exact_twin(self.runner)
        trained_on = slice(job.uncounted if self.setup.spec.method in ("holdout", "best") else None)
        outputs = twin.values(job.model, self.weights, job.X[trained_on])
        train_error = float(job.task.losses(outputs, job.targets[trained_on]).mean())

        simulated, sizes = None, {"n": certificate.n, "delta": certificate.delta}
        if fisher is None:
            published = pauli_bounds(job.model, self.weights, job.X, self.runner, **sizes)
        else:
            measured = {"fisher": fisher, "gradients": gradients}
            published = paper_bounds(
                job.model, self.weights, job.X, self.runner, **sizes, **measured
            )
            if self.setup.spec.backend:
                with suppress(LimitError):
                    simulated = qfim(job.model, self.weights, self.rows, twin, fisher.method)
        notes = list(self.notes)
        if self.setup.spec.method == "best":
            notes.append("the training error, gradients and QFIM are those of the hold-out model")
        return Analysis(
            self.setup, certificate, train_error, gradients, fisher, simulated, published, notes
        )

    def _qfim_shots(self) -> int | None:
        spec, model = self.setup.spec, self.job.model
        if not self.runner.shots or spec.qfim_shots or spec.shots:
            return self.runner.shots and (spec.qfim_shots or max(self.runner.shots, 4))
        bases = min(3**model.n_qubits, SAMPLED_BASES)
        circuits = len(self.rows) * bases * (1 + 2 * len(model.angles.trained_slots))
        return int(np.clip(_QFIM_SHOTS_IN_ALL // circuits // 16 * 16, 64, self.runner.shots))


def _then(stage: Callable[[], Any], advance: Callable[[], None]) -> Any:
    result = stage()
    advance()
    return result


def _fisher_dict(fisher: Fisher | None) -> dict[str, Any] | None:
    if fisher is None:
        return None
    names = (
        "name",
        "method",
        "rows",
        "shots",
        "rank",
        "participation_ratio",
        "trace",
        "trace_stderr",
    )
    names += ("row_stderr", "noise_floor", "eigenvalues", "value", "stderr")  # type: ignore[assignment]
    found = {name: getattr(fisher, name) for name in names}
    return {**found, "threshold": THRESHOLD, "above_threshold": fisher.dimension_above(THRESHOLD)}
