"""A certificate in words."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.class_table import ClassTable
from qiskit_genbound.display import printable
from qiskit_genbound.training.task import Classification
lazy from qiskit_genbound.certificates.certificate import Certificate

_CLASSES_WITH_SHARES, _NAMED_CLASSES, _CONFUSED_CLASSES = 4, 10, 12
_LONGEST_LABEL = 40


def sentence(found: Certificate) -> str:
    """What is guaranteed, for whom and where; or why nothing is."""
    task = found.predictor.task
    adjectives = [
        *([] if found.device or not getattr(found.predictor, "simulated", True) else ["simulated"]),
        *getattr(found.predictor, "adjectives", ()),
    ]
    noun = "classifier" if task.zero_one else "regressor"
    subject = " ".join(
        ["this", *adjectives, noun, *([f"on {found.device}"] if found.device else [])]
    )
    if found.withheld:
        return printable(f"No guarantee for {subject}: {found.withheld}.")

    circuit = circuit_of(found.predictor)
    data = "complete new data" if circuit and circuit.fill is None else "new data"
    if found.groups:
        data += " from new groups" if found.groups == "groups" else f" from a new {found.groups}"
    if not isinstance(task, Classification):
        most = math.ceil(found.value * 1e4) / 1e4
        claim = f"keeps the mean of {found.loss} on {data} to at most {most:g}"
    elif found.metric == "balanced":
        labels = found.classes.labels if found.classes else []
        claim = f"errs on at most {_up(found.value)} of {data}, averaged over {_classes(labels)}"
    else:
        claim = f"errs on at most {_up(found.value)} of {data} {_mix(found, task)}"
    if "unlabelled" in found.terms:
        claim += ", with unlabelled rows taken as errors"
    if "distinct_rows" in found.terms:
        claim += ", allowing for copied rows"
    confidence = f"{100 * (1 - (found.delta or 0)):.12g}%"
    parts = [
        f"With probability at least {confidence}, {subject} {claim}",
        _worst(found),
        _baseline(found),
    ]
    return printable("; ".join(filter(None, parts)) + ".")


def caution(found: Certificate) -> bool:
    """Whether the bound is withheld, or is true but would mislead on its own."""
    table = found.classes
    return bool(found.withheld or _baseline(found) or (table and mostly_missed(table)))


def class_rows(table: dict[str, Any], most: int = _CONFUSED_CLASSES) -> list[list[str]]:
    """A header and a row for each class: its count, its answers, its recall and its precision.

    The answers are left out if there are more than `most` classes.
    """
    labels, known = [_short(label) for label in table["labels"]], len(table["unlabelled"])
    answers = range(known if known <= most else 0)
    bounded = table["bounds"] is not None
    rows = [["class", "counted", "errors", *(f"as {labels[k]}" for k in answers)]]
    rows[0] += ["recall >=", "precision >="] if bounded else []
    for k, (label, said) in enumerate(zip(labels, table["confusion"])):
        row = [label, *(f"{n:,}" for n in (sum(said), table["errors"][k], *said[: len(answers)]))]
        if bounded:
            row += [
                _down(1 - table["bounds"][k]),
                _down(table["precision"][k]) if k < known else "-",
            ]
        rows.append(row)
    if total := sum(said := table["unlabelled"]):
        rows.append(["(no label)", *(f"{n:,}" for n in (total, total, *said[: len(answers)]))])
        rows[-1] += ["-", "-"] if bounded else []
    return rows


def class_lines(table: dict[str, Any]) -> list[str]:
    """`class_rows` in aligned columns."""
    rows = class_rows(table)
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]


def _mix(found: Certificate, task: Classification) -> str:
    table = found.classes
    if table is None or not table.rows.any():
        return f"in {_classes(task.classes.tolist())}, mixed as in its sample"
    if len(table.labels) > _CLASSES_WITH_SHARES:
        return f"in {_classes(table.labels)}, mixed as in its sample"
    shares = (_share(share) for share in table.rows / table.rows.sum())
    # Only a plain hold-out is proved at the counted rows' own mix, and not just at their source's.
    is_exact = table.bounds is not None and "distinct_rows" not in found.terms
    return ("that is " if is_exact else "that is about ") + _listed(
        [f"{s} {_name(label)}" for s, label in zip(shares, table.labels)]
    )


def _worst(found: Certificate) -> str | None:
    if (table := found.classes) is None:
        return None
    by_count = table.bounds is None or mostly_missed(table)
    k = int(np.argmax(table.error_rates if by_count else table.bounds or ()))
    label, right = table.labels[k], f"{table.rows[k] - table.errors[k]:,} of {table.rows[k]:,}"
    if table.worst is None:
        erred = any(table.errors)
        return f"it did worst on {_name(label)}, where it found {right}" if erred else None
    detail = f"{_short(label)}: it found {right}" if by_count else _short(label)
    return f"separately, on at most {_up(table.worst)} of its worst class ({detail})"


def mostly_missed(table: ClassTable) -> bool:
    """Whether most counted rows of some class were errors."""
    return bool(table.error_rates.max() > 0.5)


def guessing_error(found: Certificate) -> float | None:
    """The certified metric of always answering the commonest class; None for a regression."""
    if (table := found.classes) is None:
        return None
    if found.metric == "balanced":
        return 1 - 1 / len(table.labels)
    return float(1 - table.rows.max() / (found.n or 1))


def _baseline(found: Certificate) -> str | None:
    if (table := found.classes) is None or found.value < (guessing_error(found) or 0):
        return None
    commonest = table.labels[int(table.rows.argmax())]
    return f'it is not shown to beat always answering "{_short(commonest)}"'


def _classes(labels: Sequence[Any]) -> str:
    names = list(map(_short, labels[:_NAMED_CLASSES]))
    more = [f"{len(labels) - len(names)} more"] if len(labels) > len(names) else []
    return f"classes {_listed([*names, *more])}"


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"


def _name(label: Any) -> str:
    """A word stands for itself, and anything else is called a class."""
    is_word = isinstance(label, str) and len(label) > 1 and label[0].isalpha()
    return _short(label) if is_word else f"class {_short(label)}"


def _short(label: Any) -> str:
    text = printable(str(label))
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."


def _share(share: float) -> str:
    """In whole per cent, unless that would hide a rare class."""
    digits = 0 if share in (0, 1) else max(0, math.ceil(-math.log10(100 * min(share, 1 - share))))
    return f"{share:.{digits}%}"


def _up(bound: float) -> str:
    return f"{math.ceil(bound * 1000) / 10:g}%"


def _down(bound: float) -> str:
    return f"{math.floor(bound * 1000) / 10:g}%"
