"""The errors that name a cause the user can act on."""


class GenboundError(ValueError):
    """Bad input or a refused request. The message is one line that names the cause."""


class LimitError(GenboundError):
    """A job past a documented limit of size, refused before it allocates."""


class PendingError(GenboundError):
    """The shots asked for are not back from the device yet. Nothing is lost."""


def one_line(error: BaseException) -> str:
    """Another library's message, cut to fit inside one of ours."""
    return " ".join(str(error).split())[:240] or type(error).__name__
