# The public names. Type checkers read them here, and so does `__init__.py`.
from . import bounds, methods, plots
from .bounds.result import Bound
from .certificates.certificate import Certificate
from .certificates.certify import certify
from .certificates.class_table import ClassTable
from .certificates.forecast import Forecast, Need, samples_needed
from .certificates.gaps import gap_bound
from .certificates.predictor import Predictor
from .certificates.shot_curve import error_against_shots
from .certificates.split import Split
from .certificates.storage.files import load, save
from .data.builtin import load_dataset
from .data.dataset import Dataset
from .data.tables import read_table
from .errors import GenboundError, LimitError, PendingError
from .estimators.any_estimator import certify_estimator
from .estimators.baseline import Baseline
from .estimators.comparison import Comparison, compare
from .estimators.quantum import QuantumClassifier, QuantumRegressor
from .geometry.classical import classical_fim
from .geometry.diagonal import FisherDiagonal
from .geometry.effective_dimension import effective_dimension
from .geometry.estimates import Estimate, expectation, gradient
from .geometry.fisher import Fisher
from .geometry.lipschitz import lipschitz, sampled_lipschitz
from .geometry.local_region import LocalRegion, local_region
from .geometry.qfim import qfim
from .geometry.reduction import Reduction, without_redundant
from .geometry.twin_fit.fit import FittedTwin, fit_twin
from .geometry.twin_fit.goodness import Goodness
from .hardware.cost import Cost
from .hardware.ledger import Entry
from .hardware.runtime import Runtime
from .models.files import load_model
from .models.library import (
    amplitude_model,
    paper_model,
    pauli_model,
    reuploading_model,
    scaled_model,
)
from .models.model import Model
from .models.networks import from_feature_map, from_qnn
from .models.noise import Depolarizing
from .papers.paper_bounds import paper_bounds
from .papers.rademacher import Bracket, rademacher
from .report.output import write_report
from .report.reproduction import Reproduction, reproduce
from .runners.aer import Aer
from .runners.protocol import Runner
from .simulator.runner import Simulator, exact_twin
from .threads import limit_threads
from .training.fitting import Fit, train
from .training.loss_gradient import loss_gradient
from .training.scaler import AngleScaler
from .workflows.advice import Advice
from .workflows.analysis import Analysis
from .workflows.analyze import analyze
from .workflows.curves import error_curves
from .workflows.jobs import collect_jobs, job_status, plan_jobs, submit_jobs
from .workflows.sweep import sweep

__version__: str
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
