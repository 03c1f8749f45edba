"""A file's bytes as text."""

import codecs
import mmap
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import chardet
import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.errors import GenboundError

# A large file that needs no change stays mapped, since copying it takes as long as parsing it.
Content = bytes | mmap.mmap

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Excel writes for "CSV" in Central Europe, Cyrillic, Western Europe, Greece and East Asia.
WINDOWS = ("cp1250", "cp1251", "cp1252", "cp1253", "cp932", "gb18030", "cp949")
_BLOCK = 2**17


def read_text(path: Path, limit: int, way_out: str) -> str:
    """A small text file, as any editor saved it."""
    limits.check_file(path, limit, way_out)
    return str(plain_lines(read_utf8(path)[0]), "utf-8")


def read_utf8(
    path: Path, encoding: str | None = None, likely: Sequence[str] = WINDOWS
) -> tuple[Content, str]:
    """The file as UTF-8, and the name of the encoding that it was in."""
    with path.open("rb") as file:
        content: Content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    telling = _first_beyond_ascii(content)
    sample = content[telling or 0 : (telling or 0) + _BLOCK]
    encoding = (
        encoding or chardet.detect(sample, include_encodings=(*_UNICODE, *likely))["encoding"]
    )
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        if telling is not None or codec not in ("ascii", "utf-8"):
            content = _recoded(content, codec)
    except LookupError:
        raise GenboundError(f"no encoding is named {encoding}; try utf-8 or cp1251") from None
    except UnicodeError:
        raise GenboundError(
            f"{path.name} is not a text file in {encoding or 'any known encoding'}; save it as "
            "UTF-8, or name its encoding with --encoding"
        ) from None
    if b"\0" in content[:_BLOCK]:
        raise GenboundError(f"{path.name} is not a text file: it holds NUL bytes")
    return content, codec


def plain_lines(content: Content) -> Content:
    """The text with Windows' and old Macs' line ends as plain ones."""
    if not has(content, b"\r"):
        return content
    return bytes(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def has(content: Content, part: bytes) -> bool:
    """`part in content`, which a mapped file takes only for single bytes."""
    return content.find(part, 0) >= 0


def _first_beyond_ascii(content: Content) -> int | None:
    """The start of the first block that can tell one encoding from another."""
    raw = np.frombuffer(content, np.int8)
    return next((k for k in range(0, len(raw), _BLOCK) if raw[k : k + _BLOCK].min() < 0), None)


def _recoded(content: Content, codec: str) -> Content:
    if codec != "utf-8" or content[:3] == codecs.BOM_UTF8:
        return str(content, codec).removeprefix("\ufeff").encode()
    blocks = (content[k : k + _BLOCK] for k in range(0, len(content), _BLOCK))
    deque(codecs.iterdecode(blocks, codec), maxlen=0)  # only to refuse what is not UTF-8
    return content
