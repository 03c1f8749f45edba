"""What a method is given beside its rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.pool import Pool
from qiskit_genbound.simulator.runner import exact_twin, live_weights
from qiskit_genbound.training.fitting import Fit, TrainingOptions, fit, fit_with_head
from qiskit_genbound.training.head import head_loss
from qiskit_genbound.training.loss_gradient import Objective
from qiskit_genbound.training.losses import Loss, loss_for
from qiskit_genbound.training.task import Task

_OUTPUTS_AT_ONCE = 2**19
# A hold-out trains on this share of up to that many rows; past them, the share falls as n^(-1/4).
_TRAINING_SHARE, _LARGE = 0.35, 4000
_FIRST_TRAINING_SHARE = 0.25


@dataclass(frozen=True)
class Call:
    """The form of a call to `certify`. Nothing here depends on a row.

    Attributes:
        preprocessing: Whether a preprocessor needs free rows.
        has_weights: Whether weights were trained elsewhere.
        seen: Whether those may have seen the rows.
        exact: Whether the runner gives exact values.
        earlier: Whether it repeats a device run that began under the first defaults.
        head: Whether a linear head is trained too.
    """

    preprocessing: bool = False
    has_weights: bool = False
    seen: bool = True
    exact: bool = True
    earlier: bool = False
    head: bool = False

    def training_size(self, rows: int) -> int:
        """How many of that many rows, or groups, a hold-out trains on."""
        share = _TRAINING_SHARE * min(1, _LARGE / max(rows, 1)) ** 0.25
        return max(1, round(rows * (_FIRST_TRAINING_SHARE if self.earlier else share)))


@dataclass(frozen=True, eq=False)
class Problem:
    """A model to certify, with its preprocessor fitted on the free rows. It holds no counted row.

    Attributes:
        blank: The predictor to be, still without weights.
        call: The form of the call to `certify`.
        n: How many rows will be counted.
        uncounted: How many are free.
        delta: This method's share of delta.
        weights: Those trained elsewhere, if any.
        train_runner: Where to train, if not on the exact twin.
        training: The user's options of `train`.
        random: The stream for searches and draws.
        initial: Where training starts, if not at random.
    """

    blank: CircuitPredictor
    call: Call
    n: int
    uncounted: int
    delta: float
    weights: Array | None
    train_runner: Runner | None
    training: TrainingOptions
    random: np.random.Generator
    initial: Array | None = None

    @property
    def model(self) -> Model:
        """The model, with one output for each class if it needs that."""
        return self.blank.model

    @property
    def task(self) -> Task:
        """What the outputs mean."""
        return self.blank.task

    @property
    def runner(self) -> Runner:
        """Where the predictor will run."""
        return self.blank.runner

    def predictor(
        self, centres: Array, shares: Array | None = None, spread: Array | None = None
    ) -> CircuitPredictor:
        """The circuit with given weights.

        Args:
            centres: One weight vector, or several in rows.
            shares: For several, the chance of each.
            spread: As for `CircuitPredictor`.

        Returns:
            The predictor.
        """
        chances = np.ones(1) if shares is None else shares
        return replace(self.blank, centres=np.atleast_2d(centres), shares=chances, spread=spread)

    def trained(self, found: Fit) -> CircuitPredictor:
        """The circuit with trained weights, and with its head.

        Args:
            found: What `train` returned.

        Returns:
            The predictor.
        """
        return replace(self.predictor(found.weights), head=found.head)

    def encode(self, rows: Rows) -> Rows:
        """Preprocess rows for `train`.

        Args:
            rows: As the user gave them.

        Returns:
            Their angles and targets.
        """
        return Rows(self.blank.angles(rows.X), self.task.encode(rows.y))

    def encode_split(self, split: Split) -> Split:
        """`encode`, for all of a split."""
        return replace(split, rows=self.encode(split.rows))

    def loss(self, encoded: Rows) -> Loss:
        """The training loss, scaled on those rows."""
        if self.call.head:
            return head_loss(self.task, self.training.loss)
        return loss_for(self.model, self.task, encoded.X, self.runner, self.training.loss)

    def train(
        self, encoded: Rows, initial: Array | None = None, weight_decay: float | None = None
    ) -> Fit:
        """Train with the user's options.

        Args:
            encoded: What `encode` returned.
            initial: Weights to start from.
            weight_decay: A default, which the user's overrides.

        Returns:
            The weights and the training curve.
        """
        runner = self.train_runner or exact_twin(self.runner)
        known, given = self.task.has_target(encoded.y), self.training.weight_decay
        initial = self.initial if initial is None else initial
        if not known.any():
            weights = np.zeros(self.model.n_weights) if initial is None else initial
            return Fit(weights, [], self.blank.head)
        rows = encoded if known.all() else encoded[known]
        loss = self.loss(rows).weighted(self.training.class_weight, rows.y)
        objective = Objective(self.model, rows.X, rows.y, loss, runner, self.random)
        decay = weight_decay if given is None else given
        settings = replace(self.training, weight_decay=decay)
        if self.call.head:
            return fit_with_head(objective, settings, initial, self.runner)
        return fit(objective, settings, initial)

    def total_losses(self, weight_sets: Array, encoded: Rows) -> Array:
        """The simulated loss of each weight vector on those rows, scaled up to n rows."""
        step = max(1, _OUTPUTS_AT_ONCE // (len(encoded) * len(self.model.outputs)))
        parts = (weight_sets[k : k + step] for k in range(0, len(weight_sets), step))
        outputs = (self.engine.for_each(self.model.angles, part, encoded.X) for part in parts)
        means = [self.task.losses(found, encoded.y).mean(axis=1) for found in outputs]
        return np.concatenate(means) * self.n

    @cached_property
    def engine(self) -> Engine | Pool:
        """The exact simulation of the runner. It guides searches, and never enters a bound."""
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
