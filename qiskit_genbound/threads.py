"""How many threads the engines may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from threadpoolctl import threadpool_limits

from qiskit_genbound import checks

_LIMIT: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The limit set by `limit_threads`, else OMP_NUM_THREADS, else the usable cores."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return _LIMIT.get() or (int(setting) if setting.isdigit() else 0) or _cores()


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Within the block, use at most `count` threads here, in Aer and in BLAS."""
    token = _LIMIT.set(checks.whole("count", count))
    try:
        with threadpool_limits(count):
            yield
    finally:
        _LIMIT.reset(token)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
