"""The rates that best explain some counts, with the size of each kind of noise learned too.

A few circuits cannot fix hundreds of rates. Rates of one kind share a mean and a spread, and the
spread is set by the counts' evidence, so a kind that the device lacks shrinks to nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import lsq_linear, minimize

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.twin_fit.family import Family

# In logarithms: how far a kind's spread is expected to lie from its usual one, and at most.
_DOUBT, _SMALLEST, _LARGEST = 1.5, -4.0, 3.0


@dataclass(frozen=True)
class FittedRates:
    """The most likely rates, and square roots of their covariance before and after the counts."""

    rates: Array
    prior: Array
    root: Array


def posterior(family: Family, curvature: Array, pull: Array) -> FittedRates:
    """For a log-likelihood of pull @ rates - rates @ curvature @ rates / 2."""
    names = [
        (site.name, kind.rstrip(" 01") if site.name != "readout" else "")
        for site, kind in family.rates
    ]
    kinds = np.unique([" ".join(name) for name in names], return_inverse=True)[1]
    same, sizes = kinds[:, None] == kinds, np.bincount(kinds)[kinds]
    # The square root of 1 + `same`: a rate is its kind's mean plus a part of its own.
    shape = family.usual[:, None] * (np.eye(len(kinds)) + same * (np.sqrt(1 + sizes) - 1) / sizes)
    unit_curvature, unit_pull = shape.T @ curvature @ shape, pull @ shape

    def solved(logs: Array) -> tuple[Array, Array, float]:
        scales = np.exp(logs)[kinds]
        factor = cho_factor(np.eye(len(kinds)) + unit_curvature * scales * scales[:, None])
        inverse = cho_solve(factor, np.eye(len(kinds)))
        mean = inverse @ (scales * unit_pull)
        return mean, inverse, np.log(factor[0].diagonal()).sum() - mean @ (scales * unit_pull) / 2

    def surprise(logs: Array) -> tuple[float, Array]:
        mean, inverse, value = solved(logs)
        slopes = np.bincount(kinds, 1 - inverse.diagonal() - mean**2)
        return value + logs @ logs / (2 * _DOUBT**2), slopes + logs / _DOUBT**2

    start = np.zeros(kinds.max() + 1)
    bounds = [(_SMALLEST, _LARGEST)] * len(start)
    logs = minimize(surprise, start, jac=True, bounds=bounds, options={"maxiter": 40}).x
    prior = shape * np.exp(logs)[kinds]
    mean, inverse, _ = solved(logs)
    root = prior @ np.linalg.cholesky(inverse)
    # Decays cannot be negative: take the nearest allowed rates, by the posterior's measure.
    spread = np.linalg.norm(root, axis=1)
    whiten = np.linalg.inv(root / spread[:, None])
    allowed = family.least / spread, np.inf
    nearest = lsq_linear(whiten, whiten @ (prior @ mean / spread), allowed, tol=1e-8).x
    return FittedRates(np.maximum(nearest * spread, family.least), prior, root)
