"""What the methods share that hold for all weights at once, and so for any trained on the rows."""

from dataclasses import dataclass

import numpy as np

from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.gaps import Box, weight_box
from qiskit_genbound.certificates.methods.base import (
    Count,
    Method,
    Proposal,
    given_or_trained,
)
from qiskit_genbound.certificates.problem import Problem
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.lipschitz import checked_ranges
from qiskit_genbound.models.angles import Range
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import only_program
from qiskit_genbound.runners.protocol import Runner

# Every gap falls as 1 / sqrt(n), so a forecast evaluates it once, at this many rows.
FORECAST_ROWS = 10**6


@dataclass(frozen=True)
class Uniform(Method):
    """Certifies the trained weights themselves."""

    needs_exact_values = True
    bounds_any_rows = gives_one_circuit = True

    def check(self, problem: Problem) -> None:
        super().check(problem)
        only_program(problem.runner.noise, problem.model, f'method "{self.name}"')

    def refine(self, problem: Problem, proposal: Proposal | None, split: Split) -> Proposal:
        weights, history = given_or_trained(problem, problem.encode(split.rows))
        return Proposal(problem.predictor(weights), history=history)


@dataclass(frozen=True)
class OnBox(Uniform):
    """Holds on a box of weights.

    Attributes:
        input_range: Where every input lies, future ones too.
        weight_range: A range of the weights that was fixed in advance; by default their periods.
    """

    input_range: Range = None
    weight_range: Range = None

    def __post_init__(self) -> None:
        inputs, weights = checked_ranges(self.input_range, self.weight_range)
        object.__setattr__(self, "input_range", inputs)
        object.__setattr__(self, "weight_range", weights)

    def refine(self, problem: Problem, proposal: Proposal | None, split: Split) -> Proposal:
        rows = problem.encode(split.rows)
        if self.input_range and not np.array_equal(rows.X, rows.X.clip(*self.input_range)):
            raise GenboundError(f"some inputs lie outside input_range={list(self.input_range)}")
        weights, history = given_or_trained(problem, rows)
        if not problem.call.has_weights:
            weights = self.box(problem.model, problem.runner).pull_in(weights)
        return Proposal(problem.predictor(weights), history=history)

    def box(self, model: Model, runner: Runner) -> Box:
        """The box, with the Lipschitz constants under the runner's noise."""
        return weight_box(model, runner.noise.program(model), self.input_range, self.weight_range)


def counted_circuit(count: Count) -> CircuitPredictor:
    """The circuit that a uniform method proposed."""
    assert isinstance(count.proposal.predictor, CircuitPredictor)
    return count.proposal.predictor
