"""Sends jobs to IBM and fetches them, writing each step to the ledger before it can be lost."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qiskit_genbound.errors import GenboundError
from qiskit_genbound.hardware.ledger import Entry, Ledger
from qiskit_genbound.runners.pubs import check_complete, to_raw

# How long a job that was posted may take to show up in the service's listing.
LISTING_DELAY = 10.0
_ENDED = {"ERROR": "failed", "CANCELLED": "cancelled"}
_CHARGED = "qpu_charge_time_seconds"
UNSETTLED = "its usage is still being counted"
EMPTY = "finished, but its result is empty or incomplete"


class ServiceError(GenboundError):
    """The service did not answer. The ledger is as it was."""


@contextmanager
def _talking(action: str) -> Iterator[None]:
    try:
        yield
    except GenboundError:
        raise
    except Exception as error:
        # Only the kind of error is passed on: its text could quote a request's credentials.
        raise ServiceError(
            f"IBM's service failed while {action} ({type(error).__name__}); run the same command "
            "again to resume"
        ) from None


class Remote:
    """The jobs of one ledger on one service. Callers hold the ledger's lock."""

    def __init__(self, service: Any, ledger: Ledger) -> None:
        self.service, self.ledger = service, ledger

    def post(self, tag: str, submit: Callable[[], Any]) -> None:
        """Send the job that the ledger intends under `tag`."""
        self.ledger.update(tag, written_at=time.time())
        try:
            with _talking("a job was being sent"):
                job_id = submit().job_id()
        except ServiceError:
            # A lost reply raises although the job exists.
            if not self._adopt(tag):
                raise
        else:
            self.ledger.update(tag, job_id=job_id)
            with suppress(ServiceError):
                self._adopt(tag, job_id)

    def was_sent(self, entry: Entry) -> bool:
        """Whether a job that the ledger only intends did reach the service."""
        if self._adopt(entry.tag, entry.job_id):
            return True
        time.sleep(min(LISTING_DELAY, max(0.0, entry.written_at + LISTING_DELAY - time.time())))
        return self._adopt(entry.tag)

    def refresh(self, entry: Entry) -> None:
        """Ask after a job, and store its result or its end. An unknown status is not an end."""
        if entry.state == "intended":
            self._adopt(entry.tag, entry.job_id)
            entry = self.ledger.latest(entry.key) or entry
        if entry.state != "sent" and entry.note != UNSETTLED:
            return
        with _talking("a job was being fetched"):
            job = self.service.job(entry.job_id)
            status = str(job.status())
            if status != "DONE" and status not in _ENDED:
                return self.ledger.update(entry.tag, note=status.lower())
            # Until IBM has counted the usage, the reservation stands.
            usage = job.metrics().get("usage", {})
            used = None if usage.get("status", "pending") == "pending" else usage.get(_CHARGED)
            seconds = entry.seconds if used is None else used
            if status in _ENDED:
                note = UNSETTLED if used is None else ""
                return self.ledger.update(
                    entry.tag, state=_ENDED[status], seconds=seconds, note=note
                )
            result = job.result()
        try:
            raws = [to_raw(pub_result) for pub_result in result or ()]
            for raw, (rows, shots) in zip(raws, entry.details["pubs"], strict=True):
                check_complete(raw, rows, shots)
        except ValueError:
            return self.ledger.update(entry.tag, note=EMPTY)
        self.ledger.finish(entry.tag, raws, seconds)

    def cancel(self, entry: Entry) -> None:
        """Cancel a job, unless it turns out to have a result."""
        if entry.state == "intended" and not self.was_sent(entry):
            return self.ledger.update(entry.tag, state="cancelled", seconds=0.0)
        self.refresh(self.ledger.latest(entry.key) or entry)
        entry = self.ledger.latest(entry.key) or entry
        if entry.note == EMPTY:
            self.ledger.update(entry.tag, state="cancelled")
        elif entry.state == "sent":
            self._stop(entry.job_id)
            self.refresh(entry)

    def _stop(self, job_id: str | None) -> None:
        from qiskit_ibm_runtime.exceptions import RuntimeInvalidStateError

        # The service refuses to cancel a job that has just ended.
        with _talking("a job was being cancelled"), suppress(RuntimeInvalidStateError):
            self.service.job(job_id).cancel()

    def _adopt(self, tag: str, known: str | None = None) -> bool:
        with _talking("a job was being looked up"):
            ids = [
                job.job_id()
                for job in self.service.jobs(job_tags=[tag], limit=None, descending=False)
            ]
        kept = known or next(iter(ids), None)
        if kept is None:
            return False
        # Runtime's client repeats a POST after a 5xx reply, which can create the job twice. The
        # job counts as sent only once its twins are stopped, so that a kill cannot leave one.
        self.ledger.update(tag, job_id=kept)
        for twin in set(ids) - {kept}:
            self._stop(twin)
        self.ledger.update(tag, state="sent")
        return True
