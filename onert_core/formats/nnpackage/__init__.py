"""Read onert's nnpackages."""
