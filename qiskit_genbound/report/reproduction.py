"""Reruns both papers, and writes their tables and figures."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from qiskit_genbound import checks
from qiskit_genbound.display import Readable
from qiskit_genbound.report import paper_figures as draw
from qiskit_genbound.report.figures import drawn, tell_skipped
from qiskit_genbound.report.output import write_results
from qiskit_genbound.workflows.reproduction import pauli_paper_tables, qfim_paper_tables

_READINGS = {"line": "one CX a layer", "ring": "two CX a layer"}


@dataclass(frozen=True, repr=False)
class Reproduction(Readable):
    """Tables and Matplotlib figures, by the names of their files.

    Attributes:
        tables: The data of each figure and table.
        figures: The figures.
    """

    tables: dict[str, pd.DataFrame]
    figures: dict[str, Figure]

    def __str__(self) -> str:
        headings = {
            "qfim_table1": "QFIM paper, Table 1",
            "pauli_slopes": "Pauli paper, slopes with 95% intervals",
        }
        return "\n\n".join(
            f"{heading}\n{self.tables[name].to_string(index=False, float_format='{:.3f}'.format)}"
            for name, heading in headings.items()
            if name in self.tables
        )


def reproduce(
    paper: str = "both",
    out: str | Path | None = None,
    *,
    quick: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Reproduction:
    """Rerun the tables and figures of the papers.

    Args:
        paper: "qfim", "pauli" or "both".
        out: A folder for the tables and figures. A killed run resumes from it.
        quick: Far fewer trials, to see the shape of the results in under a minute.
        workers: As for `sweep`.
        scheduler: As for `sweep`.
        overwrite: Replace an earlier result.

    Returns:
        The tables and figures.

    Raises:
        GenboundError: `out` holds other results, and `overwrite` is off.
    """
    checks.one_of("paper", paper, ("both", "qfim", "pauli"))
    folder, figures = None if out is None else Path(out), {}
    tables: dict[str, pd.DataFrame] = {}
    if paper != "pauli":
        tables |= qfim_paper_tables(quick, folder, workers=workers, scheduler=scheduler)
        figures["qfim_figure1"] = draw.qfim_figure1(tables["qfim_figure1"])
        for number, data in ((3, "Iris"), (4, "Digits")):
            for reading, part in tables[f"qfim_figure{number}"].groupby("entangler"):
                title = f"QFIM paper, Figure {number}: {data}, {_READINGS[str(reading)]}"
                figures[f"qfim_figure{number}_{reading}"] = draw.qfim_bounds_figure(part, title)
    if paper != "qfim":
        tables |= pauli_paper_tables(quick, folder, workers=workers, scheduler=scheduler)
        figures["pauli_figure1"] = draw.pauli_figure1(tables["pauli_figure1"])
        for number, x in ((2, "rows"), (3, "generators")):
            name = f"pauli_figure{number}"
            figures[name] = draw.pauli_scaling_figure(
                tables[name], x, f"Pauli paper, Figure {number}"
            )
        figures["pauli_figure4"] = draw.pauli_figure4(tables["pauli_figure3"])
    if folder is not None:
        images, skipped = drawn(
            {f"{name}.png": partial(figures.__getitem__, name) for name in figures}
        )
        tell_skipped(skipped)
        files = {f"{name}.csv": table for name, table in tables.items()}
        write_results(folder, files, images, overwrite, [f"{name}.png" for name in figures])
    return Reproduction(tables, figures)
