"""Compare two models layer by layer, or a PyTorch module with its converted model."""
