"""The self-contained HTML report."""

import base64
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from qiskit_genbound.report import plots
from qiskit_genbound.report.figures import png, single
from qiskit_genbound.studies import summary
from qiskit_genbound.studies.analysis import Analysis
from qiskit_genbound.studies.spec import Spec

_DRAWN_GATES, _DRAWN_QUBITS = 400, 24


def render_page(analysis: Analysis, curves: pd.DataFrame) -> str:
    """The page. Every value is escaped, and its own policy forbids scripts and requests."""
    report, found, fisher = analysis.to_dict(), analysis.certificate, analysis.qfim
    whole = curves[curves["varied"] == "rows"].iloc[-1]
    shown = [found, *(bound for bound in analysis.published.values())]
    gap = partial(plots.bounds_against_gap, shown, whole["counted"] - whole["train"])
    figures = {"bounds": single(gap, 9.4, 1.4 + 0.28 * len(shown))}
    figures |= {
        name: single(partial(plots.error_curve, curves, name), 3.4, 2.9)
        for name in ("rows", "noise", "shots")
    }
    if found.history:
        figures["training"] = single(partial(plots.training_curve, found))
    if fisher is not None:
        figures["heatmap"] = single(partial(plots.qfim_heatmap, fisher))
        figures["spectrum"] = single(
            partial(plots.qfim_spectrum, fisher, simulated=analysis.simulated_qfim)
        )

    circuit = analysis.setup.model.circuit
    drawable = len(circuit.data) <= _DRAWN_GATES and circuit.num_qubits <= _DRAWN_QUBITS
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    return environment.get_template("page.html").render(
        report=report,
        certificate=report["certificate"],
        facts=summary.facts(report),
        published=summary.published_rows(report),
        published_heading=summary.PUBLISHED_HEADING,
        images={name: _data_url(figure) for name, figure in figures.items()},
        circuit=str(circuit.draw("text", fold=120))
        if drawable
        else f"Too large to draw: {dict(circuit.count_ops())}",
        from_objects=analysis.setup.from_objects,
        command=_command(analysis.setup.spec),
    )


def _data_url(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(png(figure)).decode()}"


def _command(spec: Spec) -> str:
    words = ["genbound", "analyze", Path(spec.data).name]
    values: dict[str, Any] = {**spec.model_dump(exclude_defaults=True), "seed": spec.seed}
    for key in ("data", "ledger", "options"):
        values.pop(key, None)
    for key, value in values.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            items = (
                value
                if isinstance(value, list)
                else [Path(value).name if key == "circuit" else value]
            )
            words += [f"--{flag}", *map(str, items)]
    return shlex.join(words)
