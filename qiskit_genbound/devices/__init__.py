"""One deterministic transpilation for a backend, with its calibration."""
