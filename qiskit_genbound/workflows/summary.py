"""An analysis in words, from its plain data. The terminal and the web page say the same."""

import textwrap
from typing import Any

from qiskit_genbound.bounds.result import STATUS_WORDS
from qiskit_genbound.certificates.wording import class_lines
from qiskit_genbound.display import printable, shortened
from qiskit_genbound.workflows.qfim_summary import qfim_facts, why_infinite

PUBLISHED_HEADING = "Published formulas (not guarantees of the error rate)"


def facts(report: dict[str, Any]) -> list[tuple[str, str]]:
    """(topic, sentence) for the data, the model, the noise, the errors and the geometry."""
    found, model, classes = report["certificate"], report["model"], report["classes"]
    target = "regression" if classes is None else f"classes {_some(classes, ' / ')}"
    scaling = (
        f"{report['preprocessing']} on the uncounted rows"
        if report["preprocessing"]
        else "taken as angles"
    )
    unit = "error" if classes is not None else "loss"
    lines = [
        ("Data", f"{report['data']}: {report['rows']:,} rows, label {report['label']} ({target})"),
        ("Features", f"{_some(report['features'], ', ')}; {scaling}"),
        *(("Note", shortened(note)) for note in report["notes"]),
        ("Split", _split(found)),
        (
            "Model",
            f"{model['qubits']} qubits, {model['inputs']} inputs, {model['weights']} weights"
            + (f", and a classical linear head of {model['head']}" if model["head"] else ""),
        ),
        ("Noise", found["noise"]),
        ("Runner", found["runner"]),
        ("Errors", _errors(report, unit)),
    ]
    if report["baseline"]:
        lines.append(("Baseline", report["baseline"]["sentence"]))
    if slopes := report["gradients"]:
        text = f"parameter shift, largest norm {slopes['largest_norm']:.3g}"
        if slopes["shots"]:
            text += (
                f", standard error up to {slopes['stderr'].max():.2g} ({slopes['shots']:,} shots)"
            )
        lines.append(("Gradients", text))
    return lines + qfim_facts(report)


def published_rows(report: dict[str, Any]) -> list[tuple[str, str, str]]:
    """(formula, value, remark) for each published formula."""
    rows = []
    for bound in report["published"].values():
        remark = STATUS_WORDS[bound["status"]].partition(",")[0]
        if bound["terms"].get("c_prime") == float("inf"):
            remark = why_infinite(report)
        elif bound["status"] == "proved":
            capped = bound["terms"].get("capped", bound["value"])
            remark = (
                f"proved; capped at {capped:.2g}"
                if capped < bound["value"]
                else "proved for a 1-Lipschitz loss"
                if bound["quantity"] == "gap"
                else "proved"
            )
        quantity = bound["quantity"].removeprefix("Rademacher ")
        rows.append((bound["name"], f"{quantity} <= {bound['value']:.4g}", remark))
    return rows


def summary_text(report: dict[str, Any]) -> str:
    """One screen."""
    found = report["certificate"]
    lines = [_wrapped(topic, text) for topic, text in facts(report)]
    lines += [
        "",
        f"Certificate ({found['name']}, {found['status']})",
        _wrapped("", found["sentence"], 2),
    ]
    lines += [_wrapped("", remark, 2) for remark in remarks(found)]
    if found["classes"]:
        lines += ["", *(f"  {line}" for line in class_lines(found["classes"])), ""]
    if found["status"] == "proved":
        lines += [_wrapped("", f"It assumes that {'; that '.join(found['assumptions'])}.", 2)]
    lines = lines if lines[-1] else lines[:-1]
    if rows := published_rows(report):
        widths = [max(len(row[k]) for row in rows) for k in (0, 1)]
        lines += ["", PUBLISHED_HEADING]
        lines += [f"  {a:<{widths[0]}}  {b:<{widths[1]}}  {c}" for a, b, c in rows]
    return "\n".join(lines)


def remarks(found: dict[str, Any]) -> list[str]:
    """What a certificate's sentence leaves to be said beside it."""
    terms, said = found["terms"], []
    if "labelled_empirical" in terms:
        most = (
            f", and as a separate guarantee at most {terms['labelled_bound']:.3f}"
            if "labelled_bound" in terms
            else ""
        )
        said.append(
            f"{terms['unlabelled']:,} counted rows have no label. On the others the loss is "
            f"{terms['labelled_empirical']:.3f}{most}; if labels are missing at random, "
            "--independent leaves those rows out."
        )
    if "distinct_rows" in terms:
        said.append(
            f"Many rows are copies, and only {terms['distinct_rows']:,} counted ones are distinct "
            "and new. Remove the copies for a smaller bound."
        )
    if (
        found["caution"]
        and found["status"] == "proved"
        and found["metric"] == "error"
        and found["classes"]
    ):
        said.append("If the classes matter alike, --metric balanced trains for that.")
    return said


def _split(found: dict[str, Any]) -> str:
    counted = f"one row of each of {found['n']:,} groups" if found["groups"] else f"{found['n']:,}"
    return f"{found['uncounted']:,} rows uncounted, {counted} counted (seed {found['seed']})"


def _errors(report: dict[str, Any], unit: str) -> str:
    counted = f"on the counted rows {report['counted_error']:.3f}"
    if report["train_error"] is None:
        return f"{unit} {counted}"
    return f"training {unit} {report['train_error']:.3f}, {counted}"


def _some(items: Any, joint: str) -> str:
    names = list(map(str, items))
    return joint.join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _wrapped(topic: str, text: str, indent: int = 11) -> str:
    return textwrap.fill(
        printable(text), 100, initial_indent=topic.ljust(indent), subsequent_indent=" " * indent
    )
