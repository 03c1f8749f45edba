"""The self-contained HTML report."""

import base64
import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qiskit_genbound import limits
from qiskit_genbound.certificates.wording import class_rows
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.diagonal import FisherDiagonal
from qiskit_genbound.papers.citations import CITATIONS
from qiskit_genbound.report import plots
from qiskit_genbound.report.figures import drawn, single, tell_skipped
from qiskit_genbound.workflows import formula_summary, summary
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.curves import VARIED, error_curve_table
from qiskit_genbound.workflows.spec import Spec

_DRAWN_GATES, _DRAWN_QUBITS = 400, 24


def render_page(analysis: Analysis) -> str:
    """The page. Every value is escaped, and its own policy forbids scripts and requests."""
    report, found = analysis.to_dict(), analysis.certificate
    images, skipped = drawn(_figures(analysis))
    tell_skipped(skipped)
    circuit = analysis.setup.model.circuit
    drawable = len(circuit.data) <= _DRAWN_GATES and circuit.num_qubits <= _DRAWN_QUBITS
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    return environment.get_template("page.html").render(
        report=report,
        certificate=report["certificate"],
        remarks=summary.remarks(report["certificate"]),
        classes=found.classes and class_rows(vars(found.classes), most=limits.CLASSES),
        facts=summary.facts(report),
        advice_caveat=summary.advice_caveat(report),
        published=formula_summary.formula_rows(report),
        left_out=formula_summary.left_out(report),
        published_heading=formula_summary.HEADING,
        citations=CITATIONS,
        images={name: _data_url(image) for name, image in images.items()},
        skipped=skipped,
        circuit=str(circuit.draw("text", fold=120))
        if drawable
        else f"Too large to draw: {dict(circuit.count_ops())}",
        from_objects=analysis.setup.from_objects,
        command=_command(analysis.setup.spec),
    )


def _figures(analysis: Analysis) -> dict[str, Callable[[], Figure]]:
    found, fisher = analysis.certificate, analysis.qfim
    curve = cache(partial(error_curve_table, analysis))

    def against(varied: str) -> Figure:
        return single(partial(plots.error_curve, curve(varied), varied), 3.4, 2.9)

    def bounds() -> Figure:
        shown, gap = [found, *analysis.published.values()], None
        with suppress(GenboundError):
            whole = curve("rows").iloc[-1]
            gap = whole["counted"] - whole["train"]
        return single(partial(plots.bounds_against_gap, shown, gap), 9.4, 1.4 + 0.28 * len(shown))

    def spectra(ax: Axes) -> None:
        assert fisher is not None
        plots.qfim_spectrum(fisher, ax, analysis.simulated_qfim)
        if analysis.fitted_qfim:
            plots.qfim_spectrum(analysis.fitted_qfim, ax).lines[-1].set(marker="+")
            ax.legend(loc="lower left")

    makers: dict[str, Callable[[], Figure]] = {"bounds": bounds}
    makers |= {varied: partial(against, varied) for varied in VARIED}
    if found.history:
        makers["training"] = partial(single, partial(plots.training_curve, found))
    if isinstance(fisher, FisherDiagonal):
        makers["diagonal"] = partial(single, partial(plots.qfim_diagonal, fisher), 9.4, 3.4)
    elif fisher is not None:
        makers["heatmap"] = partial(single, partial(plots.qfim_heatmap, fisher))
        makers["spectrum"] = partial(single, spectra)
    return makers


def _data_url(image: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def _command(spec: Spec) -> str:
    words = ["genbound", "analyze", Path(spec.data).name]
    values: dict[str, Any] = {**spec.values(only_given=True), "seed": spec.seed}
    for key in ("data", "ledger", "options", "instance", "account"):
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
