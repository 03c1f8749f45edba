"""A proved bound on the risk, together with the predictor that it is about."""

from dataclasses import dataclass, field
from typing import Any

from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates import wording
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.class_table import ClassTable
from qiskit_genbound.certificates.predictor import Predictor
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import checked_labels, distinct_labels
from qiskit_genbound.errors import GenboundError

UNSTORED = ("predictor", "samples")


@dataclass(frozen=True, repr=False, kw_only=True)
class Certificate(Bound):
    """With probability at least 1 - delta, `predict` has risk at most `risk_bound` on new data.

    Its `status` is "proved", or "withheld" if the rows failed a check. The bound is then 1, and the
    predictor still works. With groups, `n` is the number of counted groups.

    Attributes:
        method: The procedure that made it.
        predictor: What was certified.
        uncounted: The number of rows used for preprocessing or training and not counted.
        seed: Repeats the split and every draw.
        shots: The shots spent on counting.
        noise: The noise that it speaks for, in words.
        runner: Where the rows were counted, in words.
        history: The training curve.
        metric: "error", or "balanced" for the mean of the classes' errors.
        classes: The counted rows by class and answer; None for a regression.
        groups: The name of the groups, if the rows were split by any.
        device: The real device that the rows were counted on; None in simulation.
        withheld: Why there is no guarantee, and what to do.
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
    metric: str = "error"
    classes: ClassTable | None = None
    groups: str | None = None
    device: str | None = None
    withheld: str | None = None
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
    def class_bounds(self) -> dict[Any, float]:
        """For a hold-out, the most that each class's error can be. They hold all at once."""
        return dict(zip(self.classes.labels, self.classes.bounds or ())) if self.classes else {}

    @property
    def recall(self) -> dict[Any, float]:
        """The least share of each class that is found: 1 less its `class_bounds`."""
        return {label: 1 - bound for label, bound in self.class_bounds.items()}

    @property
    def precision(self) -> dict[Any, float]:
        """For a hold-out, the least share of each answer that is right, at the sample's mix.

        Each holds on its own.
        """
        return dict(zip(self.classes.labels, self.classes.precision or ())) if self.classes else {}

    @property
    def weights(self) -> Array:
        """The weights of the certified circuit."""
        if not isinstance(self.predictor, CircuitPredictor) or self.predictor.is_randomised:
            raise GenboundError(
                "a randomised or custom predictor has no one weight vector; see .predictor"
            )
        return self.predictor.centres[0]

    def predict(self, X: Any) -> Array:
        """Run the certified predictor, with its noise and shots.

        Args:
            X: Rows with the columns that it was certified on, before any preprocessing.

        Returns:
            A label for each row, or for regression a number.

        Raises:
            GenboundError: A column is missing, or a device's budget does not allow it.
        """
        return self.predictor.task.decode(self.predictor.outputs(X))

    def risk(self, X: Any, y: Any) -> float:
        """The certified metric on other rows. One with no label counts as an error.

        Args:
            X: Rows with the columns that it was certified on, before any preprocessing.
            y: A label for each row, or for regression a number.

        Returns:
            The mean loss, to set beside `risk_bound`.

        Raises:
            GenboundError: As for `predict`, or y does not fit X.
        """
        task, found = self.predictor.task, self.predictor.outputs(X)
        labels = checked_labels(y, len(found), gaps=True)
        losses = task.losses(found, task.encode(labels))
        if self.metric != "balanced":
            return float(losses.mean())
        by_class = [losses[labels == label].mean() for label in distinct_labels(labels).tolist()]
        return float(sum(by_class) / len(by_class))

    def sentence(self) -> str:
        """The guarantee in words that stay true when quoted alone. Bounds are rounded up.

        Returns:
            One sentence.
        """
        return wording.sentence(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the predictor, as plain data.

        Returns:
            The key `certificate` of a report.
        """
        data = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name not in UNSTORED
        }
        derived = {
            "risk_bound": self.value,
            "sentence": self.sentence(),
            "caution": wording.caution(self),
        }
        return {**data, "classes": self.classes and vars(self.classes), **derived}

    def __str__(self) -> str:
        table = wording.class_lines(vars(self.classes)) if self.classes else []
        return "\n  ".join([self.sentence(), super().__str__(), *table])
