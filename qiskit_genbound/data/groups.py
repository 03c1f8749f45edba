"""Which rows belong to one subject, from the identifiers that repeat.

A frame carries its groups as its index, so that they follow it through slices and shuffles.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError

NO_GROUP = -1
_KEY = "genbound_groups"
_SUBJECTS = (
    "patient|subject|subj|participant|person|individual|respondent|user|customer|client|student"
    "|speaker|author|writer|donor|animal|mouse|rat|household|group"
)
_SUFFIX = r"[ _.-]?(id|no\.?|nr\.?|num|number|code|key|name|#)"
# A bare "group" or "student" is more often a treatment or a yes or no, and "family" a size.
_SUBJECT_NAME = re.compile(
    rf"(?i)(?!(group|student)$)({_SUBJECTS})({_SUFFIX})?|(family|litter){_SUFFIX}|mrn|pid|uu?id"
)
_KEY_NAME = re.compile(r"(?i:id|id[ _].+|.+[ _.-]id)|.*[a-z]I[Dd]")
_FEWEST_SUBJECTS = 3
_FEWEST_MERGED_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Groups:
    """The group of each row.

    Attributes:
        codes: Whole numbers, equal within a group; `NO_GROUP` where the identifier is missing.
        name: The column that they come from, if any.
        asked: Whether the user chose them.
    """

    codes: Array
    name: str | None = None
    asked: bool = True

    @classmethod
    def given(cls, values: Any, rows: int) -> Groups:
        """From a user's `groups`."""
        ids = np.asarray(values, None if hasattr(values, "dtype") else object)
        ids = ids[:, 0] if ids.ndim == 2 and ids.shape[1] == 1 else ids
        if ids.shape != (rows,):
            raise GenboundError(
                f"groups must hold one identifier for each of the {rows} rows, such as "
                f'table["patient"], and has shape {ids.shape}'
            )
        codes, name = pd.factorize(ids)[0], getattr(values, "name", None)
        if (codes == NO_GROUP).any():
            raise GenboundError(f"groups is missing at row {codes.argmin()}; leave such rows out")
        return cls(codes, name if isinstance(name, str) else None)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Groups:
        """The inverse of `vars`, once JSON has held it."""
        return cls(np.array(record["codes"], int), record["name"], record["asked"])

    def attach(self, X: pd.DataFrame, ids: Any = None) -> pd.DataFrame:
        """X with the groups as its index: `ids`, or else the codes."""
        values = np.where(self.codes == NO_GROUP, np.nan, self.codes) if ids is None else ids
        # pandas cannot tell an index from a column of the same name.
        label = None if self.name in X.columns else self.name
        marked = X.set_axis(pd.Index(values, name=label or "groups"))
        marked.attrs[_KEY] = json.dumps([marked.index.name, self.name, self.asked])
        return marked


def attached_groups(X: Any) -> Groups | None:
    """Those that `attach` gave X, if it still has them."""
    if _KEY not in getattr(X, "attrs", ()):
        return None
    index, name, asked = json.loads(X.attrs[_KEY])
    return Groups(pd.factorize(X.index)[0], name, asked) if X.index.name == index else None


def lost_groups(X: Any) -> str | None:
    """The name of the groups that X had until its index was replaced."""
    if _KEY not in getattr(X, "attrs", ()):
        return None
    index, name, _ = json.loads(X.attrs[_KEY])
    return None if X.index.name == index else name or index


def groups_in(X: Any) -> Groups | None:
    """The attached groups, or those of a frame's index and columns with identifiers' names."""
    if not isinstance(X, pd.DataFrame):
        return None
    levels = ((name, X.index.get_level_values(k)) for k, name in enumerate(X.index.names))
    named = {
        name: values
        for name, values in (*levels, *X.items())
        if isinstance(name, str) and (names_subject(name) or _KEY_NAME.fullmatch(name))
    }
    return attached_groups(X) or repeating(named)


def names_subject(name: str) -> bool:
    """Whether a column is named like one that says whom a row is about."""
    return bool(_SUBJECT_NAME.fullmatch(name))


def holds_subjects(name: str, values: Any) -> bool:
    """Whether the column is named so, and is neither a yes or no nor an amount."""
    if not names_subject(name):
        return False
    distinct = np.asarray(pd.factorize(values)[1])
    amounts = distinct.dtype.kind == "f" and (distinct % 1).any()
    return len(distinct) >= _FEWEST_SUBJECTS and not amounts


def repeating(columns: Mapping[str, Any]) -> Groups | None:
    """The groups that some columns of identifiers make; None if none repeats.

    Subjects come first, then other keys, then counters such as a visit's number. Rows that share
    any identifier of the first kind present are one group. A further key, such as a site, merges
    groups if enough are left.
    """
    identifiers = {name: pd.factorize(values)[0] for name, values in columns.items()}
    subjects, keys, counters = [], [], []
    for name, codes in identifiers.items():
        known = np.count_nonzero(codes != NO_GROUP)
        if 2 * known < len(codes) or not 1 < codes.max() + 1 < known:
            continue
        if holds_subjects(name, columns[name]):
            subjects.append(name)
        elif _KEY_NAME.fullmatch(name):
            keys.append(name)
        elif not names_subject(name):
            counters.append(name)
    names = subjects or keys or counters
    if not names:
        return None
    codes = _linked([identifiers[name] for name in names])
    for name in keys if subjects else ():
        merged = _linked([codes, identifiers[name]])
        if _FEWEST_MERGED_GROUPS <= merged.max() + 1 < codes.max() + 1:
            codes, names = merged, [*names, name]
    # Where one of them alone makes the same groups, it names them.
    alone = [name for name in names if identifiers[name].max() == codes.max()]
    return Groups(codes, " and ".join(alone[:1] or names), asked=False)


def _linked(columns: list[Array]) -> Array:
    """The connected components of rows that share a code in any column."""
    if len(columns) == 1:
        return columns[0]
    rows, codes = len(columns[0]), np.array(columns)
    known = codes != NO_GROUP
    nodes = codes + rows * np.arange(1, len(columns) + 1)[:, None]
    edges = (np.nonzero(known)[1], nodes[known])
    size = rows * (len(columns) + 1)
    graph = coo_array((np.ones(known.sum(), bool), edges), shape=(size, size))
    component = connected_components(graph, directed=False)[1][:rows]
    return pd.factorize(np.where(known.any(axis=0), component, np.nan))[0]
