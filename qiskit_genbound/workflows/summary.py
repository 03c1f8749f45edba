"""An analysis in words, from its plain data. The terminal and the web page say the same."""

import textwrap
from typing import Any

from qiskit_genbound.certificates.wording import class_lines
from qiskit_genbound.display import printable, shortened
from qiskit_genbound.workflows import formula_summary
from qiskit_genbound.workflows.qfim_summary import qfim_facts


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


def summary_text(report: dict[str, Any], formulas: bool) -> str:
    """One screen. With `formulas`, each published formula has a line."""
    found, (first, *others) = report["certificate"], report["advice"]
    lines = [f"Next step: {first['step']}", _wrapped("", first["reason"], 2)]
    lines += [_wrapped("", f"Or {each['step']}. {each['reason']}", 2) for each in others]
    if caveat := advice_caveat(report):
        lines.append(_wrapped("", caveat, 2))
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
    lines += [""] if lines[-1] else []
    lines += [_wrapped(topic, text) for topic, text in facts(report)]
    return "\n".join(lines + _formula_lines(report, formulas))


def _formula_lines(report: dict[str, Any], in_full: bool) -> list[str]:
    if not (rows := formula_summary.formula_rows(report)):
        return []
    heading, listed, papers = formula_summary.HEADING, [], formula_summary.left_out(report)
    if in_full:
        names, values = (max(len(row[k]) for row in rows) for k in (0, 1))
        listed = [f"  {a:<{names}}  {b:<{values}}  {c}" for a, b, c in rows]
    else:
        heading += f"; --formulas lists all {len(rows)}"
        papers = formula_summary.by_paper(report) + papers
    return ["", heading, *listed, *(_wrapped(f"  {paper}", text, 15) for paper, text in papers)]


def advice_caveat(report: dict[str, Any]) -> str | None:
    """What to know before acting on the advice, if it changes a setting."""
    if {each["step"] for each in report["advice"]} <= {"nothing", "more rows", "mend the rows"}:
        return None
    return (
        "A setting that is changed because of this report needs new rows to certify. "
        "genbound compare ranks several on the same rows."
    )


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
