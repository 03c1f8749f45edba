"""Values, gradients, Fisher matrices, effective dimensions and Lipschitz constants."""
