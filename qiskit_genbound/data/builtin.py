"""The three data sets that ship with scikit-learn and that the papers' experiments use."""

from collections.abc import Sequence
from typing import Any

lazy from sklearn import datasets

from qiskit_genbound import checks
from qiskit_genbound.data.dataset import Dataset

# name: (scikit-learn's loader, the label's name)
BUILT_IN = {
    "iris": ("load_iris", "species"),
    "digits": ("load_digits", "digit"),
    "breast-cancer": ("load_breast_cancer", "diagnosis"),
}


def load_dataset(name: str, classes: Sequence[Any] | None = None) -> Dataset:
    """One of scikit-learn's copies of three public data sets.

    Args:
        name: "iris", "digits" or "breast-cancer".
        classes: The classes to keep, as numbers or names; by default 0 and 1.

    Returns:
        The rows of those classes.

    Raises:
        GenboundError: There is no such set or class.

    Example:
        >>> gb.load_dataset("iris", ["versicolor", "virginica"]).X.shape
        (100, 4)
    """
    loader, label = BUILT_IN[checks.one_of("the data set", name, BUILT_IN)]
    bunch = getattr(datasets, loader)(as_frame=True)
    numbers = {str(text).casefold(): k for k, text in enumerate(bunch.target_names)}
    whole = Dataset(bunch.data, bunch.target.to_numpy(), name, label, shared_unit=name == "digits")
    return whole.with_classes([numbers.get(str(c).casefold(), c) for c in classes or (0, 1)])
