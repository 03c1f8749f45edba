"""`genbound sweep` and `genbound reproduce`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qiskit_genbound.cli import options as shared
from qiskit_genbound.display import for_terminal, printable
lazy from qiskit_genbound.report import reproduction
lazy from qiskit_genbound.report.output import write_sweep
lazy from qiskit_genbound.workflows import sweep as sweeps

Folder = Annotated[
    Path | None, Option(metavar="DIR", help="The folder for results. A rerun resumes from it.")
]


def sweep(
    file: Annotated[Path, Argument(help="A TOML file with a [grid] table.")],
    out: Folder = None,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    force: shared.Force = False,
) -> None:
    """Run a grid of experiments into a table and plots."""
    folder = out or Path(f"{file.stem}-results")
    table = sweeps.sweep(file, folder, workers=workers, scheduler=scheduler)
    shared.show(for_terminal(table.to_string(index=False, max_rows=40)))
    for note in table.attrs.get("notes", ()):
        print(printable(note), file=sys.stderr)
    shared.tell_written(write_sweep(sweeps.read_sweep(file)[0], table, folder, force))


def reproduce(
    paper: Annotated[str, Argument(help="qfim, pauli or both.")] = "both",
    quick: Annotated[
        bool, Option("--quick", help="Few trials; finishes in under a minute.")
    ] = False,
    out: Folder = None,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    force: shared.Force = False,
) -> None:
    """Rerun the tables and figures of both papers."""
    folder = out or Path("reproduction-quick" if quick else "reproduction")
    print(
        reproduction.reproduce(
            paper, folder, quick=quick, workers=workers, scheduler=scheduler, overwrite=force
        )
    )
    shared.tell_written([folder])
