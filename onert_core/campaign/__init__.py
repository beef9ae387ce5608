"""Diff and conformance work over a model zoo, as tasks on a Dask cluster."""
