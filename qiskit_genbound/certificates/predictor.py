"""What a certificate can be about."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.training.task import Task

# From the stored description of a runner to the runner that a loaded predictor should use.
OpenRunner = Callable[[dict[str, Any]], Runner]

_KINDS: dict[str, Any] = {}


class Predictor(Protocol):
    """Answers for rows, and a record to store. Counting needs nothing more.

    Each row's outputs must depend on that row alone. A subclass that names its `kind` and has a
    class method `from_record(record, open_runner)` can be loaded wherever it is imported. It may
    also have `adjectives`, for the certificate's sentence, and `circuit`, a `CircuitPredictor`
    that takes the same rows, on which an analysis measures the QFIM.

    Attributes:
        task: How outputs become labels, and what a mistake costs.
    """

    kind: ClassVar[str]
    task: Task

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def outputs(self, X: Any) -> Array:
        """Answer for some rows.

        Args:
            X: The rows as users give them.

        Returns:
            The outputs, shaped (rows, outputs).
        """

    def to_record(self) -> dict[str, Any]:
        """Everything that decides the outputs, in a form that JSON can hold.

        Returns:
            What `from_record` takes.
        """


def predictor_to_record(predictor: Predictor) -> dict[str, Any]:
    """Its record, with its kind."""
    kind = getattr(predictor, "kind", None)
    if _KINDS.get(kind or "") is not type(predictor):
        raise GenboundError(
            f"a {type(predictor).__name__} cannot be stored; subclass Predictor, and give it a "
            "`kind` of its own and `from_record`"
        )
    return {"kind": kind, **predictor.to_record()}


def predictor_from_record(record: dict[str, Any], open_runner: OpenRunner) -> Predictor:
    """The inverse of `predictor_to_record`. No code is ever loaded from a file."""
    if record["kind"] not in _KINDS:
        raise GenboundError(f"import the module that defines the predictor {record['kind']!r}")
    return _KINDS[record["kind"]].from_record(record, open_runner)
