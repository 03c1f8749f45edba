"""Scores one design by cross-validation on the free rows."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.freezing import freeze
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.training.losses import loss_for

_FOLDS = 3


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
    """The certified loss on the folds' test rows, and a smooth one that breaks its ties."""
    labels, losses = [], []
    for fold in parts:
        frozen = freeze(X=fold, y=None, runner=exact_twin(runner), seed=seed, **design)
        circuit = frozen.candidates[0].proposal.predictor
        assert isinstance(circuit, CircuitPredictor)
        task, outputs = circuit.task, circuit.outputs(fold.counted.X)
        targets, name = task.encode(fold.counted.y), (design["training"] or {}).get("loss")
        smooth = loss_for(circuit.model, task, circuit.angles(fold.rows.X), circuit.runner, name)
        losses.append([task.losses(outputs, targets), smooth.bounded(outputs, targets)[0]])
        labels.append(targets)
    both = np.hstack(losses)
    if design["metric"] == "balanced":
        _, codes, counts = np.unique(np.hstack(labels), return_inverse=True, return_counts=True)
        both /= counts[codes]
    return both[0].sum(), both[1].sum()
