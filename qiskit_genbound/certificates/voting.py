"""The outputs that a predictor acts on: exact, from S shots, or from shots that stop early."""

import math

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.estimates import Estimate, measure_outputs, output_request, outputs
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.training.head import through
from qiskit_genbound.training.task import Classification

# This rule is part of every early-stopping predictor that was saved, so it must not change.
# A vote stops once its lead is this many of the largest possible standard errors.
_DECIDED = 3.0
_FEWEST_SHOTS = 16
_ROUND_GROWTH = 4


def rounds(shots: int) -> list[int]:
    """The shots of each round; they add up to `shots`. Each round is a job, so there are few."""
    totals = [shots]
    while len(totals) < 4 and totals[0] // _ROUND_GROWTH >= _FEWEST_SHOTS:
        totals.insert(0, totals[0] // _ROUND_GROWTH)
    return np.diff([0, *totals]).tolist()


def early_vote(
    model: Model,
    task: Classification,
    weights: Array,
    X: Array,
    runner: Runner,
    head: Array | None = None,
) -> Estimate:
    """The outputs when each row stops as soon as its vote is decided. No label is looked at."""
    if runner.shots is None:
        return outputs(model, weights, X, runner)
    angles, schedule = model.angles(weights, X), rounds(runner.shots)
    runner.foresee(model, [[output_request(model, angles, shots)] for shots in schedule])
    sums, variances = np.zeros((2, len(X), len(model.outputs)))
    taken, undecided, spent = np.zeros((len(X), 1)), np.arange(len(X)), 0
    widths = np.diff(model.output_ranges)[:, 0]
    widths = widths if head is None else np.linalg.norm(widths[:, None] * head[:-1], axis=0)
    spread = np.sort(widths)[-2:].sum() / 2
    for shots in schedule:
        if len(undecided):
            part = measure_outputs(model, output_request(model, angles[undecided], shots), runner)
            sums[undecided] += shots * part.value
            variances[undecided] += (shots * part.stderr) ** 2
            taken[undecided] += shots
            spent += part.shots
            ranked = np.sort(task.scores(through(head, sums[undecided] / taken[undecided])), axis=1)
            limit = _DECIDED * spread / math.sqrt(taken[undecided[0], 0])
            undecided = undecided[ranked[:, -1] - ranked[:, -2] < limit]
    return Estimate(sums / taken, np.sqrt(variances) / taken, spent)
