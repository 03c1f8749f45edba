"""Exact tensor contraction, for circuits that are wide but thin."""
