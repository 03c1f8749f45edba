"""How an analysis would come out with other rows, noise or shots, in simulation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.models.noise import Depolarizing
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.training.task import Classification
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.setup import Setup

VARIED = ("rows", "noise", "shots")
_MOST_ROWS = 2000
_NOISE = (0.0, 0.05, 0.1, 0.3, 0.5, 0.7)
_SHOTS = (1, 5, 15, 101, 1001, 4095)


def error_curves(analysis: Analysis) -> pd.DataFrame:
    """Simulated hold-out runs that vary the rows, the noise or the shots.

    Delta is split between the points of a curve, so its certificates hold together.

    Args:
        analysis: What `analyze` returned.

    Returns:
        A table with the columns varied, at, train, counted and certificate.

    Raises:
        GenboundError: The rows are too few for the smallest run.
        LimitError: The circuit cannot be simulated.
    """
    return pd.concat([error_curve_table(analysis, varied) for varied in VARIED], ignore_index=True)


def error_curve_table(analysis: Analysis, varied: str) -> pd.DataFrame:
    """The part of `error_curves` that varies one thing."""
    setup, runner = analysis.setup, analysis.frozen.runner
    split, task = analysis.frozen.split, analysis.certificate.predictor.task
    # A few of the rows may not show what the checks found in all of them.
    split = replace(split, doubt=analysis.frozen.findings.doubt, earlier=False)
    listed = {"classes": task.classes} if isinstance(task, Classification) else {}
    units = max(split.units_in(min(len(split.rows), _MOST_ROWS)), 2)
    steps = np.geomspace(max(units / 8, min(8, units)), units, 6).round().astype(int)
    sizes = np.unique([split.rows_in(count) for count in steps.tolist()])
    most = int(sizes[-1])
    copies = len(runner.noise.programs(analysis.frozen.model))  # each takes at least one shot
    shots = sorted({copies * math.ceil(count / copies) for count in _SHOTS})
    grid: Any = {"rows": sizes.tolist(), "noise": _NOISE, "shots": shots}[varied]
    base: dict[str, Any] = {"rows": most, "noise": runner.noise, "shots": runner.shots}
    records = []
    for at in grid:
        point = {**base, varied: Depolarizing(at, setup.spec.noise_at) if varied == "noise" else at}
        simulator = Simulator(point["noise"], point["shots"], setup.spec.seed)
        options = {"delta": setup.spec.delta / len(grid), **listed}
        found = _holdout(setup, split.first(point["rows"]), simulator, options)
        records.append({"varied": varied, "at": at, **found})
    return pd.DataFrame(records)


def _holdout(
    setup: Setup, split: Split, runner: Simulator, options: dict[str, Any]
) -> dict[str, float]:
    frozen = setup.freeze(split, runner, method=Holdout(), early_stop=False, **options)
    found, free = frozen.count(), frozen.candidates[0].split.free
    train = found.risk(free.X, free.y)
    return {"train": train, "counted": found.empirical, "certificate": found.risk_bound}
