"""Progress bars, on standard error and only where someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.progress import Progress

_QUIET = ContextVar("quiet", default=False)


@contextmanager
def quiet() -> Iterator[None]:
    """Within the block, no bar shows by default: an outer one, or another process's, is showing."""
    token = _QUIET.set(True)
    try:
        yield
    finally:
        _QUIET.reset(token)


@contextmanager
def progress_bar(label: str, total: int, show: bool | None) -> Iterator[Callable[[], None]]:
    """Yields a function that advances the bar. `show=None` shows it on a terminal only."""
    if not (sys.stderr.isatty() and not _QUIET.get() if show is None else show):
        yield lambda: None
        return
    with (
        Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar,
        quiet(),
    ):
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)
