"""Time models: latency, per-op profiles and the search for the fastest placement."""
