"""Each plot of a report. Every function draws on `ax`, or on a new figure, and returns the axes."""

from qiskit_genbound.report.plots import (
    bounds_against_gap,
    comparison,
    error_against_shots,
    error_curve,
    qfim_diagonal,
    qfim_heatmap,
    qfim_spectrum,
    sweep_curve,
    training_curve,
)

__all__ = [
    "bounds_against_gap",
    "comparison",
    "error_against_shots",
    "error_curve",
    "qfim_diagonal",
    "qfim_heatmap",
    "qfim_spectrum",
    "sweep_curve",
    "training_curve",
]
