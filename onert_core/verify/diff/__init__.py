"""Compare backends on a model, op by op."""
