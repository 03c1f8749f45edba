"""What an analysis found, and its report as plain data."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.data.labels import distinct_labels
from qiskit_genbound.display import Readable
from qiskit_genbound.estimators.baseline import Baseline
from qiskit_genbound.geometry.estimates import Estimate
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.lipschitz import largest_norm
from qiskit_genbound.geometry.reduction import Reduction
from qiskit_genbound.workflows.advice import Advice
from qiskit_genbound.workflows.qfim_summary import fisher_dict, reduction_dict
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.summary import summary_text

FORMAT, FORMAT_VERSION = "genbound-report", 5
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


@dataclass(frozen=True, repr=False)
class Analysis(Readable):
    """What `analyze` found.

    Attributes:
        setup: The options, with the data and the model that follow from them.
        frozen: The predictors as they were before counting, with their splits and their runner.
        certificate: The bound on the error, with its predictor.
        train_error: The exact loss of the trained weights on the rows that trained them.
        gradients: Parameter-shift gradients on the QFIM's rows.
        qfim: The matrix, or for a wide circuit the bounds on its diagonal.
        simulated_qfim: For a device, the exact matrix under its calibration.
        published: The papers' formulas. None of them bounds the error rate.
        notes: What was left out, and why.
        advice: What to do next, the best step first.
        fitted_qfim: With shots, that of a twin fitted to others. No formula uses it.
        reduction: If the QFIM may be singular, the model without its redundant weights.
        qfim_reason: Why the QFIM has the method that it has.
        baseline: How the predictor compares with a classical one.
    """

    setup: Setup
    frozen: Frozen
    certificate: Certificate
    train_error: float | None
    gradients: Estimate | None
    qfim: Fisher | None
    simulated_qfim: Fisher | None
    published: dict[str, Bound]
    notes: list[str]
    advice: list[Advice]
    fitted_qfim: Fisher | None = None
    reduction: Reduction | None = None
    qfim_reason: str = ""
    baseline: Baseline | None = None

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data; docs/formats.md lists the keys.

        Returns:
            What report.json holds.
        """
        data, model, found = self.setup.dataset, self.frozen.model, self.certificate
        circuit = circuit_of(found.predictor)
        scaler = circuit and circuit.preprocessor
        gradients = self.gradients and {
            **vars(self.gradients),
            "largest_norm": largest_norm(self.gradients.value),
        }
        contradicted = bool(
            self.qfim and self.fitted_qfim and self.qfim.contradicts(self.fitted_qfim)
        )
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "data": data.name,
            "rows": len(data.y),
            "features": list(data.X.columns),
            "label": data.label,
            "classes": distinct_labels(data.y) if found.predictor.task.zero_one else None,
            "notes": [*data.notes, *self.notes],
            "preprocessing": scaler.describe() if scaler else None,
            "model": {
                "qubits": model.n_qubits,
                "inputs": model.n_inputs,
                "weights": model.n_weights,
                "head": None if circuit is None or circuit.head is None else circuit.head.size,
            },
            "train_error": self.train_error,
            "counted_error": found.terms.get("error_rate", found.empirical),
            "advice": list(map(vars, self.advice)),
            "certificate": found.to_dict(),
            "baseline": self.baseline and {**vars(self.baseline), "sentence": str(self.baseline)},
            "gradients": gradients,
            "qfim": fisher_dict(self.qfim, reason=self.qfim_reason),
            "fitted_qfim": fisher_dict(self.fitted_qfim, contradicted_by_qfim=contradicted),
            "simulated_qfim": fisher_dict(self.simulated_qfim),
            "reduction": reduction_dict(self.reduction),
            "published": {key: vars(bound) for key, bound in self.published.items()},
            "settings": self.setup.spec.values(),
            "versions": {name: version(name) for name in _PACKAGES},
        }

    def summary(self, formulas: bool = False) -> str:
        """What `genbound analyze` prints.

        Args:
            formulas: List every published formula, and not only each paper's smallest gap.

        Returns:
            The text.
        """
        return summary_text(self.to_dict(), formulas)

    def __str__(self) -> str:
        return self.summary()
