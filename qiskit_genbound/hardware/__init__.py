"""IBM Runtime: the budget, the job ledger, and the only imports of qiskit_ibm_runtime."""
