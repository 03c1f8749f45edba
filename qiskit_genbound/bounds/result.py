"""The object that every bound calculator returns."""

from dataclasses import dataclass, field
from typing import Literal

from qiskit_genbound.display import Readable

Status = Literal["proved", "published", "estimate", "withheld"]

STATUS_WORDS = {
    "proved": "proved",
    "published": "as published, not a guarantee",
    "estimate": "an estimate, not a guarantee",
    "withheld": "withheld",
}
IID = "the rows and all future data are drawn independently from one distribution"


@dataclass(frozen=True, repr=False)
class Bound(Readable):
    """An upper bound, with what it is worth.

    Attributes:
        name: The formula or theorem.
        quantity: What is bounded: "risk", "gap" (risk minus empirical loss), and so on.
        value: The bound. Gaps and complexities are not capped at 1.
        status: "proved", "published" (a paper's formula, no guarantee), "estimate", or for a
            certificate whose rows failed a check, "withheld".
        terms: The named parts of the value.
        delta: The chance that the statement fails, if it is a probabilistic one.
        n: The number of rows counted.
        loss: The loss that the statement is about.
        assumptions: What has to be true for it to hold.
    """

    name: str
    quantity: str
    value: float
    status: Status
    terms: dict[str, float] = field(default_factory=dict)
    delta: float | None = None
    n: int | None = None
    loss: str | None = None
    assumptions: tuple[str, ...] = ()

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        facts = {"n": self.n, "delta": self.delta, **self.terms}
        lines = [
            f"{self.name}: {self.quantity} <= {self.value:.4g} ({STATUS_WORDS[self.status]})",
            ", ".join(f"{key} = {value:.6g}" for key, value in facts.items() if value is not None),
            f"loss: {self.loss}" if self.loss else "",
            *(f"assumes {assumption}" for assumption in self.assumptions),
        ]
        return "\n  ".join(line for line in lines if line)
