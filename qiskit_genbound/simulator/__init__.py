"""The exact engine: plans made once for each circuit, and the kernels that run them."""
