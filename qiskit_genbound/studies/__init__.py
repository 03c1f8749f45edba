"""Whole studies: the main analysis, device jobs, sweeps and the papers' experiments."""
