"""The errors that name a cause the user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class GenboundError(ValueError):
    """Bad input or a refused request. The message is one line that names the cause."""


class LimitError(GenboundError):
    """A job past a documented limit of size, refused before it allocates."""


class PendingError(GenboundError):
    """The shots asked for are not back from the device yet. Nothing is lost."""


def one_line(error: BaseException) -> str:
    """Another library's message, cut to fit inside one of ours."""
    return " ".join(str(error).split())[:240] or type(error).__name__


@contextmanager
def damaged(message: str) -> Iterator[None]:
    """Around the reading of stored data: whatever goes wrong becomes that one line."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # a wrong type or size anywhere in it can raise nearly anything
        cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
        raise GenboundError(f"{message} ({cause})") from None
