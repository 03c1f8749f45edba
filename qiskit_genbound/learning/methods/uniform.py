"""Methods that hold for all weights at once, and so for weights already trained on the rows."""

import math
from dataclasses import replace

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.bounds.tails import risk_tail
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import half_spread
from qiskit_genbound.learning.gaps import Box, class_complexity, weight_box
from qiskit_genbound.learning.methods.base import Job, Method, Proposal, given_or_trained
from qiskit_genbound.learning.task import REGRESSION_LOSSES, TIE, Regression

_NET_CELLS = 2 ** np.arange(24)
_MARGINS = (0.125, 0.25, 0.5, 1.0)


class _Uniform(Method):
    reads: tuple[str, ...] = ("input_range", "weight_range")
    needs_exact_values = True

    def check(self, job: Job) -> None:
        super().check(job)
        ends = job.options.input_range
        if (
            ends
            and not ends[0] <= job.X.min(initial=ends[0]) <= job.X.max(initial=ends[0]) <= ends[1]
        ):
            raise GenboundError(f"some inputs lie outside input_range={list(ends)}")

    def propose(self, job: Job) -> Proposal:
        proposal = given_or_trained(job)
        if job.weights is None and self.name != "trace-norm":
            return replace(proposal, centres=self._box(job).pull_in(proposal.centres[0])[None])
        return proposal

    def _box(self, job: Job) -> Box:
        program = job.runner.noise.program(job.model)
        return weight_box(job.model, program, job.options.input_range, job.options.weight_range)


class Net(_Uniform):
    """Occam's bound at the nearest centre of a grid, with a margin that covers the whole cell."""

    name = "net"

    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        box, (X, targets) = self._box(job), job.search_rows(job.n)
        weights = box.locate(proposal.centres[0])
        totals = np.zeros(len(_NET_CELLS))
        for k, cells in enumerate(_NET_CELLS.tolist()):
            at_centre = job.engine.evaluate(job.model.angles, box.cell_centre(weights, cells), X)[0]
            totals[k] = job.task.losses(at_centre, targets, slack=box.reach / cells).sum()
        nats = box.d * np.log(_NET_CELLS) + math.log(len(_NET_CELLS))
        best = risk_tail(totals, job.n, nats - math.log(job.delta), job.task.zero_one).argmin()
        bound = bounds.occam(totals[best], job.n, nats[best], job.delta, zero_one=job.task.zero_one)
        terms = {**bound.terms, "margin_loss": totals[best] / job.n, "cells": int(_NET_CELLS[best])}
        return replace(
            bound, name="net", terms=terms, assumptions=(bound.assumptions[0], *box.assumptions)
        )


class Gap(_Uniform):
    """The empirical loss plus a gap from Rademacher complexity; for labels, through a ramp loss."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reads = () if name == "trace-norm" else self.reads

    def check(self, job: Job) -> None:
        super().check(job)
        if len(job.model.outputs) > 1:
            raise GenboundError(f'method "{self.name}" takes one observable; use method="net"')
        if self.name == "trace-norm":
            class_complexity(job.model, job.runner.noise.program(job.model), job.n, self.name)

    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        program, task = job.runner.noise.program(job.model), job.task
        ranges = (job.options.input_range, job.options.weight_range)
        classes = class_complexity(
            job.model, program, job.n, self.name, *ranges, proposal.centres[0]
        )
        if isinstance(task, Regression):
            smooth = [(total_loss / job.n, REGRESSION_LOSSES[task.loss] / task.width)]
        else:
            margins = task.margins(outputs, job.targets[job.uncounted :])
            widths = max(half_spread(job.model, program), 1e-9) * np.array(_MARGINS)
            # The ramp starts a hair above zero, since that is where ties end.
            smooth = [(float(np.clip(1 - (margins - TIE) / w, 0, 1).mean()), 1 / w) for w in widths]
        choices = []
        for complexity, nats in classes:
            for mean_loss, slope in smooth:
                cost = nats + math.log(len(smooth))
                gap = bounds.rademacher_gap(complexity, job.delta, loss_lipschitz=slope, nats=cost)
                choices.append((mean_loss + gap.value, mean_loss, gap))
        value, mean_loss, gap = min(choices, key=lambda choice: choice[0])
        terms = {"surrogate_loss": mean_loss, "gap": gap.value, **gap.terms}
        return replace(gap, quantity="risk", value=min(1.0, value), terms=terms)
