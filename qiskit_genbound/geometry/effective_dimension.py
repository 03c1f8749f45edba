"""The effective dimension of Abbas et al., as qiskit-machine-learning defines it."""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry import metrics
from qiskit_genbound.geometry.estimates import outputs, shift_gradient
from qiskit_genbound.geometry.fisher import checked_call, gram
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner


def effective_dimension(model: Model, weights: Any, X: Any, runner: Runner, n: Any) -> Any:
    """2 log(mean_w sqrt(det(I + c F(w)))) / log c, with c = n / (2 pi log n).

    F is the classical Fisher matrix, averaged over X and scaled so that its mean trace is d. An
    observable in [-1, 1] stands for the two chances (1 +- f) / 2. Outputs that are themselves the
    chances of all outcomes, as from a `SamplerQNN`, are taken as they are.

    Args:
        model: The circuit, with its inputs, weights and observables.
        weights: One vector for the local effective dimension, or a sample of them, one in each row,
            for the global one.
        X: Rows of angles, with a column for each of the model's inputs.
        runner: Where the circuits run.
        n: The size of the data set, or an array of sizes.

    Returns:
        A number, or an array shaped like `n`.

    Raises:
        GenboundError: `n` is below 19, or an observable can leave [-1, 1].
        LimitError: The circuit is past the runner's reach.
    """
    samples = np.atleast_2d(checks.finite("weights", weights))
    sizes = checks.finite("n", n)
    if sizes.min() < 19:
        raise GenboundError("n must be at least 19, where n / (2 pi log n) passes 1")
    if np.abs(model.output_ranges).max() > 1 + 1e-9:
        raise GenboundError("the effective dimension needs observables between -1 and 1")
    X = checked_call(model, samples[0], X, runner)[1]
    matrices = np.array([_fisher(model, model.check_weights(w), X, runner) for w in samples])
    mean_trace = np.einsum("kii->k", matrices).mean()
    spectra = np.linalg.eigvalsh(matrices).clip(0) * (model.n_weights / (mean_trace or np.inf))
    scale = sizes / (2 * np.pi * np.log(sizes))
    volumes = np.log1p(np.multiply.outer(scale, spectra)).sum(axis=-1) / 2
    return 2 * (logsumexp(volumes, axis=-1) - np.log(len(samples))) / np.log(scale)


def _fisher(model: Model, weights: Array, X: Array, runner: Runner) -> Array:
    if runner.direct:
        values, slopes = runner.direct.jacobian(model, weights, X)
    else:
        values = outputs(model, weights, X, runner).value
        slopes = shift_gradient(model, weights, X, runner, runner.shots).value
    if model.output_ranges.min() < -1e-9 or model.single_output:
        values, slopes = np.hstack([1 + values, 1 - values]) / 2, np.hstack([slopes, -slopes]) / 2
    return gram(metrics.classical(values, slopes.swapaxes(1, 2), runner.shots)) / len(X)
