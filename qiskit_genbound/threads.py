"""How many threads the engines may use."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from threadpoolctl import threadpool_limits

from qiskit_genbound import checks

_LIMIT: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The limit set by `limit_threads`, else OMP_NUM_THREADS, else the usable cores."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return _LIMIT.get() or (int(setting) if setting.isdigit() else 0) or os.process_cpu_count() or 1


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Within the block, use at most `count` threads here, in Aer and in BLAS.

    Args:
        count: The most threads.

    Returns:
        A context manager.

    Raises:
        GenboundError: `count` is not a whole number of at least 1.
    """
    token = _LIMIT.set(checks.whole("count", count))
    try:
        with threadpool_limits(count):
            yield
    finally:
        _LIMIT.reset(token)


def serial_blas(large_job: bool) -> AbstractContextManager[Any]:
    """Keeps BLAS's own threads off the cores that ours use. Too slow to set up for a small job."""
    return threadpool_limits(1, "blas") if large_job and thread_count() > 1 else nullcontext()


def in_threads[Result](work: Callable[[range], Result], items: range, most: int) -> list[Result]:
    """`work` on consecutive parts of `items`, one for each thread, with at most `most` of them."""
    count = min(thread_count(), most, len(items)) if most > 1 else 1
    if count <= 1:
        return [work(items)]

    def alone(part: int) -> Result:
        _LIMIT.set(1)
        return work(items[len(items) * part // count : len(items) * (part + 1) // count])

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(alone, range(count)))
