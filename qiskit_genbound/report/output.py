"""The files of an analysis and of a sweep. Each folder is written whole or not at all."""

import csv
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from qiskit_genbound.certificates.storage.files import to_text
from qiskit_genbound.data.writing import check_free, to_csv, to_json, write_folder
from qiskit_genbound.estimators.comparison import Comparison
from qiskit_genbound.report import plots
from qiskit_genbound.report.figures import drawn, png, single, tell_skipped
from qiskit_genbound.report.page import render_page
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.sweep import Sweep

COMPARISON_FILES = ("comparison.csv", "comparison.png", "model.json")
REPORT_FILES = ("model.json", "report.json", "report.html")
SWEEP_TABLE = "results.csv"


def write_report(analysis: Analysis, out: str | Path, overwrite: bool = False) -> list[Path]:
    """Write model.json, report.json and report.html into a folder: all three, or none.

    Args:
        analysis: What `analyze` or `collect_jobs` returned.
        out: The folder, which is made if need be.
        overwrite: Replace an earlier result.

    Returns:
        The three paths.

    Raises:
        GenboundError: One of the files exists, or the model cannot be saved.
    """
    for name in REPORT_FILES:
        check_free(Path(out) / name, overwrite)
    report = to_json(analysis.to_dict(), indent=1)
    contents = (to_text(analysis.certificate), report, render_page(analysis))
    return write_folder(Path(out), dict(zip(REPORT_FILES, contents)), overwrite)


def write_comparison(found: Comparison, out: Path, overwrite: bool = False) -> list[Path]:
    """Write the table, its plot and the winner's model into a folder: all three, or none."""
    figure = single(partial(plots.comparison, found.table), 7, 1.3 + 0.32 * len(found.table))
    contents = to_csv(found.table.reset_index()).encode(), png(figure), to_text(found.best).encode()
    return write_folder(out, dict(zip(COMPARISON_FILES, contents)), overwrite)


def write_results(
    out: Path,
    tables: Mapping[str, pd.DataFrame],
    images: Mapping[str, bytes],
    overwrite: bool,
    stale: Iterable[str] = (),
) -> list[Path]:
    """Write tables and their plots. A rerun that gives the very same tables replaces nothing."""
    files = {name: to_csv(table).encode() for name, table in tables.items()}
    for name, content in files.items():
        if not ((out / name).is_file() and (out / name).read_bytes() == content):
            check_free(out / name, overwrite)
    return write_folder(out, {**files, **images}, True, stale)


def write_sweep(plan: Sweep, table: pd.DataFrame, out: Path, overwrite: bool = False) -> list[Path]:
    """Write the table, and plot its main results against each numeric key of the grid."""
    varied = [
        key for key, values in plan.axes.items() if len(values) > 1 and key not in ("seed", "block")
    ]
    shown = table.astype({key: str for key in varied if table[key].dtype.kind not in "iuf"})
    results = [name for name in table if name not in plan.axes and name not in ("trial", "status")]
    makers = {}
    for x in varied:
        for y in [name for name in ("certificate", "test_error") if name in results] or results[:2]:
            draw = partial(plots.sweep_curve, shown, x, y, [key for key in varied if key != x][:2])
            makers[_plot_name(x, y)] = partial(single, draw, 6.5, 4.4)
    images, skipped = drawn(makers)
    tell_skipped(skipped)
    return write_results(out, {SWEEP_TABLE: table}, images, overwrite, _earlier_plots(out))


def _plot_name(x: str, y: str) -> str:
    return f"{y}_against_{x}.png"


def _earlier_plots(out: Path) -> list[str]:
    """The plots that belong to the table which is about to be replaced."""
    if not (out / SWEEP_TABLE).is_file():
        return []
    with (out / SWEEP_TABLE).open(encoding="utf-8", errors="replace", newline="") as file:
        names = next(csv.reader(file), [])
    possible = {_plot_name(x, y) for x in names for y in names}
    return [path.name for path in out.iterdir() if path.name in possible]
