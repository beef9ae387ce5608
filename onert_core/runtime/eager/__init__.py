"""Run single ops as Python functions."""
