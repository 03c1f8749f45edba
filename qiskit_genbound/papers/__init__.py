"""Both papers' formulas on a model, their experiments, and the Rademacher search."""
