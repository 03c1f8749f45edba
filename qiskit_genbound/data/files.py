"""Opens a table file by what it holds, whatever its name ends in."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from qiskit_genbound import checks, limits
from qiskit_genbound.data.bulk import read_in_bulk
from qiskit_genbound.data.delimited import read_delimited, separated
from qiskit_genbound.data.grid import SMALLER, Table
from qiskit_genbound.data.layout import find_table
from qiskit_genbound.data.text import WINDOWS, plain_lines, read_utf8
from qiskit_genbound.data.typed_files import ARFF_START, read_arff, read_npz
from qiskit_genbound.data.workbooks import read_workbook
from qiskit_genbound.errors import GenboundError


def open_table(
    path: Path,
    *,
    decimal: str | None,
    sheet: str | None,
    encoding: str | None,
    names: Sequence[str] = (),
    every_row: bool = False,
    likely_encodings: Sequence[str] = WINDOWS,
    is_one_column: Callable[[list[str]], bool] = lambda _: False,
) -> Table:
    """The file's table. `names` and `every_row` are those of `find_table`."""
    limits.check_file(path, limits.TABLE_BYTES, SMALLER)
    if zipfile.is_zipfile(path):
        with naming(path):
            if _is_npz(path):
                checks.unused("for an npz file", decimal=decimal, sheet=sheet, encoding=encoding)
                return read_npz(path)
            checks.unused("for a workbook", encoding=encoding)
            return find_table(read_workbook(path, sheet), names, every_row)

    content, found = read_utf8(path, encoding, likely_encodings)
    with naming(path):
        checks.unused("for a text file", sheet=sheet)
        if ARFF_START.match(content):
            checks.unused("for an ARFF file", decimal=decimal)
            table = read_arff(str(plain_lines(content), "utf-8"))
        else:
            content, separator = separated(content, is_one_column)
            # A model knows which columns are text, however they look, so its rows stay text.
            quick = None if every_row else read_in_bulk(content, separator, names, decimal)
            table = quick or find_table(read_delimited(content, separator), names, every_row)
    if encoding is None and found in WINDOWS:
        table.notes.append(f"read as {found}; if its text looks wrong, name another --encoding")
    return replace(table, encoding=found)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name in front of a refusal."""
    try:
        yield
    except GenboundError as error:
        raise type(error)(f"{path.name}: {error}") from None


def _is_npz(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile, NotImplementedError, UnicodeError:
        raise GenboundError("it is a damaged xlsx or npz file") from None
    is_npz = any(member.filename.endswith(".npy") for member in members)
    limit = limits.TABLE_BYTES if is_npz else limits.WORKBOOK_BYTES
    limits.check_count(sum(m.file_size for m in members), limit, "bytes once unpacked", SMALLER)
    return is_npz
