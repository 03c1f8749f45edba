"""How an analysis would come out with other rows, noise or shots, in simulation."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound.learning.certify import prepare, shuffled_order
from qiskit_genbound.models.noise import Depolarizing
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.studies.analysis import Analysis

VARIED = ("rows", "noise", "shots")
_MOST_ROWS = 2000
_NOISE = (0.0, 0.05, 0.1, 0.3, 0.5, 0.7)
_SHOTS = (1, 5, 15, 101, 1001, 4095)


def error_curves(analysis: Analysis) -> pd.DataFrame:
    """Hold-out runs that vary one thing each. Columns: varied, at, train, counted, certificate.

    Delta is split between the points of a curve, so its certificates hold together.
    """
    return pd.concat([error_curve_table(analysis, varied) for varied in VARIED], ignore_index=True)


def error_curve_table(analysis: Analysis, varied: str) -> pd.DataFrame:
    """The part of `error_curves` that varies one thing."""
    spec, runner = analysis.setup.spec, analysis.certificate.predictor.runner
    order = shuffled_order(len(analysis.setup.dataset.y), spec.seed)[:_MOST_ROWS]
    sizes = np.geomspace(max(len(order) / 8, min(8, len(order))), len(order), 6)
    grids = {
        "rows": np.unique(sizes.round().astype(int)).tolist(),
        "noise": _NOISE,
        "shots": _SHOTS,
    }
    base: dict[str, Any] = {"rows": len(order), "noise": runner.noise, "shots": runner.shots}
    records = []
    for at in grids[varied]:
        point = {**base, varied: Depolarizing(at, spec.noise_at) if varied == "noise" else at}
        found = _holdout(analysis, order, point, len(grids[varied]))
        records.append({"varied": varied, "at": at, **found})
    return pd.DataFrame(records)


def _holdout(
    analysis: Analysis, order: Any, point: dict[str, Any], points: int
) -> dict[str, float]:
    setup, spec = analysis.setup, analysis.setup.spec
    # Arranged so that certify's own shuffle gives back `order`, and the splits are nested.
    rows = order[: point["rows"]][np.argsort(shuffled_order(point["rows"], spec.seed))]
    X, y = setup.dataset.X.iloc[rows], setup.dataset.y[rows]
    runner = Simulator(point["noise"], point["shots"], spec.seed)
    plain = spec.model_copy(update={"method": "holdout", "early_stop": False})
    part = replace(setup, spec=plain, dataset=replace(setup.dataset, X=X, y=y))
    options = part.certify_options(runner, setup.dataset)
    prepared = prepare(
        setup.model, X, y, runner, delta=spec.delta / points, seed=spec.seed, **options
    )
    (job, predictor), found = prepared.first, prepared.finish()
    outputs = predictor.measure(found.weights, job.X[: job.uncounted]).value
    train = float(job.task.losses(outputs, job.targets[: job.uncounted]).mean())
    return {"train": train, "counted": found.empirical, "certificate": found.risk_bound}
