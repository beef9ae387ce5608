"""Backends whose kernels are in C. A target is where they run: a library, a command or a board."""
