"""What outputs mean, the losses, the optimisers, and the scaler that turns rows into angles."""
