"""Options that several commands share, and how an analysis is shown."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from qiskit_genbound.errors import GenboundError
lazy from qiskit_genbound.data.writing import check_free, to_json
lazy from qiskit_genbound.report.output import REPORT_FILES, write_report

Label = Annotated[
    str | None, Option(metavar="COL", help="The label column, by name or position from 1.")
]
Classes = Annotated[list[str] | None, Option(metavar="A B ...", help="Keep only these classes.")]
Features = Annotated[list[str] | None, Option(metavar="COL ...", help="Use exactly these columns.")]
Groups = Annotated[
    str | None,
    Option(metavar="COL", help="The column of subjects; by default an identifier that repeats."),
]
Independent = Annotated[
    bool,
    Option(
        "--independent", help="Your word that rows are independent: no checks, no default groups."
    ),
]
Decimal = Annotated[str | None, Option(metavar="MARK", help='The decimal mark, "." or ",".')]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="A text file's encoding, such as cp1251.")
]
Circuit = Annotated[Path | None, Option(metavar="FILE", help="Your circuit, as OpenQASM 3 or QPY.")]
MODELS = "A built-in circuit: scaled, reuploading, amplitude or paper."
Head = Annotated[
    bool | None, Option("--head/--no-head", help="Train a linear head; by default for scaled.")
]
Inputs = Annotated[str, Option(metavar="NAME", help="The name of the circuit's input parameters.")]
Noise = Annotated[float | None, Option(metavar="P", help="The depolarizing rate.")]
NoiseAt = Annotated[str, Option(metavar="WHERE", help="Where it acts: ends, gates or barriers.")]
Delta = Annotated[float, Option(help="The chance that a certificate is false.")]
Seed = Annotated[
    int, Option(help="Fixes the split and the shots. Trying several voids a certificate.")
]
Backend = Annotated[
    str | None, Option(metavar="NAME", help="An IBM device, or a fake one such as fake_fez.")
]
Copies = Annotated[
    str | None, Option(metavar="N", help="Copies of the circuit side by side: a number, or auto.")
]
Instance = Annotated[
    str | None, Option(metavar="NAME", help="The IBM instance to bill: a name or CRN.")
]
Account = Annotated[str | None, Option(metavar="NAME", help="A saved IBM account.")]
JobLimit = Annotated[
    int | None,
    Option(metavar="T", help="Each job's limit in QPU seconds; by default twice its estimate."),
]
Budget = Annotated[
    float | None, Option(metavar="T", help="The budget. Nothing goes to a real device without one.")
]
Ledger = Annotated[Path | None, Option(metavar="PATH", help="The ledger of device jobs.")]
Report = Annotated[
    Path | None, Option(metavar="DIR", help="Write report.html, report.json and model.json here.")
]
Force = Annotated[bool, Option("--force", help="Replace earlier results.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Formulas = Annotated[bool, Option("--formulas", help="List every published formula.")]
Workers = Annotated[int | None, Option(help="Processes to use; by default one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


def check_output(out: Path | None, force: bool, as_json: bool, formulas: bool) -> None:
    """Refuse, before any work is done, idle flags and a folder that holds an earlier report."""
    if as_json and formulas:
        raise GenboundError("--formulas has no meaning with --json, which has them all")
    if out is not None:
        for name in REPORT_FILES:
            check_free(out / name, force)


def show_analysis(
    analysis: Any, out: Path | None, force: bool, as_json: bool, formulas: bool
) -> None:
    """Print an analysis, and write its files if asked."""
    show(to_json(analysis.to_dict()) if as_json else analysis.summary(formulas))
    if out is not None:
        tell_written(write_report(analysis, out, force))


def show(result: Any) -> None:
    """Print a result. A reader that stops early, as `head` does, must not cost the files."""
    try:
        print(result, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell_written(paths: list[Path]) -> None:
    """Say on standard error which files were written."""
    print(f"Wrote {', '.join(map(str, paths))}", file=sys.stderr)
