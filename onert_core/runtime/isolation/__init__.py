"""Run a backend in a worker process."""
