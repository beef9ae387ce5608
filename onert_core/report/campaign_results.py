"""What a campaign's task found, as it is stored and as `report.json` lists it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from onert_core.judge import Verdict


@dataclass(frozen=True)
class TaskFailure:
    backend: str
    """The task's backend, or its reference."""
    op: str
    dtype: str
    verdict: Verdict
    summary: str
    place: str = ""
    """Which op or ops of the model."""
    repro: str | None = None
    repro_bytes: int | None = None
    symptom: str = ""
    """The symptom of the backend's error. It is empty if there was no error."""

    @property
    def group(self) -> tuple[str, str, str, Verdict, str]:
        """What failures with one cause are likely to share."""
        symptom = self.symptom or ("wrong values" if self.verdict is Verdict.WRONG else "")
        return self.backend, self.op, self.dtype, self.verdict, symptom or self.summary


@dataclass(frozen=True)
class TaskResult:
    """One task's result. It holds no times, and paths are relative to the `out` folder."""

    task: str
    verdict: Verdict
    summary: str = ""
    kind: str = ""
    subject: str = ""
    backend: str | None = None
    """None if no backend could be given the model."""
    variant: str = ""
    counts: Mapping[str, int] = field(default_factory=dict)
    """A diff's ops by verdict, or how many cases were compared, declined and skipped."""
    failures: tuple[TaskFailure, ...] = ()
    page: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    code: str | None = None
    cpu: str | None = None
    symptom: str = ""
    """The symptom, if the task failed as a whole."""
    declared: Sequence[str] = ()
    """The backend's declarations."""
    remarks: Sequence[str] = ()
    """Declarations that would explain its failures, and faults of a golden model."""

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "TaskResult":
        failures = tuple(_from_json(TaskFailure, failure) for failure in entry.get("failures", ()))
        lines = {key: tuple(entry.get(key, ())) for key in ("declared", "remarks")}
        return _from_json(cls, {**entry, "failures": failures, **lines})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def problems(self) -> tuple[TaskFailure, ...]:
        """Its failures, or one for the task as a whole if it failed without naming an op."""
        if self.failures or not self.verdict.failed:
            return self.failures
        op, _, dtype = self.subject.partition(":") if self.kind == "conform" else ("", "", "")
        backend = self.backend or ""
        return (TaskFailure(backend, op, dtype, self.verdict, self.summary, symptom=self.symptom),)


def _from_json(kind: type[Any], entry: Mapping[str, Any]) -> Any:
    known = {key: value for key, value in entry.items() if key in kind.__dataclass_fields__}
    return kind(**known | {"verdict": Verdict(entry["verdict"])})
