"""A diff in about one screen of a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from onert_core.report import diff_wording
from onert_core.report.style import plain, styled
from onert_core.util.names import short_names
from onert_core.util.wording import counted
from onert_core.verify.findings import BackendFindings, DiffReport, OpFinding, RunFinding

_BRIEF_FAILURES = 3
_MOST_LABELS = 20
_MESSAGE_LENGTH, _INPUTS_LENGTH = 400, 140


def print_diff(report: DiffReport, console: Console) -> None:
    inputs = counted(report.samples, "input")
    name = Path(report.model).name
    console.print(plain(f"{name}: each op alone against {report.reference}, on {inputs}", "bold"))
    console.print()
    _print_trimmed(console, _overview(report))
    if report.reference_faults:
        heading = f"The reference, {report.reference}, breaks the contract"
        _print_section(console, heading, list(_failures(report.reference_faults)))
    for name, found in report.backends.items():
        _print_section(console, name, list(_details(found)))
    for note in report.notes:
        console.print(plain(note, "yellow"))


def _overview(report: DiffReport) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in ("backend", "verdict", "ops", "outputs"):
        table.add_column(heading, overflow="fold")
    for name, found in report.backends.items():
        counts = (styled(verdict, f"{n} {verdict}") for verdict, n in found.counts.items())
        drift = diff_wording.drift(found, report.samples)
        table.add_row(plain(name), styled(found.verdict), Text(", ").join(counts), plain(drift))
    return table


def _print_section(console: Console, heading: str, lines: Sequence[RenderableType]) -> None:
    if lines:
        console.print()
        console.print(plain(heading, "bold"))
        for line in lines:
            _print_trimmed(console, _indented(line))


def _print_trimmed(console: Console, block: RenderableType) -> None:
    """Print without the trailing spaces that Rich adds, which would end up in logs."""
    for segments in console.render_lines(block, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line)


def _details(found: BackendFindings) -> Iterator[RenderableType]:
    failed = [op for op in found.ops if op.verdict.failed]
    symptoms = {op.symptom for op in failed}
    if len(failed) > 1 and len(symptoms) == 1 and not any(op.calls for op in found.ops):
        yield from _failures(failed[:1], found.ops)  # most likely, the backend cannot load
        yield plain(f"and so on each of the other {counted(len(failed) - 1, 'op')}")
    else:
        yield from _failures(failed, found.ops)
    for run in [run for run in found.runs if run.verdict.failed][:_BRIEF_FAILURES]:
        yield _headline(f"fused {run.label}", run)
        yield from (_indented(plain(line)) for line in run.summary.splitlines()[1:])
        if run.repro:
            yield _indented(plain(f"repro: {run.repro}"))
    yield from map(plain, diff_wording.remarks(found))


def _failures(
    ops: Sequence[OpFinding], among: Sequence[OpFinding] = ()
) -> Iterator[RenderableType]:
    """Show the first failure in full, a few more briefly, and only the numbers of the rest."""
    for position, op in enumerate(ops[: 1 + _BRIEF_FAILURES]):
        yield _headline(f"op {op.label} {op.op} {op.dtype}{op.source}", op)
        patterns = op.fault.patterns if op.fault else []
        lines = patterns[:1]
        if position == 0:
            name = short_names(other.name for other in among or ops)[op.name]
            lines = [*op.summary.splitlines()[1:], f'result "{name}"', *patterns]
            if op.fault:
                first = op.fault.elements[0]
                inputs = textwrap.shorten(first.inputs, _INPUTS_LENGTH, placeholder=" ...")
                lines.append(f"inputs at {first.at}: {inputs}")
        if op.repro:
            lines.append(f"repro: {op.repro}")
        yield from (_indented(plain(line)) for line in lines)
    if rest := ops[1 + _BRIEF_FAILURES :]:
        labels = ", ".join(op.label for op in rest[:_MOST_LABELS])
        if len(rest) > _MOST_LABELS:
            labels += ", ..."
        yield plain(f"and {len(rest)} more ({labels}); --html and --json show them all")


def _headline(title: str, finding: OpFinding | RunFinding) -> Text:
    summary = plain(finding.summary.partition("\n")[0])
    summary.truncate(_MESSAGE_LENGTH, overflow="ellipsis")
    return Text.assemble(styled(finding.verdict), " ", plain(title, "bold"), ": ", summary)


def _indented(line: RenderableType) -> Padding:
    return Padding(line, (0, 0, 0, 2), expand=False)
