"""The verdicts that a backend's result can get."""

from collections.abc import Iterable
from enum import StrEnum

from onert_core.util.errors import Crashed, Decline, Error, Misbehaved, TimedOut


class Verdict(StrEnum):
    """Listed from the least severe to the most. `declined` is the least: nothing was run."""

    DECLINED = "declined"
    IDENTICAL = "identical"
    ROUNDING = "rounding"
    """Differs within the op's accuracy contract."""
    UNSPECIFIED = "unspecified"
    """Differs only where the op does not specify its result."""
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    WRONG = "wrong"

    @classmethod
    def of_error(cls, error: Error) -> "Verdict":
        """The verdict on a backend that raised `error` in place of a result."""
        kinds = {
            Decline: cls.DECLINED,
            Crashed: cls.CRASHED,
            TimedOut: cls.TIMEOUT,
            Misbehaved: cls.WRONG,
        }
        return next((kinds[kind] for kind in kinds if isinstance(error, kind)), cls.ERROR)

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @property
    def failed(self) -> bool:
        """Whether it counts as a failure of the backend."""
        return self.severity >= Verdict.ERROR.severity

    @property
    def agreed(self) -> bool:
        """Whether there was a result, and a legal one."""
        return self is not Verdict.DECLINED and not self.failed


_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The most severe of them; `declined` if there is none."""
    return max(verdicts, key=_SEVERITY.__getitem__, default=Verdict.DECLINED)
