"""What every method is given and what it hands back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from qiskit_genbound.bounds import Bound
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning.loss_gradient import Objective
from qiskit_genbound.learning.losses import Loss, loss_for
from qiskit_genbound.learning.task import Task
from qiskit_genbound.learning.training import Fit, Settings, fit
from qiskit_genbound.models.angles import Range
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.runner import exact_twin, live_weights

_PREPROCESSING_ROWS = 40


@dataclass(frozen=True)
class Options:
    """The choices that only some methods read. See `certify`."""

    prior: str | None = None
    shape: str | None = None
    shape_runner: Runner | None = None
    randomised: bool = False
    input_range: Range = None
    weight_range: Range = None


@dataclass(frozen=True, eq=False)
class Job:
    """Shuffled rows, as angles and targets. The first `uncounted` may be used freely."""

    model: Model
    task: Task
    X: Array
    targets: Array
    uncounted: int
    runner: Runner
    train_runner: Runner | None
    delta: float
    weights: Array | None
    seen: bool
    options: Options
    training: Settings
    random: np.random.Generator

    @property
    def n(self) -> int:
        """The number of counted rows."""
        return len(self.X) - self.uncounted

    @cached_property
    def engine(self) -> Engine:
        """The exact simulation of the runner."""
        return exact_twin(self.runner).engine(self.model)

    @cached_property
    def live(self) -> Array:
        """The weights that can affect the output. Searches pin the others."""
        return live_weights(self.model, self.model.ideal)

    @cached_property
    def periods(self) -> Array:
        """Each weight's period, or 2 pi for one that has none."""
        periods = self.model.angles.periods
        return np.where(np.isfinite(periods), periods, 2 * np.pi)

    def wrapped(self, weights: Array) -> Array:
        """The same model, with each periodic weight as near to zero as it can be."""
        turns = np.round(weights / self.periods) * np.isfinite(self.model.angles.periods)
        return weights - turns * self.periods

    def loss(self, rows: slice) -> Loss:
        """The training loss, scaled with no row outside `rows`."""
        return loss_for(self.model, self.task, self.X[rows], self.runner, self.training.loss)

    def train(
        self, rows: slice, initial: Array | None = None, weight_decay: float | None = None
    ) -> Fit:
        """Weights from `rows` alone. `weight_decay` is a default, which the user's overrides."""
        runner = self.train_runner or exact_twin(self.runner)
        data = (self.X[rows], self.targets[rows])
        objective = Objective(self.model, *data, self.loss(rows), runner, self.random)
        given = self.training.weight_decay
        decay = weight_decay if given is None else given
        return fit(objective, replace(self.training, weight_decay=decay), initial)

    def search_rows(self, most: int) -> tuple[Array, Array]:
        """At most that many counted rows, for searches that may look at them."""
        rows = slice(self.uncounted, self.uncounted + most)
        return self.X[rows], self.targets[rows]

    def total_losses(self, weight_sets: Array, X: Array, targets: Array) -> Array:
        """The exact loss of each weight vector on those rows, scaled up to n rows."""
        step = max(1, 2**19 // (len(X) * len(self.model.outputs)))
        parts = (weight_sets[k : k + step] for k in range(0, len(weight_sets), step))
        outputs = (self.engine.for_each(self.model.angles, part, X) for part in parts)
        return np.concatenate([self.task.losses(f, targets).mean(axis=1) for f in outputs]) * self.n


@dataclass(frozen=True)
class Proposal:
    """A frozen predictor and its price, before any row is counted.

    Attributes:
        centres: Weight vectors, one in each row.
        sizes: For each, how many consecutive counted rows test it.
        spread: For a Gaussian predictor, its matrix A.
        repeats: For a Gaussian predictor, the fresh draws for each row.
        price: The numbers that the method's bound needs.
        history: The training curve.
        bets: For progressive validation, the bet on each centre.
    """

    centres: Array
    sizes: list[int] = field(default_factory=lambda: [1])
    spread: Array | None = None
    repeats: int = 1
    price: dict[str, float] = field(default_factory=dict)
    history: list[float] = field(default_factory=list)
    bets: list[float] = field(default_factory=lambda: [1.0])

    @property
    def shares(self) -> Array:
        """The chance that the predictor uses each centre for a new row."""
        stakes = np.multiply(self.sizes, np.expm1(np.negative(self.bets)))
        return stakes / stakes.sum()

    def to_record(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Proposal":
        """The inverse of `to_record`."""
        arrays = {
            k: np.array(record[k], float) for k in ("centres", "spread") if record[k] is not None
        }
        return cls(**{**record, **arrays})


class Method(ABC):
    """A procedure with a theorem in docs/theorems.md.

    Attributes:
        reads: The `Options` that it uses.
        needs_exact_values: Whether it refuses shot runners.
    """

    name: str
    reads: tuple[str, ...] = ()
    needs_exact_values = False

    def uncounted(self, rows: int, preprocessing: bool, has_weights: bool, options: Options) -> int:
        """How many rows to set aside. It may depend on nothing in the rows but their number."""
        return min(_PREPROCESSING_ROWS, quarter(rows)) if preprocessing else 0

    def check(self, job: Job) -> None:
        """Refuse a job that breaks the theorem's assumptions, naming a method that applies."""
        if self.needs_exact_values and job.runner.shots is not None:
            other = "occam" if job.weights is not None and job.seen else "holdout"
            raise GenboundError(
                f'method "{self.name}" needs exact values, and the runner takes shots; use an '
                "exact "
                f'Simulator, or method="{other}"'
            )

    @abstractmethod
    def propose(self, job: Job) -> Proposal:
        """Choose the predictor."""

    @abstractmethod
    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        """The risk bound, from the outputs and the loss counted once on the n rows."""


def quarter(rows: int) -> int:
    """The training share of a split. A quarter gave the smallest certificates."""
    return max(1, round(rows / 4))


def given_or_trained(job: Job, **changes: Any) -> Proposal:
    """The user's weights, or ones trained on every row."""
    if job.weights is not None:
        return Proposal(job.weights[None])
    found = job.train(slice(None), **changes)
    return Proposal(found.weights[None], history=found.history)
