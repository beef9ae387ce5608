"""Errors, wording, limits, files and processes: helpers that know nothing of ops or graphs."""
