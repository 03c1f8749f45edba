"""Reads one PUB's result, with standard errors that allow for mitigation."""

import re
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.runners.pubs import Raw, to_raw

_MOST_DECAY = 10.0


def read_result(result: Any, options: Options) -> Raw:
    """`to_raw`, and for mitigated means their standard errors as "stds"."""
    raw = to_raw(result)
    if not options.mitigates:
        return raw
    data = result.data
    if "evs_noise_factors" not in data:
        # The spread between twirled blocks is a poor estimate where there are few of them.
        return {**raw, "stds": np.fmax(data.stds, data.ensemble_standard_error).T}
    used = result.metadata["resilience"]["zne"]["extrapolators"]
    means, errors = _extrapolated(data, np.asarray(used, str), options.noise_factors)
    return {"means": means.T, "stds": errors.T}


def _extrapolated(data: Any, used: Array, factors: list[float]) -> tuple[Array, Array]:
    """Runtime's own error is that of a fit to three points, which can be 0 or infinite.

    So each noise factor's error is carried through the fit instead. Where the fit failed, the
    straight line stands in, since the job is paid for.
    """
    points, spreads = data.evs_noise_factors, data.ensemble_stds_noise_factors
    means = np.where(np.isfinite(data.evs), data.evs, points @ _weights(factors, 1))
    errors = np.empty(means.shape)
    for name in np.unique(used).tolist():
        degree = re.fullmatch(r"polynomial_degree_(\d+)", name)
        weights = _weights(factors, int(degree[1]) if degree else 1) * spreads
        if "exponential" in name:  # a straight line through the logarithms
            weights *= np.abs(means[..., None] / np.abs(points).clip(1e-9)).clip(1, _MOST_DECAY)
        errors = np.where(used == name, np.linalg.norm(weights, axis=-1), errors)
    return means, errors


def _weights(factors: list[float], degree: int) -> Array:
    """Those of each point in a least-squares polynomial's value at zero noise."""
    return np.linalg.pinv(np.vander(factors, degree + 1))[-1]
