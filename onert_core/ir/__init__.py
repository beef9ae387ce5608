"""Values, nodes and graphs, with their quantization."""
