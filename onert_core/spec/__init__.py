"""The language in which ops are declared."""

from onert_core.spec.lstm import LstmGate, LstmLayer
from onert_core.spec.op import Op, known, require

__all__ = ["LstmGate", "LstmLayer", "Op", "known", "require"]
