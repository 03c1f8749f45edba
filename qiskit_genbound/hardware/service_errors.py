"""Turns the client's errors into ours, with IBM's reason and without anyone's credentials."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound, RuntimeProgramNotFound

from qiskit_genbound.display import printable
from qiskit_genbound.errors import GenboundError

_STATUS = re.compile(r"\b([45]\d\d) (?:Client|Server) Error")
_REASON = re.compile(r'"message":\s*"((?:[^"\\]|\\.)*)"|\. ([^{}]*, Error code: \w+)\.')
_SECRET = re.compile(
    r"(?i)\b(bearer|apikey|api_key|token|authorization)\b[\s:=]+\S{12,}|[\w.-]{40,}"
)
_LONGEST_REASON = 300


class ServiceError(GenboundError):
    """The service did not answer, or refused. The ledger is as it was.

    Attributes:
        status: The HTTP status, if there was a reply.
        reason: What went wrong, in IBM's words if it gave any.
    """

    def __init__(self, message: str, status: int | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.status, self.reason = status, reason

    @property
    def is_refusal(self) -> bool:
        """Whether the service heard the request and did not carry it out."""
        return self.status is not None and 400 <= self.status < 500 and self.status != 408


@contextmanager
def talking(action: str, service: Any) -> Iterator[None]:
    """Around any use of the client."""
    try:
        yield
    except GenboundError:
        raise
    except Exception as error:
        # Only the reply is passed on: the rest of the text could quote a request's credentials.
        code, said = _STATUS.search(str(error)), _REASON.search(str(error))
        not_found = isinstance(error, RuntimeJobNotFound | RuntimeProgramNotFound)
        status = int(code[1]) if code else 404 if not_found else None
        reason = f"HTTP {status}" if status else type(error).__name__
        reason += f": {scrubbed(said[1] or said[2], service)}" if status and said else ""
        raise ServiceError(
            f"IBM's service failed while {action} ({reason}); run the same command again to resume",
            status,
            reason,
        ) from None


def scrubbed(text: str, service: Any) -> str:
    """IBM's own words, short and on one line, with anything like a credential taken out."""
    token = getattr(service._account, "token", None)
    plain = text.replace(token, "***") if token else text
    return printable(_SECRET.sub("***", plain)).strip()[:_LONGEST_REASON]
