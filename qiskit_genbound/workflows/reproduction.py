"""The sweeps that rerun both papers, and the figures that can be set beside theirs."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qiskit_genbound import bounds
from qiskit_genbound.workflows.sweep import sweep

_SIZES = {"iris": [10, 20, 40, 60, 80], "digits": [20, 50, 100, 200, 280]}
_BLOCK_TRIALS = 25
_RESAMPLES = 2000


def qfim_paper_tables(quick: bool, out: Path | None, **where: Any) -> dict[str, pd.DataFrame]:
    """Table 1, and the data of Figures 1, 3 and 4."""
    dimensions = (1, 10, 100, 1000, 10_000, 50_000, 100_000)
    tables = {"qfim_table1": pd.DataFrame(map(bounds.table_one_row, dimensions))}
    # Figure 1 is Eq 41 at Table 1's C' = 1.
    tables["qfim_figure1"] = pd.DataFrame(
        {"d": d, "n": n, "complexity": 6 * np.sqrt(np.pi / n) * bounds.complexity_factor(d)}
        for d in np.unique(np.geomspace(1, 1e5, 21).round().astype(int)).tolist()
        for n in np.geomspace(10, 1e7, 25).round().astype(int).tolist()
    )
    for figure, data in ((3, "iris"), (4, "digits")):
        grid = {
            "entangler": ["line", "ring"],
            "layers": [2] if quick else [1, 2, 3, 4],
            "noise": [0.05, 0.1, 0.5],
            "rows": _SIZES[data][:: 4 if quick else 1],
            "seed": list(range(2 if quick else 3)),
        }
        plan = {"experiment": "qfim-paper", "grid": grid, "fixed": {"data": data}}
        tables[f"qfim_figure{figure}"] = sweep(plan, out, **where)
    return tables


def pauli_paper_tables(quick: bool, out: Path | None, **where: Any) -> dict[str, pd.DataFrame]:
    """The data of Figures 1 to 3 (Figure 4 is drawn from Figure 3's), and their slopes."""
    gaps = {"generators": [4, 5, 8], "rows": [25, 100], "seed": list(range(4 if quick else 20))}
    plan = {"experiment": "pauli-gap", "grid": gaps, "fixed": {"epochs": 500 if quick else 5000}}
    tables = {"pauli_figure1": sweep(plan, out, **where)}
    shared = {"redraw": [False, True], "block": list(range(1 if quick else 500 // _BLOCK_TRIALS))}
    grids = {
        2: ({"generators": [5], "domain": ["full"], "rows": [10, 100, 200, 400, 800]}, 20_000),
        3: (
            {"generators": [20, 16, 12, 8, 4], "domain": ["full", "restricted"], "rows": [200]},
            50_000,
        ),
    }
    for figure, (grid, samples) in grids.items():
        fixed = {
            "trials": 12 if quick else _BLOCK_TRIALS,
            "samples": samples // (50 if quick else 1),
        }
        plan = {"experiment": "pauli-complexity", "grid": {**grid, **shared}, "fixed": fixed}
        tables[f"pauli_figure{figure}"] = sweep(plan, out, **where).drop(columns="block")
    published = {(2, "full"): -0.49782, (3, "full"): 0.40372, (3, "restricted"): 0.14498}
    tables["pauli_slopes"] = pd.DataFrame(
        {"figure": figure, "domain": domain, "redraw": redraw, "search": search, "published": value}
        | log_slope(part, "rows" if figure == 2 else "generators", search)
        for (figure, domain), value in published.items()
        for redraw, part in tables[f"pauli_figure{figure}"]
        .query(f"domain == '{domain}'")
        .groupby("redraw")
        for search in ("as_printed", "random_search", "ascent")
        if search != "as_printed" or domain == "restricted"
    )
    return tables


def log_slope(trials: pd.DataFrame, x: str, y: str) -> dict[str, float]:
    """The slope of log mean(y) in log x, with a 95% interval from resampling the trials."""
    random, groups = np.random.default_rng(0), trials.groupby(x)[y]
    resampled = [
        random.choice(part.to_numpy(), (_RESAMPLES, len(part))).mean(axis=1) for _, part in groups
    ]
    means = np.column_stack([groups.mean(), resampled]).clip(1e-12)
    slopes = np.polyfit(np.log(groups.mean().index.to_numpy(float)), np.log(means), 1)[0]
    low, high = np.quantile(slopes[1:], [0.025, 0.975])
    return {"slope": float(slopes[0]), "low": float(low), "high": float(high)}
