"""Loops over strided tensors that many ops share: elementwise passes, copies and reductions."""
