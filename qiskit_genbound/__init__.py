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
    "models.library": ["paper_model", "pauli_model", "reuploading_model"],
    "models.noise": ["Depolarizing"],
    "models.networks": ["from_feature_map", "from_qnn"],
    "runners.aer": ["Aer"],
    "simulator.runner": ["Simulator", "exact_twin"],
    "hardware.runtime": ["Runtime"],
    "geometry.estimates": ["Estimate", "expectation", "gradient"],
    "geometry.fisher": ["Fisher"],
    "geometry.qfim": ["qfim"],
    "geometry.classical": ["classical_fim"],
    "geometry.effective_dimension": ["effective_dimension"],
    "geometry.lipschitz": ["lipschitz", "sampled_lipschitz"],
    "geometry.local_region": ["local_region"],
    "data.tables": ["read_table"],
    "data.dataset": ["Dataset"],
    "data.builtin": ["load_dataset"],
    "learning.training": ["train"],
    "learning.loss_gradient": ["loss_gradient"],
    "learning.preprocessing": ["AngleScaler"],
    "learning.certificate": ["Certificate"],
    "learning.certify": ["certify"],
    "learning.gaps": ["gap_bound"],
    "learning.planning": ["samples_needed"],
    "learning.shot_curve": ["error_against_shots"],
    "learning.estimators": ["QuantumClassifier", "QuantumRegressor"],
    "learning.storage": ["load", "save"],
    "studies.analysis": ["analyze"],
    "studies.curves": ["error_curves"],
    "studies.paper_bounds": ["paper_bounds"],
    "studies.rademacher": ["rademacher"],
    "studies.sweep": ["sweep"],
    "report.reproduction": ["reproduce"],
    "studies.jobs": ["collect_jobs", "job_status", "plan_jobs", "submit_jobs"],
    "report.output": ["write_report"],
}
_MODULES = {"bounds": "bounds", "plots": "report.plots"}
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
