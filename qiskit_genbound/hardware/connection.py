"""A runner's backend. One given by name is opened on first use, so that results read offline."""

from collections.abc import Sequence
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.devices.device import check_backend
from qiskit_genbound.hardware import backends
from qiskit_genbound.hardware.ledger import Entry


class Connection:
    """A backend or its name, with the account and the instance to bill.

    Attributes:
        known_by_name: Two simulators can share a name and differ in noise, so they share no record.
        fractional: Whether a circuit that was compiled earlier needs its fractional gates.
    """

    def __init__(self, backend: Any, account: str | None, instance: str | None) -> None:
        self.account, self.instance, self.fractional = account, instance, False
        self._opened: dict[bool, Any] = {}
        self._given = None if isinstance(backend, str) else backend
        if self._given is None:
            self.name = backend.lower()
            self.is_real = not backends.is_fake(self.name)
        else:
            check_backend(backend)
            checks.unused("with a backend that is open already", account=account)
            self.name, self.is_real = backend.name, backends.is_real(backend)
            if self.is_real and instance in (None, backends.instance_of(backend)):
                self.instance = backends.instance_of(backend)
            elif self.is_real:
                fractional = bool(backend.options.use_fractional_gates)
                self._given = backends.on_instance(backend.service, self.name, instance, fractional)
        self.known_by_name = self.is_real or self._given is None

    def continue_from(self, entries: Sequence[Entry]) -> None:
        """Unless told otherwise, bill a run's further jobs where its last one went."""
        if entries and self._given is None and not (self.account or self.instance):
            last = entries[-1].details
            self.account, self.instance = last.get("account"), last.get("instance")

    @property
    def backend(self) -> Any:
        """The `BackendV2`."""
        if self._given is not None and (not self.fractional or "rx" in self._given.target):
            return self._given
        if self.fractional not in self._opened:
            where = self.name, self.instance, self.fractional
            self._opened[self.fractional] = (
                backends.find_backend(self.name, self.account, *where[1:])
                if self._given is None
                else backends.on_instance(self._given.service, *where)
            )
        return self._opened[self.fractional]

    @property
    def billed(self) -> str | None:
        """The instance's CRN if the backend is open, and otherwise the instance that was named."""
        opened = self._given or next(iter(self._opened.values()), None)
        return (
            backends.instance_of(opened) if opened is not None and self.is_real else self.instance
        )
