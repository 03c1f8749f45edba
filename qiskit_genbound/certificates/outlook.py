"""What a method's forecast may assume."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner


@dataclass(frozen=True, eq=False)
class Pilot:
    """A method's error, price and margins, which a forecast holds fixed while the rows grow.

    Attributes:
        nats: The price, or None where no data has shown it.
        margins: Those of the rows that it gets right, as shares of the outputs' reach.
    """

    rate: float
    nats: float | None
    margins: Array

    @property
    def narrow_margin(self) -> float:
        """The margin that 99% of the right rows keep."""
        return float(np.quantile(self.margins, 0.01)) if len(self.margins) else 0.0


@dataclass(frozen=True)
class Outlook:
    """The model, its exact twin and delta. `pilot(method)` tries a method, or guesses for it."""

    model: Model
    twin: Runner
    delta: float
    pilot: Callable[[Any], Pilot]


@dataclass(frozen=True)
class Curve:
    """The bound at each number of counted rows, and the pilot that it rests on."""

    pilot: Pilot
    risk: Callable[[int], float]

    @classmethod
    def of_gap(cls, pilot: Pilot, gap: Any) -> Curve:
        """The pilot's error plus a `Bound` on the gap that falls as 1 / sqrt(n)."""
        return cls(pilot, lambda n: pilot.rate + gap.value * (gap.n / n) ** 0.5)
