"""The published formulas and the proved inequalities, as pure functions of numbers."""

from qiskit_genbound.bounds.complexity import (
    chaining,
    linear_loss_gap,
    purity_complexity,
    rademacher_gap,
    trace_norm_complexity,
)
from qiskit_genbound.bounds.pauli_paper import linear_rademacher, pauli_lipschitz, pauli_rademacher
from qiskit_genbound.bounds.qfim_paper import (
    c_prime,
    complexity_factor,
    entropy_integral,
    log_ball_volume,
    log_cube_volume,
    qfim_covering,
    qfim_gap,
    qfim_local_gap,
    qfim_rademacher,
    table_one_row,
)
from qiskit_genbound.bounds.result import Bound
from qiskit_genbound.bounds.risk import (
    best_bet,
    codebook_nats,
    holdout,
    occam,
    pac_bayes,
    pac_bayes_draw,
    progressive,
    shaped_kl,
    sparse_grid_nats,
)
from qiskit_genbound.bounds.tails import binomial_inverse, kl_inverse

__all__ = [
    "Bound",
    "best_bet",
    "binomial_inverse",
    "c_prime",
    "chaining",
    "codebook_nats",
    "complexity_factor",
    "entropy_integral",
    "holdout",
    "kl_inverse",
    "linear_loss_gap",
    "linear_rademacher",
    "log_ball_volume",
    "log_cube_volume",
    "occam",
    "pac_bayes",
    "pac_bayes_draw",
    "pauli_lipschitz",
    "pauli_rademacher",
    "progressive",
    "purity_complexity",
    "qfim_covering",
    "qfim_gap",
    "qfim_local_gap",
    "qfim_rademacher",
    "rademacher_gap",
    "shaped_kl",
    "sparse_grid_nats",
    "table_one_row",
    "trace_norm_complexity",
]
