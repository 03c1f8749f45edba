"""Quantum Fisher information from shots, and proved error certificates for quantum models."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `genbound --help` and `bounds` do not wait for Qiskit.
_HOMES = {
    "errors": ["GenboundError", "LimitError", "PendingError"],
    "threads": ["limit_threads"],
    "bounds.result": ["Bound"],
    "models.model": ["Model"],
    "models.files": ["load_model"],
    "models.library": [
        "paper_model",
        "pauli_model",
        "reuploading_model",
        "scaled_model",
        "amplitude_model",
    ],
    "models.noise": ["Depolarizing"],
    "models.networks": ["from_feature_map", "from_qnn"],
    "runners.aer": ["Aer"],
    "simulator.runner": ["Simulator", "exact_twin"],
    "hardware.runtime": ["Runtime"],
    "geometry.estimates": ["Estimate", "expectation", "gradient"],
    "geometry.fisher": ["Fisher"],
    "geometry.diagonal": ["FisherDiagonal"],
    "geometry.qfim": ["qfim"],
    "geometry.twin_fit.fit": ["FittedTwin", "fit_twin"],
    "geometry.reduction": ["Reduction", "without_redundant"],
    "geometry.classical": ["classical_fim"],
    "geometry.effective_dimension": ["effective_dimension"],
    "geometry.lipschitz": ["lipschitz", "sampled_lipschitz"],
    "geometry.local_region": ["local_region"],
    "data.tables": ["read_table"],
    "data.dataset": ["Dataset"],
    "data.builtin": ["load_dataset"],
    "training.fitting": ["train"],
    "training.loss_gradient": ["loss_gradient"],
    "training.scaler": ["AngleScaler"],
    "certificates.certificate": ["Certificate"],
    "certificates.certify": ["certify"],
    "certificates.split": ["Split"],
    "certificates.predictor": ["Predictor"],
    "certificates.gaps": ["gap_bound"],
    "certificates.forecast": ["samples_needed"],
    "certificates.shot_curve": ["error_against_shots"],
    "estimators.quantum": ["QuantumClassifier", "QuantumRegressor"],
    "estimators.any_estimator": ["certify_estimator"],
    "estimators.comparison": ["Comparison", "compare"],
    "certificates.storage.files": ["load", "save"],
    "workflows.analyze": ["analyze"],
    "workflows.curves": ["error_curves"],
    "papers.paper_bounds": ["paper_bounds"],
    "papers.rademacher": ["rademacher"],
    "workflows.sweep": ["sweep"],
    "report.reproduction": ["reproduce"],
    "workflows.jobs": ["collect_jobs", "job_status", "plan_jobs", "submit_jobs"],
    "report.output": ["write_report"],
}
_MODULES = {"bounds": "bounds", "methods": "certificates.methods", "plots": "report.plots"}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted([*_HOME_OF, *_MODULES])


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_MODULES.get(name) or _HOME_OF[name]}")
    globals()[name] = module if name in _MODULES else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
