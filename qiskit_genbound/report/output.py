"""The files of an analysis and of a sweep."""

from functools import partial
from pathlib import Path

import pandas as pd

from qiskit_genbound.data.writing import check_free, to_csv, to_json, write_file
from qiskit_genbound.learning.storage import to_text
from qiskit_genbound.report import plots
from qiskit_genbound.report.figures import png, single
from qiskit_genbound.report.page import render_page
from qiskit_genbound.studies.analysis import Analysis
from qiskit_genbound.studies.curves import error_curves
from qiskit_genbound.studies.sweep import Sweep

REPORT_FILES = ("model.json", "report.json", "report.html")
SWEEP_TABLE = "results.csv"


def write_report(analysis: Analysis, out: str | Path, overwrite: bool = False) -> list[Path]:
    """Write model.json, report.json and report.html into a folder."""
    model, report, page = paths = [Path(out) / name for name in REPORT_FILES]
    for path in paths:
        check_free(path, overwrite)
    # The measurements go to disk first, so that nothing in the drawing can lose them.
    write_file(report, to_json(analysis.to_dict(), indent=1), overwrite)
    write_file(model, to_text(analysis.certificate), overwrite)
    write_file(page, render_page(analysis, error_curves(analysis)), overwrite)
    return paths


def write_table(table: pd.DataFrame, path: Path, overwrite: bool) -> Path:
    """Write a CSV. A rerun that gives the very same table is not a replacement."""
    content = to_csv(table).encode()
    return write_file(path, content, overwrite or (path.is_file() and path.read_bytes() == content))


def write_sweep(plan: Sweep, table: pd.DataFrame, out: Path, overwrite: bool = False) -> list[Path]:
    """Write the table, and plot its main results against each numeric key of the grid."""
    written = [write_table(table, out / SWEEP_TABLE, overwrite)]
    varied = [
        key for key, values in plan.axes.items() if len(values) > 1 and key not in ("seed", "block")
    ]
    shown = table.astype({key: str for key in varied if table[key].dtype.kind not in "iuf"})
    results = [name for name in table if name not in plan.axes and name != "trial"]
    for x in varied:
        for y in [name for name in ("certificate", "test_error") if name in results] or results[:2]:
            draw = partial(plots.sweep_curve, shown, x, y, [key for key in varied if key != x][:2])
            written.append(
                write_file(out / f"{y}_against_{x}.png", png(single(draw, 6.5, 4.4)), True)
            )
    return written
