"""Whole jobs: an analysis, predictions from a file, sweeps and device runs."""
