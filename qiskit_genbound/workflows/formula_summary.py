"""The papers' formulas of an analysis in words: all of them, or a line for each paper."""

import math
from typing import Any

from qiskit_genbound.bounds.result import STATUS_WORDS
from qiskit_genbound.papers.citations import CITATIONS

HEADING = "Published formulas (not guarantees of the error rate)"
_NEEDS = {
    "QFIM paper": "the whole QFIM of a circuit",
    "Pauli paper": "a circuit whose angles are affine in its weights, as with --model reuploading",
}


def formula_rows(report: dict[str, Any]) -> list[tuple[str, str, str]]:
    """(formula, value, remark) for each published formula."""
    return [
        (bound["name"], _claim(bound), _remark(bound, report))
        for bound in report["published"].values()
    ]


def by_paper(report: dict[str, Any]) -> list[tuple[str, str]]:
    """(paper, sentence) with each paper's smallest gap."""
    lines = []
    for paper in CITATIONS:
        own = (bound for bound in report["published"].values() if bound["name"].startswith(paper))
        if not (gaps := [bound for bound in own if bound["quantity"] == "gap"]):
            continue
        best, parts = min(gaps, key=lambda bound: bound["value"]), []
        if infinite := next((bound for bound in gaps if math.isinf(bound["value"])), None):
            parts.append(f"infinite as printed ({_remark(infinite, report)})")
        if math.isfinite(best["value"]):
            least = "at best " if len(gaps) > 1 else ""
            parts.append(f"{least}{_claim(best)} ({best['name'].removeprefix(paper).strip()})")
        lines.append((paper, "; ".join(parts)))
    return lines


def left_out(report: dict[str, Any]) -> list[tuple[str, str]]:
    """(paper, reason) for each paper that has no formula in the report."""
    names = [bound["name"] for bound in report["published"].values()]
    return [
        (paper, f"left out, since it needs {needs}")
        for paper, needs in _NEEDS.items()
        if not any(name.startswith(paper) for name in names)
    ]


def _claim(bound: dict[str, Any]) -> str:
    if math.isinf(bound["value"]):
        return "infinite"
    return f"{bound['quantity'].removeprefix('Rademacher ')} <= {bound['value']:.4g}"


def _remark(bound: dict[str, Any], report: dict[str, Any]) -> str:
    if bound["terms"].get("c_prime") == math.inf:
        return _why_infinite(report)
    if bound["status"] != "proved":
        return STATUS_WORDS[bound["status"]].partition(",")[0]
    if (capped := bound["terms"].get("capped", bound["value"])) < bound["value"]:
        return f"proved; capped at {capped:.2g}"
    return "proved for a 1-Lipschitz loss" if bound["quantity"] == "gap" else "proved"


def _why_infinite(report: dict[str, Any]) -> str:
    """Why a formula found no m above 0. Shots alone never show that a matrix is singular."""
    found, reduction = report["qfim"], report["reduction"]
    if reduction and reduction["redundant"]:
        return "singular QFIM, so m = 0"
    if found["shots"] and found["rank"] < report["model"]["weights"]:
        return "m is not resolved at these shots"
    return "singular QFIM on these rows, so m = 0"
