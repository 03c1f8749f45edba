"""A proved bound on the risk, together with the predictor that it is about."""

import math
from dataclasses import dataclass, field
from typing import Any

from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.predictor import Predictor
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.training.task import checked_labels

UNSTORED = ("predictor", "samples")


@dataclass(frozen=True, repr=False, kw_only=True)
class Certificate(Bound):
    """With probability at least 1 - delta, `predict` has risk at most `risk_bound` on new data.

    Attributes:
        method: The procedure that made it.
        predictor: What was certified.
        uncounted: The number of rows used for preprocessing or training and not counted.
        seed: Repeats the split and every draw.
        shots: The shots spent on counting.
        noise: The noise that it speaks for, in words.
        runner: Where the rows were counted, in words.
        history: The training curve.
        samples: A few of the rows, on which `save` checks what it wrote. They are not saved.
    """

    method: str
    predictor: Predictor = field(compare=False)
    uncounted: int
    seed: int
    shots: int
    noise: str
    runner: str
    history: list[float]
    samples: Any = field(default=None, compare=False)

    @property
    def risk_bound(self) -> float:
        """The most that the error rate, or the bounded regression loss, can be."""
        return self.value

    @property
    def empirical(self) -> float:
        """The mean loss on the counted rows."""
        return self.terms["empirical"]

    @property
    def weights(self) -> Array:
        """The weights of the certified circuit."""
        if not isinstance(self.predictor, CircuitPredictor) or self.predictor.is_randomised:
            raise GenboundError(
                "a randomised or custom predictor has no one weight vector; see .predictor"
            )
        return self.predictor.centres[0]

    def predict(self, X: Any) -> Array:
        """The certified predictor's labels, or for regression numbers."""
        return self.predictor.task.decode(self.predictor.outputs(X))

    def risk(self, X: Any, y: Any) -> float:
        """The mean of the certified loss on other rows."""
        task, found = self.predictor.task, self.predictor.outputs(X)
        return float(task.losses(found, task.encode(checked_labels(y, len(found)))).mean())

    def sentence(self) -> str:
        """The guarantee in plain words. The bound is rounded up."""
        if self.predictor.task.zero_one:
            claim = f"classifier errs on at most {math.ceil(self.value * 1000) / 10:g}% of new data"
        else:
            most = math.ceil(self.value * 1e4) / 1e4
            claim = f"regressor's mean of {self.loss} on new data is at most {most:g}"
        subject = " ".join([*getattr(self.predictor, "adjectives", ()), claim])
        return f"With probability at least {100 * (1 - (self.delta or 0)):.12g}%, this {subject}."

    def to_dict(self) -> dict[str, Any]:
        """Everything but the predictor, as plain data."""
        data = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name not in UNSTORED
        }
        return {**data, "risk_bound": self.value, "sentence": self.sentence()}

    def __str__(self) -> str:
        return f"{self.sentence()}\n  {super().__str__()}"
