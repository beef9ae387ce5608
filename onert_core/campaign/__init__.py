"""Schedule diffs and conformance runs as tasks on a Dask cluster, and store their results."""
