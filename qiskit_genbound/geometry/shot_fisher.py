"""Any Fisher matrix from shots: the estimate, its standard errors and a rank that knows the noise.

Each circuit's shots come in independent batches. Products of derivatives are taken only across
different batches, because within one, shot noise squared would inflate the matrix.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.budget import ShotBudget
from qiskit_genbound.geometry.estimates import shifted
from qiskit_genbound.geometry.fisher import Fisher, gram
from qiskit_genbound.geometry.readout import inflation, parities_of
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.runners.protocol import Request, Runner
from qiskit_genbound.simulator.sampling import probabilities

# The tail of the noise's norm is a little heavier than Student's, so this gives under 1%.
_RANK_TAIL = 5e-4
_NOISE_NUMBERS = 200_000
_FEWEST_BATCHES = 4


@dataclass(frozen=True)
class Design:
    """What to measure for one kind of matrix.

    Attributes:
        method: The name of the result.
        bases: Each reads all the parities of the same number of bits.
        features: A linear map from outcome frequencies (..., bases, outcomes) to (..., features).
        metric: One of `metrics`.
        slots: The slots to shift.
        sampled_bases: The bases are a random sample, and each fills its own block of features.
        patches: How many copies are read apart. Their bases then follow one another in `features`.
    """

    method: str
    bases: tuple[Basis, ...]
    features: Callable[[Array], Array]
    metric: Callable[[Array, Array, int | None], Array]
    slots: Array
    sampled_bases: bool = False
    patches: int = 1


def fisher_request(model: Model, weights: Array, X: Array, shots: int, design: Design) -> Request:
    """For each row and batch, the unshifted circuit and then each slot shifted up and down."""
    if shots < 4:
        raise GenboundError(f"a Fisher matrix needs at least 4 shots a circuit, not {shots}")
    batches = _batches(model, len(X), shots, design)
    circuits = len(X) * batches * (1 + 2 * len(design.slots))
    size = batches * _numbers_a_batch(model, len(X), design)
    limits.check_array(size, "this Fisher matrix from shots", "use fewer rows or bases")
    angles = model.angles(weights, X)
    table = np.repeat(with_shifts(angles, design.slots), batches, axis=0)
    flat = table.reshape(circuits, angles.shape[1])
    return Request(flat, design.bases, shots // batches, by_patch=design.patches > 1)


def with_shifts(angles: Array, slots: Array) -> Array:
    """Each row and then its `shifted` copies, shaped (rows, 1 + 2 slots, angles)."""
    moved = shifted(angles, slots).reshape(len(angles), 2 * len(slots), angles.shape[1])
    return np.hstack([angles[:, None], moved])


def shots_within(total: int, model: Model, rows: int, design: Design, copies: int) -> int:
    """The most shots for each circuit and basis that take no more than `total` in all."""
    circuits = rows * (1 + 2 * len(design.slots)) * len(design.bases)
    ShotBudget(total=total).check(circuits * _FEWEST_BATCHES * copies)
    batches = _batches(model, rows, total // circuits, design)
    if copies == 1:
        return total // circuits
    ShotBudget(total=total).check(circuits * _batches(model, rows, total, design) * copies)
    return total // circuits // (batches * copies) * batches * copies


def _batches(model: Model, rows: int, shots: int, design: Design) -> int:
    # Few rows need more batches for their standard errors to be steady.
    wanted = 16 if rows <= 2 else 8 if rows < 8 else _FEWEST_BATCHES
    fitting = limits.ARRAY_BYTES // (8 * _numbers_a_batch(model, rows, design))
    return min(shots, wanted, max(fitting, _FEWEST_BATCHES))


def _numbers_a_batch(model: Model, rows: int, design: Design) -> int:
    cells = design.patches * len(design.bases) * 2 ** len(design.bases[0].axes)
    return rows * (1 + 2 * len(design.slots)) * max(4 * cells, model.angles.n_slots)


def measure_fisher(
    model: Model, weights: Array, X: Array, runner: Runner, shots: int, design: Design
) -> Fisher:
    """Measure the matrix with `shots` shots for each circuit and basis."""
    rows, slots = len(X), design.slots
    if not len(slots):
        return Fisher.exact(np.zeros((model.n_weights,) * 2), design.method, rows)
    request = fisher_request(model, weights, X, shots, design)
    batches, outcomes = _batches(model, rows, shots, design), 2 ** len(design.bases[0].axes)
    readings = runner.measure(model, [request])[0]
    each, spent = readings[0].shots, sum(reading.spent for reading in readings)
    shape = rows, batches, -1, design.patches * len(design.bases), outcomes
    frequencies = probabilities(parities_of(readings), clip=not runner.corrects_readout).reshape(
        shape
    )

    def derivatives(half_differences: Array) -> Array:
        """(rows, any, slots, bases, outcomes) to (rows, any, weights, features)."""
        by_slot = design.features(half_differences).swapaxes(-1, -2)
        return model.angles.chain_slots(by_slot, slots, weights, X).swapaxes(-1, -2)

    centres = design.features(frequencies[:, :, 0])
    slopes = derivatives((frequencies[:, :, 1::2] - frequencies[:, :, 2::2]) / 2)
    moments = _estimate(design, centres, slopes, each * batches)

    singular = np.sqrt(np.linalg.eigvalsh(gram(slopes.mean(axis=1)) / rows).clip(0))
    effective = each * batches / design.patches / inflation(readings)
    threshold = _noise_norm(frequencies[:, :, 1:].mean(axis=1).clip(0), effective, derivatives)
    gain = np.trace(moments[0]) / np.sum(singular**2) if singular.any() else 0.0
    return Fisher(
        moments[0],
        moments[1],
        design.method,
        rows,
        spent,
        *moments[2:],
        shot_floor=float(max(gain, 0) * threshold**2),
        resolved=int(np.sum(singular > threshold)),
    )


def _estimate(
    design: Design, centres: Array, slopes: Array, shots: int
) -> tuple[Array, Array, float, float | None]:
    """The matrix, its standard errors, and those of its trace from shots and from rows."""
    rows, batches, d, _ = slopes.shape
    total, variance, traces, trace_variance = np.zeros((d, d)), np.zeros((d, d)), [], 0.0
    for centre, slope in zip(centres, slopes):
        mean_centre = centre.mean(axis=0)
        vectors = design.metric(mean_centre[None], slope.reshape(1, batches * d, -1), shots)
        vectors = vectors.reshape(batches, d, -1)
        # with_rest[k] sums the products of batch k with every other batch, both ways round.
        with_rest = _symmetric(vectors @ (vectors.sum(axis=0) - vectors).swapaxes(1, 2)) * 2
        pairs = with_rest.sum(axis=0) / 2
        matrix = pairs / (batches * (batches - 1))

        # Jackknives: over the batches of the derivatives, then over those of the state.
        replicas = [(pairs - with_rest) / ((batches - 1) * (batches - 2))]
        others = (batches * mean_centre - centre) / (batches - 1)
        moved = design.metric(others, np.repeat(slope.mean(axis=0)[None], batches, axis=0), shots)
        replicas.append(moved @ moved.swapaxes(1, 2))
        # The metric is curved in the measured state; the same replicas remove that bias.
        at_mean = vectors.mean(axis=0)
        matrix -= (batches - 1) * (replicas[1].mean(axis=0) - at_mean @ at_mean.T)
        variance += (batches - 1) * sum(part.var(axis=0) for part in replicas)
        trace_variance += (batches - 1) * sum(np.einsum("kii->k", p).var() for p in replicas)
        total += matrix
        traces.append(np.trace(matrix))
    variance, trace_variance = variance / rows**2, trace_variance / rows**2
    by_rows = row_error(traces, trace_variance)
    if design.sampled_bases:
        count = len(design.bases)
        blocks = slopes.mean(axis=1).reshape(rows, d, count, -1)
        by_basis = np.array([gram(blocks[:, :, k]) for k in range(count)]) * count / rows
        variance += by_basis.var(axis=0, ddof=1) / count
        trace_variance += np.einsum("kii->k", by_basis).var(ddof=1) / count
    return total / rows, np.sqrt(variance), math.sqrt(trace_variance), by_rows


def row_error(traces: list[float], shot_variance: float) -> float | None:
    """The standard error of the rows' mean trace, less what shots add to their scatter."""
    if len(traces) < 2:
        return None
    return math.sqrt(max(float(np.var(traces, ddof=1)) / len(traces) - shot_variance, 0))


