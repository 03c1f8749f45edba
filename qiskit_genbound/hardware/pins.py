"""What a ledger keeps fixed for a runner, so that a resumed run measures the same circuits."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from qiskit_genbound.data.writing import to_json
from qiskit_genbound.hardware.ledger import Ledger


@dataclass(frozen=True)
class Pins:
    """Transpiled circuits and trained weights.

    Attributes:
        prefix: Starts each key, and holds the runner's backend, layout, seed and copies.
        run: The name of the run.
        is_named: Whether that name was given. The run's circuits are then its own.
    """

    ledger: Ledger
    prefix: str
    run: str
    is_named: bool

    def recall[Made](
        self,
        key: str,
        make: Callable[[], Made],
        write: Callable[[Made], Any],
        read: Callable[[Any], Made],
    ) -> Made:
        """What is kept under `key`, made first if need be."""
        record = self.ledger.remember(self.prefix + key, lambda: json.loads(to_json(write(make()))))
        with self.ledger.reading():
            return read(record)

    def forget(self, key: str) -> None:
        """Drop what no paid job depends on."""
        self.ledger.forget(self.prefix + key)

    def has_proposals(self) -> bool:
        """Whether it has any trained weights."""
        return bool(self.ledger.keys(f"{self.prefix}proposal ")) or self.has_earlier_proposals()

    def has_earlier_proposals(self) -> bool:
        """Whether it has weights from the first defaults, whose keys are bare digests."""
        keys = (key.removeprefix(self.prefix) for key in self.ledger.keys(self.prefix))
        return any(re.fullmatch("[0-9a-f]{64}", key) for key in keys)

    def circuit_key(self, gates_key: str, twirled: bool, reading: bool) -> str:
        """Where the run's circuit is kept. `reading` says that nothing new may be compiled."""
        shared = f"circuit {gates_key}"
        own = (
            shared + (" twirled" if twirled else "") + (f" of {self.run}" if self.is_named else "")
        )
        if self.ledger.record(self.prefix + own) or not self.ledger.record(self.prefix + shared):
            return own
        # Before format 4, whose jobs list their patches, all runs of one seed shared their pins.
        began_then = any(
            "patches" not in entry.details for entry in self.ledger.entries(run=self.run)
        )
        return shared if began_then or reading else own
