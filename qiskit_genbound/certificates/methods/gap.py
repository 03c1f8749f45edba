"""The empirical loss plus a gap from Rademacher complexity; for labels, through a ramp loss."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.gaps import class_complexity
from qiskit_genbound.certificates.methods.base import (
    Count,
)
from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.methods.uniform import (
    FORECAST_ROWS,
    OnBox,
    Uniform,
    counted_circuit,
)
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.certificates.problem import Problem
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import half_spread
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.training.task import REGRESSION_LOSSES, TIE, Regression

_RAMP_WIDTHS = (0.125, 0.25, 0.5, 1.0)


@dataclass(frozen=True)
class _Gap(Uniform):
    def check(self, problem: Problem) -> None:
        super().check(problem)
        if len(problem.model.outputs) > 1:
            raise GenboundError(f'method "{self.name}" takes one observable; use method="net"')

    def bound(self, count: Count) -> Bound:
        circuit, memo = counted_circuit(count), count.memo
        if not memo:
            memo["surrogates"] = _surrogates(count, circuit.model)
            memo["classes"] = self._classes(
                circuit.model, count.runner, count.n, circuit.centres[0]
            )
        surrogates, choices = memo["surrogates"], []
        for complexity, nats in memo["classes"]:
            for mean_loss, slope in surrogates:
                cost = nats + math.log(len(surrogates))
                gap = bounds.rademacher_gap(
                    complexity, count.delta, loss_lipschitz=slope, nats=cost
                )
                choices.append((mean_loss + gap.value, mean_loss, gap))
        value, mean_loss, gap = min(choices, key=lambda choice: choice[0])
        terms = {"surrogate_loss": mean_loss, "gap": gap.value, **gap.terms}
        return replace(gap, quantity="risk", value=min(1.0, value), terms=terms)

    def forecast(self, outlook: Outlook) -> Curve | None:
        pilot = outlook.pilot(Holdout())
        if not pilot.narrow_margin > 0:
            return None
        complexity = self._classes(outlook.model, outlook.twin, FORECAST_ROWS, None)[0][0]
        slope, nats = 1 / pilot.narrow_margin, math.log(len(_RAMP_WIDTHS))
        gap = bounds.rademacher_gap(complexity, outlook.delta, loss_lipschitz=slope, nats=nats)
        return Curve.of_gap(pilot, gap)

    def _classes(
        self, model: Model, runner: Runner, n: int, weights: Array | None
    ) -> list[tuple[Bound, float]]:
        program = runner.noise.program(model)
        return class_complexity(model, program, n, self.name, **self.options(), weights=weights)


@dataclass(frozen=True)
class TraceNorm(_Gap):
    """From the purity of the encoded states, if all encoding precedes all weights."""

    name = "trace-norm"

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self._classes(problem.model, problem.runner, problem.n, None)


@dataclass(frozen=True)
class Chaining(_Gap, OnBox):
    """From nested grids on the whole box.

    Attributes:
        input_range: Where every input lies, future ones too.
        weight_range: A range of the weights that was fixed in advance; by default their periods.
    """

    name = "chaining"


@dataclass(frozen=True)
class Local(_Gap, OnBox):
    """From the best of a fixed family of smaller boxes.

    Attributes:
        input_range: Where every input lies, future ones too.
        weight_range: A range of the weights that was fixed in advance; by default their periods.
    """

    name = "local"

    def forecast(self, outlook: Outlook) -> None:
        return None  # it depends on where the weights will lie


def _surrogates(count: Count, model: Model) -> list[tuple[float, float]]:
    """Lipschitz losses above the counted one: the mean and the constant of each."""
    task = count.task
    if isinstance(task, Regression):
        return [(count.total_loss / count.n, REGRESSION_LOSSES[task.loss] / task.width)]
    margins = task.margins(count.outputs, task.encode(count.rows.y))
    size = max(half_spread(model, count.runner.noise.program(model)), 1e-9)
    # The ramp starts a hair above zero, since that is where ties end.
    return [
        (float(np.clip(1 - (margins - TIE) / width, 0, 1).mean()), 1 / width)
        for width in size * np.array(_RAMP_WIDTHS)
    ]
