"""The exact thing that a certificate is about."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.data.reading import Reading
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.estimates import Estimate, outputs
from qiskit_genbound.learning.task import Classification, Task
from qiskit_genbound.learning.voting import early_vote
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner

_NUMBERS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Predictor:
    """Preprocessing, a circuit, its weights, where it runs and how its outputs are read.

    Attributes:
        centres: Weight vectors, one in each row. A fixed circuit has one.
        shares: The chance of using each of them for a row.
        spread: A matrix A; each row's weights are then a centre plus A times normal noise.
        early_stop: Whether a row's vote stops once it is decided.
        columns: The names of the columns that it was fitted on, if they had any.
        reading: How the file behind those columns was read.
        samples: A few of those rows, on which `save` checks what it wrote. They are not saved.
    """

    model: Model
    task: Task
    runner: Runner
    centres: Array
    shares: Array
    spread: Array | None = None
    preprocessor: Any = None
    early_stop: bool = False
    columns: list[str] | None = None
    random: np.random.Generator = field(default_factory=np.random.default_rng)
    reading: Reading | None = None
    samples: Any = None

    @property
    def is_randomised(self) -> bool:
        """Whether each row gets weights of its own."""
        return len(self.centres) > 1 or self.spread is not None

    def angles(self, X: Any) -> Array:
        """Rows as the circuit's inputs."""
        if self.columns is not None and hasattr(X, "columns"):
            by_name = dict(zip(map(str, X.columns), X.columns))
            if missing := [name for name in self.columns if name not in by_name]:
                raise GenboundError(f"X has no column {missing[0]!r}")
            X = X[[by_name[name] for name in self.columns]]
        return to_angles(self.model, self.preprocessor, X)

    def draw(self, rows: int) -> Array:
        """The weights for that many rows: one vector, or if randomised one for each."""
        if not self.is_randomised:
            return self.centres[0]
        weights = self.centres[self.random.choice(len(self.centres), rows, p=self.shares)]
        if self.spread is not None:
            weights += self.random.standard_normal((rows, self.spread.shape[1])) @ self.spread.T
        return weights

    def measure(self, weights: Array, angles: Array) -> Estimate:
        """The outputs, by the rule that was certified."""
        if self.early_stop and isinstance(self.task, Classification):
            return early_vote(self.model, self.task, weights, angles, self.runner)
        return outputs(self.model, weights, angles, self.runner)

    def outputs(self, X: Any) -> Array:
        """The outputs on new rows, shaped (rows, outputs)."""
        angles = self.angles(X)
        step = _NUMBERS_AT_ONCE // (self.model.n_weights + 1) if self.is_randomised else len(angles)
        parts = [angles[start : start + step] for start in range(0, len(angles), step)]
        return np.concatenate([self.measure(self.draw(len(part)), part).value for part in parts])

    def predict(self, X: Any) -> Array:
        """Labels, or for regression numbers."""
        return self.task.decode(self.outputs(X))


def to_angles(model: Model, preprocessor: Any, X: Any) -> Array:
    """Rows through a fitted preprocessor, if there is one, and checked for the model."""
    if preprocessor is not None:
        X = preprocessor.transform(in_double(X))
    return model.check_rows(X.toarray() if hasattr(X, "toarray") else X)


def in_double(X: Any) -> Any:
    """Floats as float64. scikit-learn would compute in float32, and a saved model does not."""
    if hasattr(X, "iloc"):
        single = [name for name, kind in X.dtypes.items() if kind in (np.float16, np.float32)]
        return X.astype(dict.fromkeys(single, float)) if single else X
    return X.astype(float) if getattr(X, "dtype", None) in (np.float16, np.float32) else X
