"""Decides what separates the cells of a text file."""

import re
from collections import Counter
from itertools import islice

from qiskit_genbound.data.numbers import is_number
from qiskit_genbound.data.text import Content

NO_SEPARATOR = "\x1f"
QUOTED = '"0"'
SAMPLE_LINES = 200
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_CHARACTERS = 400
_EVEN_ENOUGH = 0.8


def first_lines(content: Content) -> list[str]:
    """The first lines that hold anything, each quoted cell reduced to one that cannot split."""
    lines = filter(bytes.strip, (line[0] for line in re.finditer(rb"[^\r\n]+", content)))
    return [re.sub(r'"[^"]*"', QUOTED, line.decode()) for line in islice(lines, SAMPLE_LINES)]


def find_separator(lines: list[str]) -> str:
    """Of those that split the lines evenly, the one that leaves the most numbers whole.

    So 1,5;oak is split at its semicolon, and 1.5,2.5,oak; elm at its commas.
    """
    evenness = {}
    for separator in _SEPARATORS:
        widths = Counter(len(_cut(line, separator)) for line in lines)
        usual, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        if usual > 1 or 2 * widths[1] < len(lines):
            evenness[separator] = count

    def merit(separator: str) -> tuple[int, bool, int]:
        cells = (c.strip() for line in lines for c in _cut(line[:_SAMPLE_CHARACTERS], separator))
        return sum(map(len, filter(is_number, cells))), separator != " ", evenness[separator]

    best = max((count for mark, count in evenness.items() if mark != " "), default=0)
    even = [mark for mark, count in evenness.items() if count >= _EVEN_ENOUGH * best]
    return even[0] if len(even) == 1 else max(even, key=merit, default=NO_SEPARATOR)


def _cut(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else line.split(separator)
