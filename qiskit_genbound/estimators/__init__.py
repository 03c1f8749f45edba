"""The scikit-learn layer, and the one set of defaults that every interface shares."""
