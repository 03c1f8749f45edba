"""The plots that reports and notebooks share."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
lazy import matplotlib.pyplot as plt

from qiskit_genbound import checks
from qiskit_genbound.bounds import Bound
from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.diagonal import FisherDiagonal
from qiskit_genbound.geometry.fisher import Fisher

# Green is for a proved bound on the error that says something, and for nothing else.
CERTIFIED, _VACUOUS = "#1b7837", "#999999"
_STATUS_COLOURS = {"proved": "#4575b4", "published": "#d95f02", "estimate": "#7570b3"}
_AXIS_NAMES = {"rows": "rows", "noise": "depolarizing rate p", "shots": "shots a row"}


def training_curve(history: Any, ax: Axes | None = None) -> Axes:
    """The loss after each step.

    Args:
        history: A `Fit`, a `Certificate` or a list of losses.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.
    """
    ax, losses = _axes(ax), getattr(history, "history", history)
    ax.plot(range(1, len(losses) + 1), losses)
    ax.set(
        xlabel="step",
        ylabel="training loss",
        yscale="log" if len(losses) and 0 < 10 * min(losses) < max(losses) else "linear",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def qfim_heatmap(fisher: Fisher, ax: Axes | None = None) -> Axes:
    """The matrix, with zero as white.

    Args:
        fisher: What `qfim` or `classical_fim` returned.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.
    """
    ax, largest = _axes(ax), float(np.abs(fisher.value).max()) or 1.0
    image = ax.imshow(fisher.value, cmap="RdBu_r", vmin=-largest, vmax=largest)
    ax.figure.colorbar(image, ax=ax, label=textwrap.fill(fisher.name, 28))
    ax.set(xlabel="weight", ylabel="weight")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return ax


def qfim_spectrum(
    fisher: Fisher,
    ax: Axes | None = None,
    simulated: Fisher | None = None,
    label: str | None = None,
) -> Axes:
    """The eigenvalues, on an axis that is logarithmic but for a last step down to zero.

    A measured matrix has its noise floor shaded. To overlay spectra, call it again with the same
    `ax`.

    Args:
        fisher: What `qfim` or `classical_fim` returned.
        ax: Where to draw; by default on a new figure.
        simulated: Another matrix, drawn with crosses.
        label: The legend's name for `fisher`.

    Returns:
        The axes.

    Raises:
        GenboundError: `fisher` bounds only the diagonal.
    """
    ax, index = _axes(ax), np.arange(1, len(fisher.value) + 1)
    source = "fitted" if fisher.fit else "from shots" if fisher.shots else "exact"
    (line,) = ax.plot(
        index,
        _spectrum(fisher),
        "o",
        label=_literal(source if label is None else str(label)),
        clip_on=False,
    )
    if simulated is not None:
        ax.plot(index, _spectrum(simulated), "x", label="simulated", clip_on=False)
    if fisher.resolved is not None and fisher.rank < len(index):
        named = "_" if label else f"not resolved (rank at least {fisher.rank})"
        ax.axhspan(0, fisher.noise_floor, color=line.get_color(), alpha=0.12, label=named)
    drawn = np.concatenate([np.asarray(each.get_ydata(), float) for each in ax.lines])
    sizes = drawn[drawn > 0] if drawn.any() else np.ones(1)
    ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(sizes.min())), linscale=0.6)
    ax.set(xlabel="eigenvalue number", ylabel="eigenvalue", ylim=(0, 2 * sizes.max()))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="lower left")
    return ax


def qfim_diagonal(bounds: FisherDiagonal, ax: Axes | None = None) -> Axes:
    """For each weight, both ends of its diagonal entry, with their standard errors.

    Args:
        bounds: What `qfim` returned for the method "windows".
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.
    """
    ax, index = _axes(ax, (8, 3.4)), np.arange(len(bounds.lower))
    style: dict[str, Any] = {"markersize": 3, "elinewidth": 0.5}
    ax.errorbar(index, bounds.upper, bounds.upper_stderr, fmt="v", label="at most", **style)
    ax.errorbar(index, bounds.lower, bounds.lower_stderr, fmt="^", label="at least", **style)
    ax.set(xlabel="weight", ylabel="diagonal entry of the QFIM")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def bounds_against_gap(
    found: Mapping[str, Bound] | Iterable[Bound], gap: float | None = None, ax: Axes | None = None
) -> Axes:
    """Bounds on a log axis. Only a certificate below 1 is green.

    Args:
        found: Bounds or certificates, in a list or by name.
        gap: A measured gap, drawn as a line.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.
    """
    ax = _axes(ax, (8, 4.2))
    listed = list(found.values() if isinstance(found, Mapping) else found)
    finite = [bound.value for bound in listed if 0 < bound.value < math.inf] or [1.0]
    left, right = min(min(finite), abs(gap or 1), 1) / 4, max(*finite, 1) * 100
    for row, bound in enumerate(listed):
        end = min(max(bound.value, left), right / 10)
        hatch = "//" if math.isinf(bound.value) else None
        colour, label = _look(bound.value, bound.status, bound.quantity)
        ax.barh(row, end - left, left=left, color=colour, hatch=hatch, label=label)
        ax.annotate(
            "infinite" if hatch else f"{bound.value:.3g}",
            (end, row),
            (3, 0),
            textcoords="offset points",
            va="center",
        )
    ax.axvline(1, color="0.3", linestyle=":", label="1 (says nothing)")
    if gap is not None:
        ax.axvline(max(abs(gap), left * 1.05), color="black", label=f"measured gap {gap:.3g}")
    ax.set_yticks(
        range(len(listed)),
        [_literal(f"{bound.name} ({bound.quantity.split()[-1]})") for bound in listed],
    )
    ax.set(
        xscale="log",
        xlim=(left, right),
        xlabel="value of the bound",
        ylim=(len(listed) - 0.4, -0.6),
    )
    handles = dict(zip(*ax.get_legend_handles_labels()[::-1]))
    ax.legend(
        handles.values(), handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False
    )
    return ax


def error_curve(curves: pd.DataFrame, varied: str, ax: Axes | None = None) -> Axes:
    """The certificate and the errors against one quantity.

    Args:
        curves: What `error_curves` returned.
        varied: "rows", "noise" or "shots".
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.

    Raises:
        GenboundError: `varied` is none of those.
    """
    checks.one_of("varied", varied, _AXIS_NAMES)
    ax, part = _axes(ax), curves[curves["varied"] == varied]
    _certificate_line(ax, part["at"], part["certificate"])
    ax.plot(part["at"], part["counted"], "s--", color="black", label="counted rows")
    ax.plot(part["at"], part["train"], "^:", color="0.55", label="training rows")
    ax.set(
        xlabel=_AXIS_NAMES[varied], ylabel="error", xscale="log" if varied == "shots" else "linear"
    )
    ax.legend()
    return ax


def error_against_shots(certificates: Mapping[int, Any], ax: Axes | None = None) -> Axes:
    """The certificate and the counted error at each number of shots.

    Args:
        certificates: What `gb.error_against_shots` returned.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.
    """
    ax, found = _axes(ax), certificates.values()
    _certificate_line(ax, list(certificates), [c.risk_bound for c in found])
    ax.plot(
        list(certificates), [c.empirical for c in found], "s--", color="black", label="counted rows"
    )
    ax.set(xlabel=_AXIS_NAMES["shots"], ylabel="error", xscale="log")
    ax.legend()
    return ax


def comparison(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each candidate's certificate, and its counted error.

    Args:
        table: That of a `Comparison`.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.
    """
    ax, rows = _axes(ax, (7, 1.3 + 0.32 * len(table))), range(len(table))
    colours = [_look(*row)[0] for row in zip(table["certificate"], table["status"])]
    ax.barh(rows, table["certificate"], color=colours, label="certificate, for all at once")
    ax.plot(table["counted_error"], rows, "o", color="white", mec="black", label="counted rows")
    ax.set_yticks(rows, [_literal(str(name)) for name in table.index])
    ax.set(xlabel="error", xlim=(0, None), ylim=(len(table) - 0.4, -0.6))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def sweep_curve(
    table: pd.DataFrame,
    x: str,
    y: str,
    by: Sequence[str] = (),
    ax: Axes | None = None,
    error: str = "sem",
    **style: Any,
) -> Axes:
    """The mean of one column against another, with error bars.

    Args:
        table: What `sweep` returned.
        x: The column on the horizontal axis.
        y: The column to average.
        by: Columns whose values each get a line.
        ax: Where to draw; by default on a new figure.
        error: The bars: "sem" for standard errors, or "range".
        style: Passed to Matplotlib's `errorbar`.

    Returns:
        The axes.

    Raises:
        KeyError: The table has no such column.
    """
    ax = _axes(ax)
    for values, part in table.groupby(list(by)) if by else [((), table)]:
        groups = part.groupby(x)[y]
        label = ", ".join(f"{name} {value}" for name, value in zip(by, values))
        line = {
            "label": _literal(label or y.replace("_", " ")),
            "marker": "o",
            "markersize": 4,
            "capsize": 2,
            **style,
        }
        mean = groups.mean()
        spread = [mean - groups.min(), groups.max() - mean] if error == "range" else groups.sem()
        places = [_literal(at) if isinstance(at, str) else at for at in mean.index]
        ax.errorbar(places, mean, np.nan_to_num(spread).clip(0), **line)
    ax.set(xlabel=_literal(x), ylabel=_literal(y.replace("_", " ")))
    ax.legend(fontsize="small")
    return ax


