"""Posts one job, at a pace that IBM allows, once, and to the instance that was asked for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from requests.adapters import HTTPAdapter
lazy from qiskit_ibm_runtime import Executor

from qiskit_genbound.hardware.backends import billing_service
from qiskit_genbound.hardware.ledger import Ledger
from qiskit_genbound.hardware.remote import Remote
from qiskit_genbound.hardware.service_errors import ServiceError, talking

# IBM takes this many posts from a user in a minute.
_POSTS, _MINUTE = 5, 61.0
_TOO_MANY_REQUESTS, _TRIES = 429, 3


def wait_for_turn(ledger: Ledger) -> None:
    """Return once a further post keeps to the limit, by this ledger's own count."""
    recent = ledger.posts_since(time.time() - _MINUTE)
    if len(recent) >= _POSTS:
        time.sleep(min(max(recent[-_POSTS] + _MINUTE - time.time(), 0.0), _MINUTE))


def post(backend: Any, remote: Remote, tag: str, job: tuple[Any, Any], again: bool = False) -> None:
    """Send the program and options that the ledger intends under `tag`.

    If it goes `again`, an earlier post of it may yet show up.
    """
    ledger = remote.ledger
    for tries_left in reversed(range(_TRIES)):
        ledger.update(tag, written_at=time.time())
        try:
            with talking("a job was being sent", remote.service):
                job_id = _submit(backend, *job)
        except ServiceError as error:
            if error.status == _TOO_MANY_REQUESTS and tries_left:  # other programs post too
                time.sleep(_MINUTE)
            elif error.is_refusal:
                if not again:
                    ledger.update(tag, state="refused", seconds=0.0, note=error.reason)
                raise ServiceError(
                    f"IBM refused a job ({error.reason}), and billed nothing for it; once that is "
                    "mended, run the same command again to resume",
                    error.status,
                ) from None
            elif remote.adopt(tag):  # a lost reply raises although the job exists
                return
            else:
                raise
        else:
            ledger.update(tag, job_id=job_id)
            with suppress(ServiceError):
                remote.adopt(tag)
            return


def _submit(backend: Any, program: Any, options: Any) -> str:
    executor = Executor(backend, options)
    # In job mode even inside someone's `with Session`, which would bill wall time.
    executor._mode, executor._service = None, billing_service(backend)
    with _without_repeats(backend._api_client._session):
        return executor.run(program).job_id()


@contextmanager
def _without_repeats(session: Any) -> Iterator[None]:
    """Runtime's client repeats a POST after a 5xx reply, which can create and bill a job twice."""
    adapters = [each for each in set(session.adapters.values()) if isinstance(each, HTTPAdapter)]
    usual = [adapter.max_retries for adapter in adapters]
    for adapter in adapters:
        adapter.max_retries = adapter.max_retries.new(status_forcelist=())
    try:
        yield
    finally:
        for adapter, retries in zip(adapters, usual):
            adapter.max_retries = retries
