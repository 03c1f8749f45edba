"""What an analysis found of the QFIM, as plain data and in words."""

from typing import Any

from qiskit_genbound.display import plural
from qiskit_genbound.geometry.diagonal import FisherDiagonal
from qiskit_genbound.geometry.fisher import Fisher, unresolved_words
from qiskit_genbound.geometry.qfim import CONTRADICTED
from qiskit_genbound.geometry.reduction import Reduction, reduction_words
from qiskit_genbound.papers.paper_bounds import THRESHOLD

_OF_ALL = ("name", "method", "rows", "shots", "trace", "trace_stderr")
_OF_A_DIAGONAL = (
    "lower",
    "lower_stderr",
    "upper",
    "upper_stderr",
    "trace_upper",
    "trace_upper_stderr",
)
_OF_A_MATRIX = (
    "rank",
    "participation_ratio",
    "row_stderr",
    "noise_floor",
    "shots_to_resolve",
    "eigenvalues",
    "eigenvectors",
    "value",
    "stderr",
)


def fisher_dict(fisher: Fisher | None, **more: Any) -> dict[str, Any] | None:
    """Its entry in a report, with `more` keys."""
    if fisher is None:
        return None
    if isinstance(fisher, FisherDiagonal):
        return {name: getattr(fisher, name) for name in _OF_ALL + _OF_A_DIAGONAL} | more
    found = {name: getattr(fisher, name) for name in _OF_ALL + _OF_A_MATRIX}
    found |= {"threshold": THRESHOLD, "above_threshold": fisher.dimension_above(THRESHOLD)}
    found["twin_rank"] = fisher.twin and fisher.twin.rank
    if fit := fisher.fit:
        found["fit"] = {**vars(fit), "contradicted": fit.contradicted, "sentence": str(fit)}
    return found | more


def reduction_dict(reduction: Reduction | None) -> dict[str, Any] | None:
    """Its entry in a report."""
    names = ("redundant", "gradient_circuits", "qfim_circuits")
    return {name: getattr(reduction, name) for name in names} if reduction else None


def qfim_facts(report: dict[str, Any]) -> list[tuple[str, str]]:
    """(topic, sentence) for each matrix, and for the weights that could go."""
    lines, d = [], report["model"]["weights"]
    if found := report["qfim"]:
        picked = f'. Method "{found["method"]}", {found["reason"]}' if found["reason"] else ""
        lines.append(("QFIM", _matrix(found, d) + picked))
        if found["shots"] and found.get("rank", d) < (possible := found.get("twin_rank") or d):
            words = unresolved_words(possible, found["shots_to_resolve"])
            option = " (--qfim-total-shots)" if found["shots_to_resolve"] else ""
            lines.append(("Rank", words + option))
        elif found.get("rank", d) < d and not (report["reduction"] or {}).get("redundant"):
            lines.append(("Rank", "these rows show no more; others may (--qfim-rows)"))
    if found := report["fitted_qfim"]:
        doubt = f"; {CONTRADICTED}" if found["contradicted_by_qfim"] else ""
        lines.append(("Fitted", f"{_matrix(found, d)}; {found['fit']['sentence']}{doubt}"))
    if found := report["simulated_qfim"]:
        lines.append(("Simulated", _matrix(found, d)))
    if (found := report["reduction"]) and found["redundant"]:
        lines.append(("Redundant", f"{reduction_words(found, d)} (see gb.without_redundant)"))
    return lines


def _matrix(found: dict[str, Any], d: int) -> str:
    label = "" if found["method"] == "sld" else f"{found['name']}: "
    source = f"{found['shots']:,} shots" if found["shots"] else "exact"
    source = f"{plural(found['rows'], 'row')}, {source}"

    def trace(key: str) -> str:
        error = f" +- {found[key + '_stderr']:.2g}" if found["shots"] else ""
        return f"{found[key]:.3g}{error}"

    if found["method"] == "windows":
        return (
            f"{label}trace at least {trace('trace')} and at most {trace('trace_upper')}; {source}"
        )
    least = (
        "at least " if found["shots"] and found["method"] != "fitted" and found["rank"] < d else ""
    )
    by_rows = "" if found["row_stderr"] is None else f" (shots) +- {found['row_stderr']:.2g} (rows)"
    return (
        f"{label}rank {least}{found['rank']} of {d}, participation ratio "
        f"{found['participation_ratio']:.2f}, {found['above_threshold']} eigenvalues above "
        f"{found['threshold']:g}; trace {trace('trace')}{by_rows}; {source}"
    )
