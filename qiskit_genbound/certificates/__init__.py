"""The split, the methods, the predictors, the certificate, its forecasts and its storage."""
