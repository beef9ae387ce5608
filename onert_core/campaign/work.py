"""Run one task on a worker. Its files arrive as bytes, and its results leave as bytes."""

import io
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from onert_core.campaign.builds import cpu_name
from onert_core.campaign.tasks import ConformTask, DiffTask, InputFile, Task, TaskOutput
from onert_core.dtypes import Array
from onert_core.formats import read_model
from onert_core.inputs import load_inputs
from onert_core.ir.graph import Model
from onert_core.judge import Verdict, worst
from onert_core.judge.review import advice
from onert_core.report.campaign_results import TaskFailure, TaskResult
from onert_core.report.diff_page import diff_page
from onert_core.runtime.isolation.proxy import renew_workers
from onert_core.util.errors import (
    BackendError,
    Error,
    InputError,
    ModelError,
    Unsupported,
    reason_of,
)
from onert_core.verify.conformance.results import Failure
from onert_core.verify.conformance.suite import Suite
from onert_core.verify.diff.api import diff
from onert_core.verify.findings import BackendFindings, DiffReport, OpFinding, RunFinding

_PAGE = "diff.html"
_MOST_FUSED_OPS_NAMED = 3


def perform(task: Task, *contents: bytes) -> TaskOutput:
    """Run the task. `contents` holds the bytes of each file in `task.sources`."""
    try:
        with tempfile.TemporaryDirectory(prefix="onert-core-") as folder:
            scratch = _Scratch(Path(folder), task)
            if isinstance(task, DiffTask):
                result = _diff(task, scratch, *contents)
            else:
                assert isinstance(task, ConformTask)
                result = _conform(task, scratch)
            output = TaskOutput(result, scratch.zipped())
    except (Exception, SystemExit) as error:
        output = TaskOutput(task.result(Verdict.ERROR, reason_of(error)), lasting=False)
    if output.result.failures:  # a faulty kernel's overrun must not crash the next task
        renew_workers()
    return replace(output, result=replace(output.result, cpu=cpu_name()))


class _Scratch:
    """A task's scratch folder. Its paths must not appear in a result."""

    def __init__(self, folder: Path, task: Task) -> None:
        self.received, self.produced = folder / "received", folder / "produced"
        self._task = task
        self.received.mkdir()
        self.produced.mkdir()

    def receive(self, name: str, content: bytes) -> Path:
        path = self.received / name
        path.write_bytes(content)
        return path

    def in_out(self, path: str | Path) -> str:
        """The path that a produced file will have, relative to the campaign's `out` folder."""
        return f"tasks/{self._task.folder}/{Path(path).relative_to(self.produced).as_posix()}"

    def completed(
        self, failure: TaskFailure, found: OpFinding | RunFinding | Failure
    ) -> TaskFailure:
        """`failure` with the symptom and the repro of the finding that it describes."""
        failure, repro = replace(failure, symptom=found.symptom), found.repro
        if repro is None:
            return failure
        size = sum(file.stat().st_size for file in Path(repro).iterdir() if file.suffix != ".py")
        return replace(failure, repro=self.in_out(repro), repro_bytes=size)

    def zipped(self) -> bytes:
        files = sorted(filter(Path.is_file, self.produced.rglob("*")))
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                member = file.relative_to(self.produced)
                if file.suffix == ".py":  # pytest cannot collect two tasks' tests of one name
                    member = member.with_stem(f"{file.stem}_{self._task.fingerprint[:8]}")
                archive.writestr(member.as_posix(), file.read_bytes())
        return packed.getvalue() if files else b""


def _conform(task: ConformTask, scratch: _Scratch) -> TaskResult:
    suite = Suite(task.backend, **vars(task.judging))
    found = suite.run(task.cell, task.cases, task.seed, scratch.produced)
    counts = {"compared": found.compared, "declined": found.declined, "skipped": found.skipped}
    failures = tuple(
        scratch.completed(TaskFailure(task.backend, *task.cell, one.verdict, one.summary), one)
        for one in found.failures
    )
    remarks = advice([found.suggestion] if found.suggestion else [], task.backend)
    remarks += [found.golden_fault] if found.golden_fault else []
    return task.result(
        found.verdict, found.summary, counts=counts, failures=failures, remarks=tuple(remarks)
    )