def _noise_norm(frequencies: Array, shots: float, derivatives: Callable[[Array], Array]) -> float:
    """A level that the norm of the derivatives' shot noise passes in under 1% of runs.

    By Weyl's inequality, noise cannot lift more singular values than the true rank above its own
    norm. That norm is found by simulating the noise of the observed frequencies.
    """
    rows, circuits, bases, outcomes = frequencies.shape
    # The added counts keep the noise of an outcome that did not come up from being taken as zero.
    pooled = (frequencies[:, 0::2] + frequencies[:, 1::2]) * shots + 2
    pooled /= pooled.sum(axis=-1, keepdims=True)
    random = np.random.default_rng(0)
    draws = int(np.clip(_NOISE_NUMBERS // pooled.size, 12, 400))
    step = max(1, _NOISE_NUMBERS // pooled.size)
    norms: list[float] = []
    for start in range(0, draws, step):
        shape = (rows, min(step, draws - start), circuits // 2, bases, outcomes)
        # Multinomial noise at the pooled frequencies; its covariance is at least the pair's mean.
        noise = random.standard_normal(shape) * np.sqrt(pooled)[:, None]
        noise -= pooled[:, None] * (noise @ np.ones(outcomes))[..., None]
        vectors = derivatives(noise / math.sqrt(2 * shots))
        products = (vectors @ vectors.swapaxes(-1, -2)).mean(axis=0)
        norms.extend(np.sqrt(np.linalg.eigvalsh(products)[:, -1].clip(0)))
    return noise_level(norms)


def noise_level(norms: Any) -> float:
    """From simulated norms of some noise, a level that the real one passes in under 1% of runs."""
    reach = -stdtrit(len(norms) - 1, _RANK_TAIL) * math.sqrt(1 + 1 / len(norms))
    return float(np.mean(norms) + reach * np.std(norms, ddof=1))


def _symmetric(matrices: Array) -> Array:
    return (matrices + matrices.swapaxes(-1, -2)) / 2
