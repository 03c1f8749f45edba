"""Observables as a chain of small tensors, one for each measured wire."""

from collections.abc import Sequence

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.paulis import PauliString, PauliSum, support
from qiskit_genbound.simulator.contraction.tensors import rank_factors
from qiskit_genbound.simulator.pauli_set import TooWideError

_MOST_COEFFICIENTS = 2**21


def reading_chain(observables: Sequence[PauliSum]) -> tuple[dict[int, Array], Array]:
    """For each wire a link shaped (before, Pauli, after), and a last one shaped (before, outputs).

    Their product is the coefficient of each string in each observable. A single string has links
    of size 1, and a sum of Z on any number of wires has links of size 2.
    """
    # A column stands for an output and for what is left of a string on the wires to come.
    columns = [(output, string) for output, terms in enumerate(observables) for string in terms]
    rest = np.array([[value for terms in observables for value in terms.values()]], float)
    links = {}
    for wire in support(observables):
        following: dict[tuple[int, PauliString], int] = {}
        axes, places = [], []
        for output, string in columns:
            is_read = bool(string) and string[0][0] == wire
            axes.append(string[0][1] if is_read else 0)
            places.append(following.setdefault((output, string[is_read:]), len(following)))
        read, which = np.unique(axes, return_inverse=True)
        if len(rest) * len(read) * len(following) > _MOST_COEFFICIENTS:
            raise TooWideError
        table = np.zeros((len(rest), len(read), len(following)))
        table[:, which, places] = rest
        link, rest = rank_factors(table.reshape(-1, len(following)))
        links[wire] = np.zeros((len(table), 4, len(rest)))
        links[wire][:, read] = link.reshape(len(table), len(read), -1)
        columns = list(following)
    return links, rest
