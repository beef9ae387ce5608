"""Judge the results that a device has put beside the vectors."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from onert_core.dtypes import Array
from onert_core.ir.origin import Origin
from onert_core.judge import Verdict
from onert_core.judge.declared import GoldenJudge
from onert_core.judge.judgement import Judge
from onert_core.plugin.definition import DEFINITION
from onert_core.runtime.judges import Judges
from onert_core.util.errors import InputError
from onert_core.util.wording import counted
from onert_core.verify.calls import RecordedCall
from onert_core.verify.diff.collector import Collector
from onert_core.verify.findings import BackendFindings, DiffReport, OpFinding
from onert_core.verify.vectors.case_files import is_needed_to_judge, read_case
from onert_core.verify.vectors.declared import judges_of
from onert_core.verify.vectors.encodings import read_result
from onert_core.verify.vectors.manifest import CaseEntry, Manifest, checksum, results_in

_MOST_NAMED = 20


def check_vectors(
    folder: Path,
    backend: str | None = None,
    exact: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> DiffReport:
    """Judge each case by the declarations of `backend`. With `exact`, require the expected bits."""
    manifest = Manifest.read(folder)
    name = backend or manifest.backend
    judges = judges_of(name)
    checker = _ResultChecker(folder, judges, exact)
    results = defaultdict(list)
    for path in results_in(folder):
        results[path.parent.name].append(path)
    for done, case in enumerate(manifest.cases):
        checker.add(case, results.pop(case.folder, []))
        progress(done + 1, len(manifest.cases))
    if results:
        raise InputError(
            f"{_listed([str(paths[0]) for paths in results.values()])}: stale, since these "
            "vectors have no such case. Remove the results of other vectors."
        )
    found = BackendFindings(checker.collector.close())
    checker.collector.reviews.conclude(found, name, judges.declarations)
    if problems := checker.problems:
        found.notes.append(f"{counted(len(problems), 'case')} could not be judged:")
        found.notes += [f"{problem}." for problem in problems[:_MOST_NAMED]]
        if len(problems) > _MOST_NAMED:
            found.notes.append(f"And {len(problems) - _MOST_NAMED:,} more.")
    report = DiffReport(manifest.source, DEFINITION, manifest.samples, {name: found})
    report.notes = manifest.notes
    return report


class _ResultChecker:
    def __init__(self, folder: Path, judges: Judges, exact: bool) -> None:
        self.collector = Collector()
        self.problems: list[str] = []
        """Why each case that could not be judged could not."""
        self._folder, self._judges, self._exact = folder, judges, exact

    def add(self, case: CaseEntry, results: Sequence[Path]) -> None:
        subgraph, index, *outer = case.key
        blank = OpFinding(index, subgraph, case.op, case.dtype, case.name, False)
        blank.origin, blank.origin_key = case.origin, tuple(outer)
        finding = self.collector.ops.setdefault(tuple(case.key), blank)
        if case.skipped:
            finding.summary = finding.summary or f"it has no vector: {case.skipped}"
            return
        try:
            self._judge(case, finding, results)
        except InputError as error:
            self.problems.append(str(error).rstrip("."))
            if not finding.verdict.failed:
                finding.verdict, finding.summary = Verdict.ERROR, self.problems[-1]

    def _judge(self, case: CaseEntry, finding: OpFinding, paths: Sequence[Path]) -> None:
        model = self._unchanged_model(case)
        call, expected = read_case(model)
        results = _read_results(model.parent, paths, expected)
        call = _at_its_place(call, case)
        finding.quantized = any(value.kind.startswith("q") for value in call.node.outputs)
        judge = Judge(call.node, call.inputs, call.outputs)
        if self._exact and not call.node.options.random:
            judge = GoldenJudge(judge, expected, "the expected result")
        else:
            judge = self._judges.adapt(judge)
        before = finding.verdict
        verdict = self.collector.add_results(call, judge, results)
        if verdict.failed and verdict.severity > before.severity:
            is_older = any(path.stat().st_mtime < model.stat().st_mtime for path in paths)
            age = ", whose result is older than the vectors and may be stale" if is_older else ""
            finding.summary = f"in {case.folder}{age}: {finding.summary}"

    def _unchanged_model(self, case: CaseEntry) -> Path:
        """The case's model file. Raises if a file of the case is not as it was written."""
        for name, digest in case.files.items():
            path = self._folder / case.folder / name
            if path.is_file() and checksum(path) != digest:
                raise InputError(
                    f"{case.folder}/{name} is stale or damaged: it differs from what was written"
                )
            if not path.is_file() and is_needed_to_judge(name):
                raise InputError(f"{case.folder}/{name} is missing")
        model = next((name for name in case.files if name.startswith("model.")), None)
        if model is None:
            raise InputError(f"{case.folder} is listed without its model")
        return self._folder / case.folder / model


def _read_results(folder: Path, paths: Sequence[Path], expected: Sequence[Array]) -> list[Array]:
    stems = [f"output{position}" for position in range(len(expected))]
    if extra := next((path for path in paths if path.stem not in stems), None):
        raise InputError(
            f"{folder.name}/{extra.name} is stale: the op has {counted(len(stems), 'result')}"
        )
    results = []
    for stem, like in zip(stems, expected, strict=True):
        copies = [_read(path, like) for path in paths if path.stem == stem and path.is_file()]
        if not copies:
            suffix = "hex" if (folder / "expected0.hex").exists() else "bin"
            raise InputError(f"{folder.name}/{stem}.{suffix} is missing")
        if copies[0].tobytes() != copies[-1].tobytes():
            raise InputError(f"{folder.name}/{stem}.bin and {stem}.hex differ, so one is stale")
        results.append(copies[0])
    return results


def _read(path: Path, like: Array) -> Array:
    try:
        return read_result(path, like)
    except InputError as error:
        raise InputError(f"{path.parent.name}/{path.name} {error}") from None


def _at_its_place(call: RecordedCall, case: CaseEntry) -> RecordedCall:
    """Give the node the key that it had in the model, and so its row in the report."""
    subgraph, index, *outer = case.key
    origin = Origin(tuple(outer), (), "", "", case.origin, None) if outer else None
    return replace(call, node=replace(call.node, index=index, subgraph=subgraph, origin=origin))


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
