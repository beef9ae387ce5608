"""Arithmetic that many ops share: rounding, fixed point and transcendental functions."""
