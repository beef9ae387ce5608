"""The random choices from which an op's spec builds a test case."""

from onert_core.draw.tensors import Draw

__all__ = ["Draw"]
