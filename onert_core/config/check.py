"""How results are checked while a model or an eager call runs."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion

OnMismatch: TypeAlias = Literal["raise", "warn", "reference"]


@dataclass(frozen=True)
class Check:
    """Judge each op's result against that of `backend` on the same inputs.

    `sample` is the share of runs that are checked. A wrong result raises `Mismatch`, or is kept
    with a warning (`"warn"`), or is replaced by the reference's with a warning (`"reference"`).
    """

    backend: str = "cpu_numpy"
    sample: float = 1.0
    on_mismatch: OnMismatch = "raise"

    def __post_init__(self) -> None:
        if not isinstance(self.sample, int | float) or not 0 <= self.sample <= 1:
            raise ConfigError(f"sample is a share of runs, from 0 to 1, not {self.sample!r}.")
        if self.on_mismatch not in get_args(OnMismatch):
            hint = suggestion(str(self.on_mismatch), get_args(OnMismatch))
            raise ConfigError(f'on_mismatch cannot be "{self.on_mismatch}". {hint}')
