"""The upper ends, from the mean of each gate's generator just before it.

A rotation by exp(-i angle G / 2) has a QFI of at most 1 - <G>^2, and nothing after it can add any.
"""

from collections.abc import Sequence

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.readout import Readout, group_frequencies, reads_patches_apart
from qiskit_genbound.runners.marginals import group_axes, marginal_bases
from qiskit_genbound.runners.protocol import Reading, Request, Runner

# Each circuit runs in this many parts at least, for an unbiased square and for a jackknife.
FEWEST_PARTS = 4


def generator_requests(
    point: Point, runner: Runner, stages: Sequence[Sequence[int]], parts: int, shots: int | None
) -> list[Request]:
    """For each stage, each row `parts` times, stopped short of its slots."""
    axes, apart = runner.noise.stops(point.model), reads_patches_apart(runner, point.model)
    return [
        Request(
            point.angles.repeat(parts, 0),
            marginal_bases([(k,) for k in range(len(slots))], np.array([[axes[s] for s in slots]])),
            shots,
            apart,
            tuple(slots),
        )
        for slots in stages
    ]


def upper_ends(
    point: Point, runner: Runner, requests: Sequence[Request], readings: Sequence[Sequence[Reading]]
) -> tuple[Array, Array]:
    """Each weight's upper end, and parts whose squares add up to its variance: (parts, weights).

    For a weight with slopes c in several gates, Cauchy and Schwarz give sum |c| times the sum of
    |c| (1 - <G>^2), which is linear in what is estimated without bias.
    """
    rows, parts = (
        len(point.X),
        len(requests[0].angles) // len(point.X) if requests else FEWEST_PARTS,
    )
    means = np.zeros((rows, parts, point.angles.shape[1]))
    for request, found in zip(requests, readings):
        groups = [(k,) for k in range(len(request.before))]
        for group, axes, table in zip(
            groups, group_axes(request.bases), group_frequencies(found, groups)
        ):
            readout = Readout.of(runner, point.model, request.reads, group, axes, request.before)
            signs = readout.undone(table)[:, 0] @ [1, -1]
            means[:, :, request.before[group[0]]] = signs.reshape(rows, parts)
    means = means[:, :, point.slots]
    sums, squares = means.sum(axis=1, keepdims=True), np.sum(means**2, axis=1, keepdims=True)
    whole = 1 - (sums**2 - squares) / (parts * (parts - 1))
    without = 1 - ((sums - means) ** 2 - squares + means**2) / ((parts - 1) * (parts - 2))
    scatter = (without - whole) * (1 - 1 / parts) ** 0.5
    value, errors = np.zeros(point.model.n_weights), []
    for row in range(rows):
        slopes = np.abs(point.chain(row))
        slopes *= slopes.sum(axis=0)
        value += whole[row, 0] @ slopes
        errors.append(scatter[row] @ slopes)
    return value / rows, np.concatenate(errors) / rows
