"""Specialise, partition and run graphs."""
