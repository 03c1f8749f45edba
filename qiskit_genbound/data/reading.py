"""How a training table was read, so that new rows are read the same way."""

import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

_KEY = "genbound_reading"


@dataclass(frozen=True)
class TableReading:
    """What the features alone do not show. Their types and spellings are the fitted scaler's.

    Attributes:
        names: Every column of the file, in order.
        label: The label column.
        has_header: Whether the file gave those names.
        decimals: The decimal mark of each numeric feature, where the file had one.
        encoding: Of a text file.
        subjects: The columns that are no features only because they name each row's subject.
    """

    names: list[str]
    label: str
    has_header: bool
    decimals: dict[str, str]
    encoding: str | None
    subjects: list[str] = field(default_factory=list)

    def attach(self, X: pd.DataFrame) -> None:
        """Let it travel with the frame, through slices and splits, to whatever is fitted on it."""
        X.attrs[_KEY] = json.dumps(vars(self))

    @classmethod
    def of(cls, X: Any) -> TableReading | None:
        """The one that is attached to X."""
        text = X.attrs.get(_KEY) if isinstance(X, pd.DataFrame) else None
        return cls(**json.loads(text)) if text else None
