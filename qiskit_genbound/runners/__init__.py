"""The runner protocol, and the Sampler and Estimator paths that Aer and Runtime share."""
