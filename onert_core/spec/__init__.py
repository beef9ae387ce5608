"""The language in which ops are declared."""

from onert_core.spec.op import Op, known, require

__all__ = ["Op", "known", "require"]