def _diff(
    task: DiffTask, scratch: _Scratch, model_bytes: bytes, input_bytes: bytes = b""
) -> TaskResult:
    try:
        model = _open(task, model_bytes)
    except (ModelError, Unsupported) as error:
        return _unusable_model(task, error)
    given = task.input
    if given is None:
        return task.result(Verdict.DECLINED, "the folder of inputs has none for this model.")
    seed, samples = given if isinstance(given, int) else 0, None
    if isinstance(given, InputFile):
        try:
            samples = _samples(given, scratch, model, input_bytes)
        except InputError as error:
            failed = given.must_fit or given.source.problem
            verdict = Verdict.ERROR if failed else Verdict.DECLINED
            return task.result(verdict, str(error), symptom="an input cannot be used")
    try:
        settings = vars(task.judging)
        report = diff(
            model,
            task.backend,
            inputs=samples,
            stream=samples is None,
            seed=seed,
            repro=scratch.produced,
            **settings,
        )
    except Unsupported as error:
        return _unusable_model(task, error)
    except (ModelError, InputError, BackendError) as error:
        symptom = "the reference cannot run it"
        return task.result(Verdict.ERROR, f"{symptom}: {error}", symptom=symptom)
    return _diff_result(task, scratch, report)


def _open(task: DiffTask, content: bytes) -> Model:
    if task.model.problem:
        raise ModelError(task.model.problem)
    return replace(read_model(content), source=task.model.name)


def _unusable_model(task: DiffTask, error: Error) -> TaskResult:
    """The same result for each of the model's tasks, so that the report can list it once."""
    verdict = Verdict.DECLINED if isinstance(error, Unsupported) else Verdict.ERROR
    reason = error.without("the model", task.subject)
    result = task.result(verdict, reason, symptom="the model cannot be used")
    return replace(result, task=f"{task.kind} {task.subject}", backend=None, variant="")


def _samples(
    given: InputFile, scratch: _Scratch, model: Model, content: bytes
) -> list[list[Array]]:
    if given.source.problem:
        raise InputError(given.source.problem)
    path = scratch.receive(f"input{PurePath(given.source.name).suffix}", content)
    values, how = model.main.inputs, replace(given.preparation, guess_scaling=True)
    try:
        return load_inputs(values, [path], how, model.metadata_of(values)).runs
    except InputError as error:
        raise InputError(str(error).replace(str(path), given.source.name)) from None


def _diff_result(task: DiffTask, scratch: _Scratch, report: DiffReport) -> TaskResult:
    (found,) = report.backends.values()
    failures = [
        *_op_failures(task.backend, found.ops, scratch),
        *_run_failures(task, found, scratch),
    ]
    if not report.passed:
        failures += _op_failures(task.judging.reference, report.reference_faults, scratch)
    findings: list[OpFinding | RunFinding] = [*found.ops, *found.runs, *report.reference_faults]
    for finding in findings:
        finding.repro = finding.repro and scratch.in_out(finding.repro)
    page = scratch.produced / _PAGE
    page.write_text(diff_page(report), encoding="utf-8", errors="replace")
    counts = {verdict.value: count for verdict, count in found.counts.items()}
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "no ops"
    if fused := sum(run.verdict.failed for run in found.runs):
        summary += f"; {fused} of {len(found.runs)} fused runs failed"
    if any(failure.backend != task.backend for failure in failures):
        summary += "; the reference breaks a contract"
    verdict = worst([found.verdict, *(failure.verdict for failure in failures)])
    return task.result(
        verdict,
        summary,
        counts=counts,
        failures=tuple(failures),
        page=scratch.in_out(page),
        remarks=(*found.advice, *found.golden_faults),
    )


def _op_failures(
    backend: str, ops: Sequence[OpFinding], scratch: _Scratch
) -> Iterator[TaskFailure]:
    for op in ops:
        if op.verdict.failed:
            failure = TaskFailure(
                backend, op.op, op.dtype, op.verdict, op.summary, f"op {op.label}"
            )
            yield scratch.completed(failure, op)


def _run_failures(task: Task, found: BackendFindings, scratch: _Scratch) -> Iterator[TaskFailure]:
    for run in (run for run in found.runs if run.verdict.failed):
        ops = [op for op in found.ops if op.subgraph == run.subgraph and op.index in run.ops]
        short = 0 < len(ops) <= _MOST_FUSED_OPS_NAMED
        name = "+".join(op.op for op in ops) if short else "a run of ops"
        dtype = ops[-1].dtype if ops else ""
        failure = TaskFailure(task.backend, name, dtype, run.verdict, run.summary, run.label)
        yield scratch.completed(failure, run)
