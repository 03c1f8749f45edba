"""Bounds on the QFIM's diagonal at any width, from the states of a few qubits at a time."""
