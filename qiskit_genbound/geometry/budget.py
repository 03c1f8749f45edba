"""How many shots a QFIM may take, how they are shared out, and how that choice is kept."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner

Record = dict[str, Any]
_MOST_REPEATS = 32
# One shot shows no variance.
_FEWEST_SHOTS = 2


class TooFewShotsError(GenboundError):
    """The budget cannot give every circuit its first shots."""


@dataclass(frozen=True)
class ShotBudget:
    """Shots for `each` circuit, or a `total`. With neither, values are exact."""

    each: int | None = None
    total: int | None = None

    @classmethod
    def of(cls, runner: Runner, shots: int | None, total_shots: int | None) -> ShotBudget:
        """From a call's arguments. By default each circuit takes the runner's shots."""
        if total_shots is not None:
            checks.unused("together with total_shots", shots=shots)
            return cls(total=checks.whole("total_shots", total_shots))
        return cls(runner.shots if shots is None else checks.whole("shots", shots))

    @property
    def exact(self) -> bool:
        """Whether no shots are drawn."""
        return self.each is None and self.total is None

    def on(self, circuits: int) -> int:
        """The shots in all, for that many circuits."""
        return self.total or circuits * (self.each or 0)

    def check(self, least: int) -> None:
        """Refuse a total below `least`."""
        if self.total is not None and self.total < least:
            raise TooFewShotsError(
                f"total_shots is {self.total:,}, and these circuits need at least {least:,}; "
                "raise it, or use fewer rows"
            )

    def shots_for(self, circuits: int, copies: int) -> int:
        """The shots of each of that many circuits. A total gives each copy a whole share."""
        if self.total is None:
            return max(self.each or 0, _FEWEST_SHOTS)
        self.check(circuits * max(copies, _FEWEST_SHOTS))
        return self.total // circuits // copies * copies

    def allot(self, spreads: Array, sizes: Array, copies: int) -> tuple[Array, int]:
        """How often to run each group of circuits, and the shots of one run of a circuit.

        Group k has `sizes[k]` circuits, and with n shots for each adds spreads[k]^2 sizes[k] / n to
        the variance, which is least with n in proportion to the spread. The runs are all equally
        long because a device takes a job of its own for each number of shots.
        """
        unit = np.quantile(spreads, 0.25) or spreads.max() or 1.0
        repeats = np.round(spreads / unit).clip(1, _MOST_REPEATS).astype(int)
        if self.total and self.total < repeats @ sizes * max(copies, _FEWEST_SHOTS):
            repeats[:] = 1
        shots = self.shots_for(int(repeats @ sizes), copies)
        room = self.on(int(repeats @ sizes)) // shots - repeats @ sizes
        for group in np.argsort(-(spreads**2) / (repeats * (repeats + 1)), kind="stable"):
            if sizes[group] <= room:
                repeats[group] += 1
                room -= sizes[group]
        return repeats, shots


def settled(
    kind: str,
    model: Model,
    angles: Array,
    budget: ShotBudget,
    runner: Runner,
    twin: Runner,
    make: Callable[[], Record],
) -> Record:
    """The circuits and shots that `make` chooses. A ledger keeps them.

    They follow from floating-point work on the twin, and a paid job must be found again even if
    another machine or release would choose otherwise.
    """
    asked = model.gates_key, model.angles.trained_slots.tolist(), budget.each, budget.total
    digest = hashlib.sha256(repr(asked).encode() + np.round(angles * 1e6).astype("<i8").tobytes())
    key = f"{kind} {digest.hexdigest()}"
    # A plan, a submission and the run itself each ask again.
    kept = twin.noise.program(model).cache
    owner = key, runner.seed, runner.noise, model.angles

    def made_once() -> Record:
        if kept.get(kind, (None,))[0] != owner:
            kept[kind] = owner, make()
        return kept[kind][1]

    return runner.recall(lambda: key, made_once, dict, dict)
