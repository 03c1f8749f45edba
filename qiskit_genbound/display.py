"""How results show themselves in a terminal and in Jupyter."""

import html
import re

_LONGEST_NOTE = 240


def printable(text: str) -> str:
    """One line with no control codes, which a file's text must not send to a terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def for_terminal(text: str) -> str:
    """Lines of results, with each control code spelled out."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda code: f"\\x{ord(code[0]):02x}", text)


def plural(count: int, noun: str) -> str:
    """Such as "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def shortened(note: str) -> str:
    """A note for the screen. One that lists many lines is cut; the JSON has it whole."""
    cut = note.rfind(", ", 0, _LONGEST_NOTE)
    if len(note) > _LONGEST_NOTE and cut > 0:
        note = f"{note[:cut]}, and {note.count(', ', cut):,} more"
    return printable(note)


class Readable:
    """Gives a result one summary, its `__str__`, for `repr` and for notebooks."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        headline, _, details = html.escape(str(self)).partition("\n")
        style = "white-space:pre-wrap;font-family:monospace"
        return f'<p><b>{headline}</b></p><pre style="{style}">{details}</pre>'
