"""The figures of both papers, redrawn from our tables."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from qiskit_genbound.report.figures import new_figure
from qiskit_genbound.report.plots import sweep_curve

# column: (label, colour, line)
_QFIM_CURVES = {
    "eq33_identifiable": ("Eq 33, global (identifiable subspace)", "#d95f02", "-"),
    "eq34_identifiable": ("Eq 34, local (identifiable subspace)", "#e6ab02", "-"),
    "occam": ("Occam certificate (error rate)", "#66a61e", "--"),
    "holdout": ("hold-out certificate (error rate)", "#1b7837", "--"),
    "gap": ("measured gap", "black", "-"),
}
_SEARCHES = {"random_search": ("Algorithm 1", "-"), "ascent": ("gradient ascent", "--")}
_GENERATORS = {False: ("fixed generators", "#1f77b4"), True: ("redrawn generators", "#d95f02")}
_COMPLEXITY = "Rademacher complexity"


def qfim_figure1(table: pd.DataFrame) -> Figure:
    """Eq 41 against the rows, against the dimension, and over both."""
    figure, axes = new_figure(13, 3.8, 1, 3)
    by_rows, by_dimension, both = axes[0]
    for ax, x, other, values in (
        (by_rows, "n", "d", (1, 10, 1000, 100_000)),
        (by_dimension, "d", "n", (10, 1000, 100_000)),
    ):
        for value in values:
            part = table[table[other] == value]
            ax.loglog(part[x], part["complexity"], label=f"{other} = {value:,}")
        ax.set(xlabel="samples n" if x == "n" else "dimension d", ylabel="Eq 41 at C' = 1")
        ax.legend()
    grid = table.pivot(index="d", columns="n", values="complexity")
    mesh = both.pcolormesh(grid.columns, grid.index, grid, norm="log", shading="gouraud")
    both.contour(grid.columns, grid.index, np.log(grid), [0], colors="white")
    both.set_title("white line: the bound is 1", fontsize="medium")
    both.set(xscale="log", yscale="log", xlabel="samples n", ylabel="dimension d")
    figure.colorbar(mesh, ax=both, label="Eq 41 at C' = 1")
    figure.suptitle("QFIM paper, Figure 1 (a formula, so it has no error bars)")
    return figure


def qfim_bounds_figure(table: pd.DataFrame, title: str) -> Figure:
    """Figure 3 or 4: a panel for each depth and noise rate, with bars over the runs' range."""
    depths, rates = sorted(set(table["layers"])), sorted(set(table["noise"]))
    figure, axes = new_figure(
        11, 1.4 + 2.4 * len(depths), len(depths), len(rates), sharex=True, sharey=True
    )
    for ax, (_, part) in zip(axes.flat, table.groupby(["layers", "noise"])):
        for column, (label, colour, line) in _QFIM_CURVES.items():
            sweep_curve(
                part,
                "rows",
                column,
                ax=ax,
                error="range",
                label=label,
                color=colour,
                linestyle=line,
            )
        ax.get_legend().remove()
        ax.axhline(1, color="0.6", linewidth=0.8)
        ax.set(yscale="log", xlabel="training rows", ylabel="gap or bound")
        ax.set_title(
            f"{part['layers'].iloc[0]} layer(s), p = {part['noise'].iloc[0]:g}", fontsize="medium"
        )
        ax.label_outer()
    axes[0, 0].set_ylim(bottom=1e-4)
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        title="means, with bars from the least run to the greatest",
    )
    figure.suptitle(
        f"{title}. As printed, Eq 33 and 34 are infinite in {np.isinf(table['eq33']).mean():.0%} "
        "of runs"
    )
    return figure


def pauli_figure1(table: pd.DataFrame) -> Figure:
    """Box plots of the size of the gap."""
    figure, axes = new_figure(7.5, 4)
    groups = table["gap"].abs().groupby([table["generators"], table["rows"]])
    axes[0, 0].boxplot(
        [part for _, part in groups], tick_labels=[f"({a}, {b})" for a, b in groups.groups]
    )
    axes[0, 0].set(
        yscale="log", xlabel="(parameters L, samples M)", ylabel="|test MSE - training MSE|"
    )
    figure.suptitle("Pauli paper, Figure 1")
    return figure


def pauli_scaling_figure(table: pd.DataFrame, x: str, title: str) -> Figure:
    """Figure 2 or 3: a panel for each domain, with bars of one standard error."""
    domains = table.groupby("domain")
    figure, axes = new_figure(1 + 5.5 * len(domains), 4.4, 1, len(domains))
    for ax, (domain, trials) in zip(axes.flat, domains):
        for redraw, part in trials.groupby("redraw"):
            for search, (name, line) in _SEARCHES.items():
                kind, colour = _GENERATORS[bool(redraw)]
                sweep_curve(
                    part, x, search, ax=ax, label=f"{name}, {kind}", color=colour, linestyle=line
                )
        ceiling = np.sqrt(6 / trials.groupby(x)["rows"].mean())
        ax.plot(ceiling.index, ceiling, ":", color="black", label="proved ceiling sqrt(6/M)")
        ax.set(xscale="log", yscale="log", ylabel=_COMPLEXITY, title=f"{domain} domain")
        ax.set_xticks(ceiling.index, map(str, ceiling.index))
        ax.set_xlabel("samples M" if x == "rows" else "parameters L")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.legend(fontsize="small", handlelength=4, loc="best" if x == "rows" else "upper left")
    figure.suptitle(title)
    return figure


def pauli_figure4(table: pd.DataFrame) -> Figure:
    """The running mean of Algorithm 1, in a band of one standard error."""
    figure, axes = new_figure(11, 4.2, 1, 2, sharey=True)
    for ax, (redraw, trials) in zip(axes.flat, table[table["domain"] == "full"].groupby("redraw")):
        for count, part in trials.groupby("generators"):
            running = part.sort_values("trial")["random_search"].expanding(5)
            mean, error, done = running.mean(), running.sem(), running.count()
            ax.plot(done, mean, label=f"L = {count}")
            ax.fill_between(done, mean - error, mean + error, alpha=0.2)
        ax.set(xlabel="trials", ylabel=_COMPLEXITY, title=_GENERATORS[bool(redraw)][0])
        ax.legend(ncols=3)
    figure.suptitle("Pauli paper, Figure 4")
    return figure
