"""Follows jobs on IBM's service, writing each step to the ledger before it can be lost."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

lazy from qiskit_ibm_runtime import exceptions

from qiskit_genbound.hardware.ledger import TIMED_OUT, TWIN, UNSETTLED, Entry, Ledger
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.hardware.results import read_result
from qiskit_genbound.hardware.service_errors import ServiceError, scrubbed, talking
from qiskit_genbound.runners.pubs import check_complete

# How long a job that was posted may take to show up in the service's listing.
LISTING_DELAY = 10.0
_ENDED = {"ERROR": "failed", "CANCELLED": "cancelled"}
_CHARGED = "qpu_charge_time_seconds"
_NOT_FOUND = 404
EMPTY = "finished, but its result is empty or incomplete"
LOST = "is unknown to IBM on this account"


class Remote:
    """The jobs of one ledger on one service. Callers hold the ledger's lock."""

    def __init__(self, service: Any, ledger: Ledger) -> None:
        self.service, self.ledger = service, ledger

    def was_sent(self, entry: Entry) -> bool:
        """Whether a job that the ledger only intends did reach the service."""
        if self.adopt(entry.tag):
            return True
        time.sleep(min(LISTING_DELAY, max(0.0, entry.written_at + LISTING_DELAY - time.time())))
        return self.adopt(entry.tag)

    def adopt(self, tag: str) -> bool:
        """Find the job of a tag, and stop any second one. Returns whether there is a job."""
        entry = self.ledger.entry(tag)
        ids = [job.job_id() for job in self._listed(entry)]
        kept = entry.job_id or next(iter(ids), None)
        if kept is None:
            return False
        # The job counts as sent only once its twins are known, so that a kill cannot hide one.
        self.ledger.update(tag, job_id=kept)
        for twin in sorted(set(ids) - {kept}):
            self.ledger.add_twin(entry, twin)
        if entry.state == "intended":
            self.ledger.update(tag, state="sent")
        for twin_entry in self.ledger.entries(key=TWIN + entry.key):
            self.refresh(twin_entry)
        return True

    def refresh(self, entry: Entry) -> None:
        """Ask after a job, and store its result, end or usage. An unknown status is not an end."""
        if entry.state == "intended":
            self.adopt(entry.tag)
        entry = self.ledger.entry(entry.tag)
        if entry.state == "intended" or not entry.is_open:
            return
        try:
            self._follow(entry)
        except ServiceError as error:
            if error.status != _NOT_FOUND:
                raise
            if entry.state == "sent":
                self.ledger.update(entry.tag, note=LOST)

    def cancel(self, entry: Entry) -> None:
        """Cancel a job, unless it turns out to have a result."""
        if entry.state == "intended" and not self.was_sent(entry):
            return self.ledger.update(entry.tag, state="cancelled", seconds=0.0)
        self.refresh(entry)
        entry = self.ledger.entry(entry.tag)
        if entry.state == "sent" and entry.note in (EMPTY, LOST):
            self.ledger.update(entry.tag, state="cancelled")
        elif entry.state == "sent":
            self._stop(self._job(entry))
            self.refresh(entry)

    def _follow(self, entry: Entry) -> None:
        job = self._job(entry)
        if entry.state != "sent":
            if (used := self._usage(job)) is not None:
                self.ledger.settle(entry.tag, used, entry.note.removesuffix(UNSETTLED).rstrip("; "))
            return
        if entry.key.startswith(TWIN):
            self._stop(job)
        with talking("a job was being fetched", self.service):
            status = str(job.status())
        if status != "DONE" and status not in _ENDED:
            return self.ledger.update(entry.tag, note=status.lower())
        if not entry.key.startswith(TWIN):
            self.adopt(entry.tag)  # a twin can be listed late
        # Until IBM has counted the usage, the reservation stands.
        used = self._usage(job)
        seconds, unsettled = (entry.seconds, UNSETTLED) if used is None else (used, "")
        with talking("a job was being fetched", self.service):
            result, reason = _outcome(job)
        if status in _ENDED:
            note = "; ".join(filter(None, [scrubbed(reason, self.service), unsettled]))
            return self.ledger.update(entry.tag, state=_ENDED[status], seconds=seconds, note=note)
        options = Options(entry.details["primitive"], {}, entry.details["options"])
        try:
            raws = [read_result(pub_result, options) for pub_result in result or ()]
            for raw, (rows, shots) in zip(raws, entry.details["pubs"], strict=True):
                check_complete(raw, rows, options.taken(shots).shots)
        except ValueError:
            return self.ledger.update(entry.tag, seconds=seconds, note=EMPTY)
        self.ledger.finish(entry.tag, raws, seconds, unsettled)

    def _job(self, entry: Entry) -> Any:
        if entry.details.get("instance") not in (None, self.service.active_instance()):
            self._listed(entry)  # which is how the client is told to change instance
        with talking("a job was being fetched", self.service):
            return self.service.job(entry.job_id)

    def _listed(self, entry: Entry) -> list[Any]:
        tags, instance = entry.tag.split()[:1], entry.details.get("instance")
        with talking("a job was being looked up", self.service):
            return self.service.jobs(job_tags=tags, limit=None, descending=False, instance=instance)

    def _usage(self, job: Any) -> float | None:
        # A result must not wait for its bill.
        with suppress(ServiceError), talking("a job's usage was being read", self.service):
            usage = job.metrics().get("usage", {})
            return None if usage.get("status", "pending") == "pending" else usage.get(_CHARGED)
        return None

    def _stop(self, job: Any) -> None:
        # The service refuses to cancel a job that has just ended.
        with (
            talking("a job was being cancelled", self.service),
            suppress(exceptions.RuntimeInvalidStateError),
        ):
            if not job.in_final_state():
                job.cancel()


def for_each(entries: Iterable[Entry], act: Callable[[Entry], None]) -> dict[str, ServiceError]:
    """Act on every entry, whatever becomes of the others. Returns the errors by tag."""
    errors = {}
    for entry in entries:
        try:
            act(entry)
        except ServiceError as error:
            errors[entry.tag] = error
    return errors


def _outcome(job: Any) -> tuple[Any, str]:
    """An ended job's result, or IBM's reason for having none."""
    try:
        return job.result(), ""
    except exceptions.RuntimeJobMaxTimeoutError as error:
        return None, f"{TIMED_OUT}: {error.message}"
    except exceptions.RuntimeJobFailureError as error:
        return None, error.message.removeprefix("Unable to retrieve job result. ")
    except exceptions.RuntimeInvalidStateError:
        return None, job._reason or ""
