"""A wide circuit, and its noisy means by a contraction that shares no code with ours."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

import qiskit_genbound as gb


def staircase(n, observable):
    x, w, circuit = ParameterVector("x", n), ParameterVector("w", 4 * n), QuantumCircuit(n)
    for layer in range(4):
        for q in range(n):
            circuit.ry(w[n * layer + q] + (x[q] if layer == 0 else 0), q)
        for q in reversed(range(n - 1 if layer < 3 else 0)):
            circuit.cx(q, q + 1)
    return gb.Model(circuit, x, w, observable)


def by_matrix_products(n, weights, x, rate, operators):
    """The mean of a product of 2x2 operators, with depolarizing on the pair after each CX.

    A site of the density operator is (left bond, ket, bra, right bond).
    """
    sites = [np.diag([1.0, 0])[None, :, :, None]] * n
    control = np.array([np.diag([1.0, 0]), np.diag([0, 1.0])])
    target = np.array([np.eye(2), [[0, 1], [1, 0]]])

    def half(site, matrices, kept, lost):
        turned = np.einsum("kai,lijr,mbj->kmlabr", matrices, site, matrices)
        mixed = np.einsum("liir,ab->labr", site, np.eye(2) / 2)
        return np.array([*(kept * turned.reshape(4, *site.shape)), lost * mixed])

    for layer in range(4):
        for q in range(n):
            angle = (weights[n * layer + q] + (layer == 0) * x[q]) / 2
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            sites[q] = np.einsum("ai,lijr,bj->labr", turn, sites[q], turn)
        for q in reversed(range(n - 1 if layer < 3 else 0)):
            left = half(sites[q], control, 1 - rate, rate).transpose(1, 2, 3, 0, 4)
            right = half(sites[q + 1], target, 1, 1)
            sites[q] = left.reshape(*left.shape[:3], -1)
            sites[q + 1] = right.reshape(-1, *right.shape[2:])
    vector = np.ones(1)
    for site, operator in zip(sites, operators):
        vector = vector @ np.einsum("labr,ba->lr", site, operator)
    return vector.item()