def _look(value: float, status: str, quantity: str = "risk") -> tuple[str, str]:
    """A bound's colour, and what the legend calls it."""
    if status == "withheld":
        return _VACUOUS, status
    if status == "proved" and value >= 1:
        return _VACUOUS, "proved, but 1 or more"
    if status == "proved" and quantity == "risk":
        return CERTIFIED, "certificate"
    return _STATUS_COLOURS[status], status


def _certificate_line(ax: Axes, at: Any, bounds: Any) -> None:
    at, bounds = np.asarray(at), np.asarray(bounds, float)
    if (useful := bounds < 1).any():
        ax.plot(at, np.where(useful, bounds, np.nan), "o-", color=CERTIFIED, label="certificate")
    if not useful.all():
        ax.plot(at[~useful], bounds[~useful], "x", color=_VACUOUS, label="no guarantee")


def _spectrum(fisher: Fisher) -> Array:
    """With what is only rounding set to zero."""
    sizes = fisher.eigenvalues
    return np.where(sizes > max(1e-10 * sizes[0], 1e-20), sizes, 0)


def _literal(text: str) -> str:
    """Text that Matplotlib will not read as a formula."""
    return text.replace("$", r"\$")


def _axes(ax: Axes | None, size: tuple[float, float] = (5, 3.4)) -> Axes:
    if ax is not None:
        return ax
    return plt.subplots(figsize=size, layout="constrained")[1]
