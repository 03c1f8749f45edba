"""Occam's bound at the nearest centre of a grid, with a margin that covers the whole cell."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.result import IID
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.certificates.gaps import Box
from qiskit_genbound.certificates.methods.base import (
    Count,
)
from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.methods.uniform import OnBox, counted_circuit
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.checks import Array

_CELLS = 2 ** np.arange(24)


@dataclass(frozen=True)
class Net(OnBox):
    """R <= Bin(rows with a margin of at most W/g at the centre, n, delta / g^d).

    Attributes:
        input_range: Where every input lies, future ones too.
        weight_range: A range of the weights that was fixed in advance; by default their periods.
    """

    name = "net"

    def bound(self, count: Count) -> Bound:
        circuit, task, n = counted_circuit(count), count.task, count.n
        box = self.box(circuit.model, count.runner)
        if "totals" not in count.memo:
            count.memo["totals"] = _margin_losses(count, box)
        totals, nats = count.memo["totals"], _price(box, _CELLS)
        best = risk_tail(totals, n, nats - math.log(count.delta), task.zero_one).argmin()
        bound = bounds.occam(totals[best], n, nats[best], count.delta, zero_one=task.zero_one)
        terms = {**bound.terms, "margin_loss": totals[best] / n, "cells": int(_CELLS[best])}
        return replace(bound, name="net", terms=terms, assumptions=(IID, *box.assumptions))

    def forecast(self, outlook: Outlook) -> Curve | None:
        pilot, box = outlook.pilot(Holdout()), self.box(outlook.model, outlook.twin)
        if not pilot.narrow_margin > 0:
            return None
        cells = 2 ** math.ceil(math.log2(max(box.reach / pilot.narrow_margin, 1)))
        nats = _price(box, float(cells)) - math.log(outlook.delta)
        return Curve(pilot, lambda n: float(risk_tail(pilot.rate * n, n, nats, zero_one=True)))


def _margin_losses(count: Count, box: Box) -> Array:
    """The total loss at the centre of the weights' cell, for each number of cells."""
    circuit, task = counted_circuit(count), count.task
    weights = box.locate(circuit.centres[0])
    angles, targets = circuit.angles(count.rows.X), task.encode(count.rows.y)
    totals = np.zeros(len(_CELLS))
    for k, cells in enumerate(_CELLS.tolist()):
        at_centre = circuit.measure(box.cell_centre(weights, cells), angles).value
        totals[k] = task.losses(at_centre, targets, slack=box.reach / cells).sum()
    return totals


def _price(box: Box, cells: Array | float) -> Array:
    """Of one centre among cells^d, and of the choice of `cells`."""
    return box.d * np.log(cells) + math.log(len(_CELLS))
