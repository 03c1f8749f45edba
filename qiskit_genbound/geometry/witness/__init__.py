"""The witness: a measured lower bound on the QFIM, which a twin makes tight but cannot break.

For any Hermitian L_i, W_ij = Tr[d_i rho L_j] + Tr[d_j rho L_i] - Re Tr[rho L_i L_j] is at most the
QFIM as a matrix, and linear in the counts. docs/theorems.md has the proof.
"""
