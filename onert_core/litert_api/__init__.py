"""LiteRT's Python interface, on our runtime."""
