"""Losses, optimisers, preprocessing, certificate procedures and scikit-learn estimators."""
