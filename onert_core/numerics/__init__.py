"""What a backend declares about its arithmetic. `docs/accuracy/declarations.md` is the guide."""

from onert_core.numerics.arithmetic import STANDARD, Arithmetic
from onert_core.numerics.declaration import Declaration
from onert_core.numerics.table import Declarations

__all__ = ["STANDARD", "Arithmetic", "Declaration", "Declarations"]
