"""Quantum Fisher information from shots, and proved error certificates for quantum models."""

# Each name loads on first use, so that `genbound --help` and `bounds` do not wait for Qiskit.
lazy from qiskit_genbound import bounds, methods, plots
lazy from qiskit_genbound.bounds.result import Bound
lazy from qiskit_genbound.certificates.certificate import Certificate
lazy from qiskit_genbound.certificates.certify import certify
lazy from qiskit_genbound.certificates.class_table import ClassTable
lazy from qiskit_genbound.certificates.forecast import Forecast, Need, samples_needed
lazy from qiskit_genbound.certificates.gaps import gap_bound
lazy from qiskit_genbound.certificates.predictor import Predictor
lazy from qiskit_genbound.certificates.shot_curve import error_against_shots
lazy from qiskit_genbound.certificates.split import Split
lazy from qiskit_genbound.certificates.storage.files import load, save
lazy from qiskit_genbound.data.builtin import load_dataset
lazy from qiskit_genbound.data.dataset import Dataset
lazy from qiskit_genbound.data.tables import read_table
lazy from qiskit_genbound.errors import GenboundError, LimitError, PendingError
lazy from qiskit_genbound.estimators.any_estimator import certify_estimator
lazy from qiskit_genbound.estimators.baseline import Baseline
lazy from qiskit_genbound.estimators.comparison import Comparison, compare
lazy from qiskit_genbound.estimators.quantum import QuantumClassifier, QuantumRegressor
lazy from qiskit_genbound.geometry.classical import classical_fim
lazy from qiskit_genbound.geometry.diagonal import FisherDiagonal
lazy from qiskit_genbound.geometry.effective_dimension import effective_dimension
lazy from qiskit_genbound.geometry.estimates import Estimate, expectation, gradient
lazy from qiskit_genbound.geometry.fisher import Fisher
lazy from qiskit_genbound.geometry.lipschitz import lipschitz, sampled_lipschitz
lazy from qiskit_genbound.geometry.local_region import LocalRegion, local_region
lazy from qiskit_genbound.geometry.qfim import qfim
lazy from qiskit_genbound.geometry.reduction import Reduction, without_redundant
lazy from qiskit_genbound.geometry.twin_fit.fit import FittedTwin, fit_twin
lazy from qiskit_genbound.geometry.twin_fit.goodness import Goodness
lazy from qiskit_genbound.hardware.cost import Cost
lazy from qiskit_genbound.hardware.ledger import Entry
lazy from qiskit_genbound.hardware.runtime import Runtime
lazy from qiskit_genbound.models.files import load_model
lazy from qiskit_genbound.models.library import (
    amplitude_model,
    paper_model,
    pauli_model,
    reuploading_model,
    scaled_model,
)
lazy from qiskit_genbound.models.model import Model
lazy from qiskit_genbound.models.networks import from_feature_map, from_qnn
lazy from qiskit_genbound.models.noise import Depolarizing
lazy from qiskit_genbound.papers.paper_bounds import paper_bounds
lazy from qiskit_genbound.papers.rademacher import Bracket, rademacher
lazy from qiskit_genbound.report.output import write_report
lazy from qiskit_genbound.report.reproduction import Reproduction, reproduce
lazy from qiskit_genbound.runners.aer import Aer
lazy from qiskit_genbound.runners.protocol import Runner
lazy from qiskit_genbound.simulator.runner import Simulator, exact_twin
lazy from qiskit_genbound.threads import limit_threads
lazy from qiskit_genbound.training.fitting import Fit, train
lazy from qiskit_genbound.training.loss_gradient import loss_gradient
lazy from qiskit_genbound.training.scaler import AngleScaler
lazy from qiskit_genbound.workflows.advice import Advice
lazy from qiskit_genbound.workflows.analysis import Analysis
lazy from qiskit_genbound.workflows.analyze import analyze
lazy from qiskit_genbound.workflows.curves import error_curves
lazy from qiskit_genbound.workflows.jobs import collect_jobs, job_status, plan_jobs, submit_jobs
lazy from qiskit_genbound.workflows.sweep import sweep

__version__ = "0.2.0"
__all__ = [
    "Advice",
    "Aer",
    "Analysis",
    "AngleScaler",
    "Baseline",
    "Bound",
    "Bracket",
    "Certificate",
    "ClassTable",
    "Comparison",
    "Cost",
    "Dataset",
    "Depolarizing",
    "Entry",
    "Estimate",
    "Fisher",
    "FisherDiagonal",
    "Fit",
    "FittedTwin",
    "Forecast",
    "GenboundError",
    "Goodness",
    "LimitError",
    "LocalRegion",
    "Model",
    "Need",
    "PendingError",
    "Predictor",
    "QuantumClassifier",
    "QuantumRegressor",
    "Reduction",
    "Reproduction",
    "Runner",
    "Runtime",
    "Simulator",
    "Split",
    "amplitude_model",
    "analyze",
    "bounds",
    "certify",
    "certify_estimator",
    "classical_fim",
    "collect_jobs",
    "compare",
    "effective_dimension",
    "error_against_shots",
    "error_curves",
    "exact_twin",
    "expectation",
    "fit_twin",
    "from_feature_map",
    "from_qnn",
    "gap_bound",
    "gradient",
    "job_status",
    "limit_threads",
    "lipschitz",
    "load",
    "load_dataset",
    "load_model",
    "local_region",
    "loss_gradient",
    "methods",
    "paper_bounds",
    "paper_model",
    "pauli_model",
    "plan_jobs",
    "plots",
    "qfim",
    "rademacher",
    "read_table",
    "reproduce",
    "reuploading_model",
    "sampled_lipschitz",
    "samples_needed",
    "save",
    "scaled_model",
    "submit_jobs",
    "sweep",
    "train",
    "without_redundant",
    "write_report",
]
