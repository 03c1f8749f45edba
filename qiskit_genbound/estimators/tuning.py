"""Scores designs by cross-validation on the free rows."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.freezing import freeze
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.training.head import head_loss
from qiskit_genbound.training.losses import loss_for

_FOLDS = 3
_SCALES, _MOST_SCALE_ROWS = (1, 0.4, 0.15), 450


def folds(split: Split) -> list[Split]:
    """The free rows, with each part in turn last and counted. A group stays in one part."""
    free = split.first(len(split.free))
    if free.units < _FOLDS:
        raise GenboundError(
            f"tuning needs at least {_FOLDS} uncounted rows or groups, and there are {free.units}"
        )
    found, places = [], np.arange(len(free.rows))
    for _, units in KFold(_FOLDS).split(np.arange(free.units)):
        test = places[free.rows_in(units[0]) : free.rows_in(units[-1] + 1)]
        order = np.concatenate([np.setdiff1d(places, test), test])
        found.append(Split(free.rows[order], order, len(order) - len(test)))
    return found


def validation_loss(
    parts: list[Split], design: dict[str, Any], runner: Runner, seed: int
) -> tuple[float, float]:
    """The mean certified loss on the folds' test rows, and a smooth one that breaks its ties."""
    labels, losses = [], []
    for fold in parts:
        frozen = freeze(X=fold, y=None, runner=exact_twin(runner), seed=seed, **design)
        circuit = frozen.candidates[0].proposal.predictor
        assert isinstance(circuit, CircuitPredictor)
        task, outputs = circuit.task, circuit.outputs(fold.counted.X)
        targets, name = task.encode(fold.counted.y), (design["training"] or {}).get("loss")
        at = circuit.model, task, circuit.angles(fold.rows.X), circuit.runner
        smooth = loss_for(*at, name) if circuit.head is None else head_loss(task, name)
        losses.append([task.losses(outputs, targets), smooth.bounded(outputs, targets)[0]])
        labels.append(targets)
    both = np.hstack(losses)
    if balanced := design["metric"] == "balanced":
        _, codes, counts = np.unique(np.hstack(labels), return_inverse=True, return_counts=True)
        both /= counts[codes]
    return both[0].sum() / (len(counts) if balanced else both.shape[1]), both[1].mean()


def with_best_scale(
    split: Split, free: int, design: dict[str, Any], runner: Runner, seed: int
) -> dict[str, Any]:
    """The design with the spread of its `AngleScaler` chosen on that many leading rows.

    How far a circuit's inputs should range depends on its feature map. Where the rows are too few
    to tell, or the circuit cannot be simulated, the design stays as it is.
    """
    scaler = design["preprocessor"]
    scalers = [clone(scaler).set_params(spread=scaler.spread * factor) for factor in _SCALES]
    quick = {
        "starts": 2,
        "steps": 40,
        "class_weight": (design["training"] or {}).get("class_weight"),
    }
    trial = {**design, "training": quick, "early_stop": False}
    with suppress(GenboundError):
        parts = folds(split.setting_aside(min(free, _MOST_SCALE_ROWS)))
        losses = [
            sum(validation_loss(parts, {**trial, "preprocessor": each}, runner, seed))
            for each in scalers
        ]
        return {**design, "preprocessor": scalers[int(np.argmin(losses))]}
    return design
