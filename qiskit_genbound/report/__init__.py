"""Plots, the HTML page and the files that commands write."""
