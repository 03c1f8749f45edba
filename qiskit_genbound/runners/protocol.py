"""What gradients, the QFIM, training and certificates ask of a runner."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Noise
from qiskit_genbound.models.paulis import Reads
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.streams import DEFAULT_SEED, Stream, generator

PRIMITIVES = ("sampler", "estimator")


@dataclass(frozen=True, eq=False)
class Request:
    """Run the model at each row of slot `angles`, in each basis, with `shots` shots each.

    With `by_patch`, a runner that pools copies also reads each copy apart. With `before`, the
    circuit stops short of those slots, and qubit k of a basis is the wire that `before[k]` turns.
    A device leaves out the gates that cannot affect what is read, or what is `kept`.
    """

    angles: Array
    bases: tuple[Basis, ...]
    shots: int | None
    by_patch: bool = False
    before: tuple[int, ...] = ()
    kept: Reads = frozenset()

    @cached_property
    def reads(self) -> Reads:
        """Every (qubit, axis) of its bases, and those that are `kept`."""
        return self.kept.union(pair for basis in self.bases for pair in basis.axes)

    @property
    def circuits(self) -> int:
        """The number of circuits that this takes."""
        return len(self.angles) * len(self.bases)

    @property
    def total_shots(self) -> int:
        """The number of shots that this takes."""
        return self.circuits * (self.shots or 0)


@dataclass(frozen=True)
class Reading:
    """The mean of each output of a basis and its variance over shots, shaped (rows, outputs).

    Attributes:
        shots: Behind each mean. Copies and twirling can round up those that were asked for.
        spent: On all the rows, with any that mitigation took.
        patches: If asked for, each copy's own means, shaped (copies, rows, outputs).
    """

    mean: Array
    variance: Array
    shots: int = 0
    spent: int = 0
    patches: Array | None = None


class Direct(Protocol):
    """Exact outputs and their derivatives, without shifting any gate."""

    def values(self, model: Model, weights: Array, X: Array) -> Array:
        """The outputs, shaped (rows, outputs)."""

    def jacobian(self, model: Model, weights: Array, X: Array) -> tuple[Array, Array]:
        """`values`, and their derivatives in the weights, shaped (rows, outputs, weights)."""

    def pulled_back(self, model: Model, weights: Array, X: Array, pulls: Array) -> Array:
        """The sum over rows and outputs of `pulls` times those derivatives."""


class Runner(ABC):
    """Somewhere to run circuits.

    Attributes:
        noise: The noise that acts, or for a device the model of it. Its twin simulates this.
        shots: Shots for each circuit, or None for exact values.
        seed: The root of this runner's randomness, drawn afresh if none was given.
        seeded: Whether one was given.
        independent_rows: Whether the rows of a request are measured independently.
        corrects_readout: Whether its readings are corrected for readout error already.
        shots_spent: The shots that measuring outputs has taken so far.
        purpose: What is being measured, for a runner that keeps records.
    """

    independent_rows = True
    corrects_readout = False
    shots_spent = 0
    purpose = ""
    _stream = Stream.SIMULATED_SHOTS

    def __init__(self, noise: Noise, shots: int | None, seed: int | None) -> None:
        self.noise = noise
        self.shots = None if shots is None else checks.whole("shots", shots)
        self.seeded = seed is not None
        self.seed = secrets.randbits(32) if seed is None else checks.whole("seed", seed, 0)

    @property
    def exact(self) -> bool:
        """Whether its values carry no shot noise."""
        return self.shots is None

    @property
    def split_seed(self) -> int:
        """A certificate's default seed. It is never drawn, or refitting would try several."""
        return self.seed if self.seeded else DEFAULT_SEED

    @property
    def direct(self) -> Direct | None:
        """A faster way than `measure` to the same values, if it has one."""
        return None

    @abstractmethod
    def measure(self, model: Model, requests: Sequence[Request]) -> list[list[Reading]]:
        """For each request, a reading for each of its bases. Every call draws fresh shots."""

    def foresee(self, model: Model, calls: Sequence[Sequence[Request]]) -> None:  # noqa: B027
        """Hear of a series of calls before the first, to refuse it whole if it costs too much."""

    def qpu_seconds(self, stage: Callable[[], Any]) -> int | None:
        """What the stage would still cost, or None where no QPU time is counted."""
        return None

    def check_budget(self, stages: Sequence[Callable[[], Any]]) -> None:  # noqa: B027
        """Refuse the stages, before any is run, if together they cost too much."""

    def recall[Made](
        self,
        key: Callable[[], str],
        make: Callable[[], Made],
        write: Callable[[Made], Any],
        read: Callable[[Any], Made],
    ) -> Made:
        """`make()`. A runner that resumes stores it under `key()`, and reads that back instead."""
        return make()

    def has_proposals(self) -> bool:
        """Whether `recall` holds any predictor."""
        return self.has_earlier_proposals()

    def has_earlier_proposals(self) -> bool:
        """Whether `recall` holds predictors that were trained under the first defaults."""
        return False

    def together(self, stages: Sequence[Callable[[], Any]]) -> list[Any]:
        """The results of independent stages. A device prices them all before it sends any."""
        return [stage() for stage in stages]

    @contextmanager
    def measuring(self, purpose: str) -> Iterator[None]:
        """Within the block, what is measured is recorded as being for that purpose."""
        before, self.purpose = self.purpose, purpose
        try:
            yield
        finally:
            self.purpose = before

    @contextmanager
    def counting(self, rows: Any) -> Iterator[None]:
        """Within the block, simulated shots come from a stream that only certificates use.

        Weights may have been trained on the shots of another runner with this seed. The stream
        follows from the rows, so a refit repeats it and other data does not.
        """
        seed = int(self._counting_random.integers(2**63)) if self.seeded else DEFAULT_SEED
        usual, self._random = self._random, generator(seed, Stream.COUNTED_SHOTS, rows)
        try:
            yield
        finally:
            self._random = usual

    @cached_property
    def _random(self) -> np.random.Generator:
        return generator(self.seed, self._stream)

    @cached_property
    def _counting_random(self) -> np.random.Generator:
        return generator(self.seed, Stream.COUNTED_SHOTS)

    def device_settings(self) -> dict[str, Any] | None:
        """For a real device, what a saved model needs in order to run there again."""
        return None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not self.seeded:  # or each load of one pickle would replay the same shots
            self.seed = secrets.randbits(32)
            vars(self).pop("_random", None)

    def __deepcopy__(self, memo: dict[int, Any]) -> Runner:
        # scikit-learn's clones must share one budget and one stream of shots.
        return self

    def speaks_for(self) -> str:
        """The assumption that a certificate counted here makes about noise."""
        return "the predictor runs under this simulated noise, not on a real device"

    def describe(self) -> str:
        """Where the circuits run, in words."""
        shots = "exact values" if self.exact else f"{self.shots:,} shots a circuit"
        return f"{type(self).__name__}, {shots}"

    def __repr__(self) -> str:
        return f"<{self.describe()}>"


def check_call(model: Any, runner: Any) -> None:
    """Refuse arguments that are not a model and a runner."""
    if not isinstance(model, Model):
        raise GenboundError(f"model must be a Model(circuit, inputs, weights), not {type(model)}")
    check_runner(runner)


def check_runner(runner: Any) -> None:
    """Refuse anything but a runner."""
    if not isinstance(runner, Runner):
        raise GenboundError(f"runner must be Simulator(), Aer() or Runtime(...), not {runner!r}")
