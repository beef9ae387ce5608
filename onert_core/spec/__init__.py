"""The language in which ops are declared."""

from onert_core.spec.lstm import LstmGate, LstmLayer
from onert_core.spec.op import Op, known, require
from onert_core.spec.sources import source_folders

__all__ = ["LstmGate", "LstmLayer", "Op", "known", "require", "source_folders"]
