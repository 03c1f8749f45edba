"""Fits a twin's noise to the counts of a few circuits."""
