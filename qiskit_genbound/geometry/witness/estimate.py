"""The witness of the whole state, from counts or exactly."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.budget import ShotBudget
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.readout import Readout, group_frequencies, inflation
from qiskit_genbound.geometry.shot_fisher import noise_level, row_error
from qiskit_genbound.geometry.witness.bases import Frame, costs_in_all_bases
from qiskit_genbound.geometry.witness.design import WitnessDesign
from qiskit_genbound.geometry.witness.operators import (
    EXACT_RIDGE,
    Tangents,
    assembled,
    second_moments,
)
from qiskit_genbound.geometry.witness.rank import resolved_rank
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.protocol import Reading, Request, Runner

_FEWEST_REPLICAS, _MOST_REPLICAS = 32, 256
_NUMBERS_AT_ONCE = 2**21
_WATCHED_QUBITS = 7


@dataclass(frozen=True)
class _Counts:
    """One request's results, with its repeats pooled.

    Attributes:
        recorded: Each circuit's frequencies, shaped (circuits, bases, outcomes).
        corrected: The same without readout error.
        shots: Behind each circuit's, less one, and fewer if mitigation has added variance.
    """

    recorded: Array
    corrected: Array
    shots: Array
    readout: Readout

    @classmethod
    def of(
        cls, readings: Sequence[Reading], runs: Array, readout: Readout, group: tuple[int, ...]
    ) -> _Counts:
        frequencies = group_frequencies(readings, [group])[0]
        if runs.max() > 1:
            frequencies = np.add.reduceat(frequencies, runs.cumsum() - runs) / runs[:, None, None]
        shots = (runs * readings[0].shots - 1) / inflation(readings)
        return cls(readout.pooled(frequencies), readout.undone(frequencies), shots, readout)


def measure_witness(
    point: Point, runner: Runner, twin: Runner, budget: ShotBudget
) -> Callable[[], Fisher]:
    """Take the shots, and return what turns them into the matrix."""
    if budget.exact:
        return partial(_exact, point, runner, twin)
    design = WitnessDesign.settle(point, runner, twin, budget)
    requests = design.requests(point, runner)
    return partial(
        _estimate, point, runner, twin, design, requests, runner.measure(point.model, requests)
    )


def _exact(point: Point, runner: Runner, twin: Runner) -> Fisher:
    total = np.zeros((point.model.n_weights,) * 2)
    prices = EXACT_RIDGE * costs_in_all_bases(point.model.n_qubits)
    for row in range(len(point.X)):
        true, guess = (Tangents.of(point.states(r, row), point.chain(row)) for r in (runner, twin))
        total += true.witness(guess.operators(prices))
    return Fisher.exact(total / len(point.X), "witness", len(point.X))


def _estimate(
    point: Point,
    runner: Runner,
    twin: Runner,
    design: WitnessDesign,
    requests: list[Request],
    readings: list[list[Reading]],
) -> Fisher:
    rows, d, group = len(point.X), point.model.n_weights, point.qubits
    centre, shifted = (
        _Counts.of(
            found, runs, Readout.of(runner, point.model, ask.reads, group, frame.axes), group
        )
        for found, runs, ask, frame in zip(
            readings, design.runs, requests, (design.centre, design.shifted)
        )
    )
    random = np.random.default_rng(0)
    replicas = int(np.clip(2 * _NUMBERS_AT_ONCE // d**2, _FEWEST_REPLICAS, _MOST_REPLICAS))
    costly = d * 8 ** len(group) * rows * replicas > 10**9
    # All rows share the sampled bases, and so the luck of their draw.
    luck = random.standard_normal(
        (_FEWEST_REPLICAS if costly else replicas, len(design.centre.axes))
    )
    (value, expected, twins), noise = np.zeros((3, d, d)), np.zeros((replicas, d, d))
    traces = []
    with progress_bar("Witness", rows, None if len(group) >= _WATCHED_QUBITS else False) as advance:
        for row in range(rows):
            states, chain = point.states(twin, row), point.chain(row)
            guess = Tangents.of(states, chain)
            operators = guess.operators(design.ridge * design.shifted.costs)
            first = row * (len(states) - 1)
            slopes, slope_noise = _slopes(
                shifted, first, design.shifted, states[1:], operators, replicas, random
            )
            state, state_noise = _state(centre, row, design.centre, guess.state, luck, random)
            matrix = assembled(chain.T @ slopes, second_moments(operators, state[None])[0])
            value += matrix
            traces.append(np.trace(matrix))
            moved = second_moments(operators, state_noise, np.complex64)
            noise += assembled(chain.T @ slope_noise, np.resize(moved, noise.shape))
            expected += guess.witness(operators)
            twins += (factor := guess.factor()) @ factor.T
            advance()
    value, expected, noise = value / rows, expected / rows, noise / rows
    predicted = Fisher.exact(twins / rows, "sld", rows)
    resolved, floor, growth = resolved_rank(value, expected, noise, predicted.rank)
    spent = sum(reading.spent for found in readings for reading in found)
    trace_variance = float(np.mean(np.einsum("kii->k", noise) ** 2))
    return Fisher(
        value,
        np.sqrt(np.mean(noise**2, axis=0)),
        "witness",
        rows,
        spent,
        math.sqrt(trace_variance),
        row_error(traces, trace_variance),
        shot_floor=floor,
        resolved=resolved,
        noise_norm=noise_level(np.linalg.eigvalsh(noise[:64])[:, -1]),
        twin=predicted,
        shots_to_resolve=math.ceil(spent * max(growth, 1.5)) if resolved < predicted.rank else None,
    )


def _slopes(
    counts: _Counts,
    first: int,
    frame: Frame,
    states: Array,
    operators: Array,
    replicas: int,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Tr[d_s rho L_j] for one row's slots, and replicas of its shot noise."""
    count, last = len(operators), None
    means, covariances = (
        np.zeros((len(states) // 2, count)),
        np.zeros((len(states) // 2, count, count)),
    )
    for k, scores in enumerate(frame.scores_in(states, operators)):
        if scores is not last:
            last, recorded = scores, counts.readout.on_scores(scores)
        means[k // 2] += (-1) ** k / 2 * np.tensordot(scores, counts.corrected[first + k])
        seen = counts.recorded[first + k].clip(0)
        spread = (recorded - np.vecdot(recorded, seen)[..., None]) * np.sqrt(seen)
        spread = spread.reshape(count, -1)
        covariances[k // 2] += spread @ spread.T / (4 * counts.shots[first + k])
    variances, axes = np.linalg.eigh(covariances)
    draws = (
        random.standard_normal((len(means), count, replicas))
        * np.sqrt(variances.clip(0))[..., None]
    )
    return means, (axes @ draws).transpose(2, 0, 1)


def _state(
    counts: _Counts, row: int, frame: Frame, guess: Array, luck: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """The unshifted state, and replicas of its noise.

    Only its difference from the twin's is estimated, since a sample of bases adds noise in
    proportion to what it estimates.
    """
    residual = counts.corrected[row] - frame.chances(guess)
    noise: Iterable[Array]
    if frame.sampled:
        noise = ((signs - signs.mean())[:, None] * residual for signs in luck)
    else:
        seen = counts.recorded[row].clip(0)
        draws = random.standard_normal((len(luck), *seen.shape)) * np.sqrt(seen / counts.shots[row])
        noise = counts.readout.on_noise(draws - seen * draws.sum(axis=-1, keepdims=True))
    replicas = np.array([frame.coefficients(each) for each in noise])
    return guess + frame.coefficients(residual), replicas
