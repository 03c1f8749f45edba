"""The certificate methods, and what it takes to write another. Theorems: docs/theorems.md."""

# Importing a method registers it, and messages and forecasts list them in this order.
# ruff: noqa: I001
from qiskit_genbound.certificates.methods.base import Count, Method, Proposal
from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.methods.progressive import Progressive
from qiskit_genbound.certificates.methods.occam import Occam
from qiskit_genbound.certificates.methods.pac_bayes import PacBayes
from qiskit_genbound.certificates.methods.net import Net
from qiskit_genbound.certificates.methods.gap import Chaining, Local, TraceNorm
from qiskit_genbound.certificates.methods.best import Best
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.split import Rows

__all__ = [
    "Best",
    "Call",
    "Chaining",
    "CircuitPredictor",
    "Count",
    "Holdout",
    "Local",
    "Method",
    "Net",
    "Occam",
    "PacBayes",
    "Problem",
    "Progressive",
    "Proposal",
    "Rows",
    "TraceNorm",
]
