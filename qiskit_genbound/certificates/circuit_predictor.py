"""A circuit with its weights, as a predictor."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.predictor import OpenRunner, Predictor
from qiskit_genbound.certificates.runner_records import runner_to_record
from qiskit_genbound.certificates.voting import early_vote
from qiskit_genbound.checks import Array
from qiskit_genbound.data.reading import TableReading
from qiskit_genbound.devices.device import Device
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.estimates import Estimate, outputs
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.records import model_from_record, model_to_record
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.streams import Stream, generator
from qiskit_genbound.training.head import through
from qiskit_genbound.training.missing_cells import filled, has_missing_numbers
from qiskit_genbound.training.scaler_records import scaler_from_record, scaler_to_record
from qiskit_genbound.training.task import Classification, Task, task_from_record

_NUMBERS_AT_ONCE = 2**22


@dataclass(eq=False)
class CircuitPredictor(Predictor):
    """Preprocessing, a circuit, its weights, where it runs and how its outputs are read.

    Attributes:
        model: The circuit.
        task: How outputs become labels, and what a mistake costs.
        runner: Where it runs.
        centres: Weight vectors, one in each row. A fixed circuit has one.
        shares: The chance of using each of them for a row.
        spread: A matrix A; each row's weights are then a centre plus A times normal noise.
        preprocessor: The fitted transformer from rows to angles, if there is one.
        early_stop: Whether a row's vote stops once it is decided.
        columns: The names of the columns that it was fitted on, if they had any.
        random: The stream of its draws. With None, the rows and the runner's seed decide them.
        reading: How the file behind those columns was read.
        fill: What goes into each column's gaps, or nothing if the preprocessor imputes. None if it
            was certified on complete rows only.
        head: With one, the outputs are `values @ head[:-1] + head[-1]` of the observables' values.
    """

    kind: ClassVar[str] = "circuit"

    model: Model
    task: Task
    runner: Runner
    centres: Array
    shares: Array
    spread: Array | None = None
    preprocessor: Any = None
    early_stop: bool = False
    columns: list[str] | None = None
    random: np.random.Generator | None = field(default_factory=np.random.default_rng)
    reading: TableReading | None = None
    fill: list[Any] | None = None
    head: Array | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not self.runner.seeded:  # or each load of one pickle would replay the same draws
            self.random = np.random.default_rng()

    @property
    def is_randomised(self) -> bool:
        """Whether each row gets weights of its own."""
        return len(self.centres) > 1 or self.spread is not None

    @property
    def adjectives(self) -> list[str]:
        """What sets it apart from one circuit's exact values."""
        copies = len(self.runner.noise.programs(self.model))
        shots = copies * math.ceil((self.runner.shots or 0) / copies)
        applies = {
            "randomised": self.is_randomised,
            f"{shots:,}-shot": not self.runner.exact,
            f"{copies}-copy": copies > 1,
            "early-stopping": self.early_stop,
        }
        return [word for word, holds in applies.items() if holds]

    @property
    def circuit(self) -> CircuitPredictor:
        """Itself."""
        return self

    def angles(self, X: Any) -> Array:
        """Rows as the circuit's inputs."""
        X = in_columns(X, self.columns)
        X = filled(X, self.fill or [])
        if self.fill is None and has_missing_numbers(X):
            raise GenboundError("X has gaps, and this model was certified on complete rows only")
        if self.preprocessor is not None:
            X = self.preprocessor.transform(in_double(X))
        return self.model.check_rows(X.toarray() if hasattr(X, "toarray") else X)

    def draw(self, rows: int, random: np.random.Generator | None = None) -> Array:
        """The weights for that many rows: one vector, or if randomised one for each."""
        if not self.is_randomised:
            return self.centres[0]
        random = random or self.random or np.random.default_rng()
        weights = self.centres[random.choice(len(self.centres), rows, p=self.shares)]
        if self.spread is not None:
            weights += random.standard_normal((rows, self.spread.shape[1])) @ self.spread.T
        return weights

    def measure(self, weights: Array, angles: Array) -> Estimate:
        """The observables' values, by the rule that was certified."""
        if self.early_stop and isinstance(self.task, Classification):
            return early_vote(self.model, self.task, weights, angles, self.runner, self.head)
        return outputs(self.model, weights, angles, self.runner)

    def outputs(self, X: Any, weights_of: Callable[[slice], Array] | None = None) -> Array:
        """The outputs, shaped (rows, outputs). `weights_of` some rows replaces their draws."""
        angles = self.angles(X)
        step = _NUMBERS_AT_ONCE // (self.model.n_weights + 1) if self.is_randomised else len(angles)
        parts, random = [], self.random or generator(self.runner.seed, Stream.LOADED_DRAWS, angles)
        for rows in (slice(start, start + step) for start in range(0, len(angles), step)):
            weights = weights_of(rows) if weights_of else self.draw(len(angles[rows]), random)
            parts.append(through(self.head, self.measure(weights, angles[rows]).value))
        return np.concatenate(parts)

    def predict(self, X: Any) -> Array:
        """Labels, or for regression numbers."""
        return self.task.decode(self.outputs(X))

    def to_record(self) -> dict[str, Any]:
        """The circuit, its weights, the preprocessing and where it runs."""
        own = ("centres", "shares", "spread", "early_stop", "columns", "fill", "head")
        return {
            "model": model_to_record(
                self.model, lowered=isinstance(self.runner.noise.origin, Device)
            ),
            "task": vars(self.task),
            **runner_to_record(self.runner, self.model),
            "reading": self.reading and vars(self.reading),
            "preprocessor": scaler_to_record(self.preprocessor),
            "predictor": {name: getattr(self, name) for name in own},
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], open_runner: OpenRunner) -> CircuitPredictor:
        """The inverse of `to_record`."""
        model, own, runner = (
            model_from_record(record["model"]),
            record["predictor"],
            open_runner(record),
        )
        # A device's seed is constant, so that a repeated call finds its paid jobs again.
        by_rows = runner.device_settings() and own.get("fill") is not None
        return cls(
            model,
            task_from_record(record["task"]),
            runner,
            centres=np.array([model.check_weights(centre) for centre in own["centres"]]),
            shares=checks.finite("shares", own["shares"]),
            spread=None if own["spread"] is None else checks.finite("spread", own["spread"]),
            preprocessor=scaler_from_record(record["preprocessor"]),
            early_stop=own["early_stop"],
            columns=own["columns"],
            random=None if by_rows else generator(runner.seed, Stream.LOADED_DRAWS),
            reading=record["reading"] and TableReading(**record["reading"]),
            fill=own.get("fill"),
            head=None if own.get("head") is None else checks.finite("head", own["head"]),
        )


def circuit_of(predictor: Predictor) -> CircuitPredictor | None:
    """The circuit behind a predictor, if it names one."""
    return getattr(predictor, "circuit", None)


def in_columns(X: Any, columns: list[str] | None) -> Any:
    """A frame's columns of those names, in that order."""
    if columns is None or not hasattr(X, "columns"):
        return X
    by_name = dict(zip(map(str, X.columns), X.columns))
    if missing := [name for name in columns if name not in by_name]:
        raise GenboundError(f"X has no column {missing[0]!r}")
    return X[[by_name[name] for name in columns]]


def in_double(X: Any) -> Any:
    """Floats as float64. scikit-learn would compute in float32, and a saved model does not."""
    if hasattr(X, "iloc"):
        single = [name for name, kind in X.dtypes.items() if kind in (np.float16, np.float32)]
        return X.astype(dict.fromkeys(single, float)) if single else X
    return X.astype(float) if getattr(X, "dtype", None) in (np.float16, np.float32) else X
