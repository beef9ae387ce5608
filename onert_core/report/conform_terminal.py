"""A conformance report in the terminal."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from onert_core.judge import Verdict
from onert_core.report.conform_coverage import coverage_headline, coverage_rows
from onert_core.report.conform_matrix import MARKS, Matrix, mark, short_name
from onert_core.report.style import plain, styled
from onert_core.verify.conformance.results import GRAPHS, CellResult, ConformReport, group_failures

_MOST_DECLINES_EXPLAINED = 8
_MOST_CASES_SHOWN = 12
_MOST_COVERED_IN_FULL = 6


def print_conform(report: ConformReport, console: Console, all_coverage: bool = False) -> None:
    matrix = Matrix.of(report)
    paragraphs = [
        _grid(matrix),
        _declines(matrix),
        _skips(report),
        *_coverage(report, all_coverage),
        *_failures(report),
        _repro_hint(report),
        list(map(plain, report.advice)),
        list(map(plain, report.on_declarations)),
        [plain(f"warning: {message}", "yellow") for message in report.stale],
        [plain(report.headline, "bold green" if report.passed else "bold red")],
    ]
    lines = [line for paragraph in paragraphs if paragraph for line in (Text(), *paragraph)]
    for line in lines[1:]:
        line.rstrip()
        console.print(line, soft_wrap=True)


def _grid(matrix: Matrix) -> list[Text]:
    if not matrix.rows:
        return []
    width, names = max(map(len, matrix.rows)) + 1, list(map(short_name, matrix.dtypes))
    lines = [plain(" ".join([" " * width, *names]), "bold")]
    for op, row in matrix.rows.items():
        cells = (_cell(row.get(d), len(name)) for d, name in zip(matrix.dtypes, names, strict=True))
        lines.append(Text(" ").join([plain(op.ljust(width)), *cells]))
    results = [result for row in matrix.rows.values() for result in row.values()]
    seen = {result.verdict for result in results}
    legend = [f"{MARKS[verdict]} {verdict}" for verdict in Verdict if verdict in seen]
    if any(result.verdict.failed and not result.unexpected for result in results):
        legend.append("(lower case: known)")
    return [*lines, plain("   ".join(legend), "dim")]


def _cell(result: CellResult | None, width: int) -> Text:
    return styled(result.verdict, mark(result).center(width)) if result else Text(" " * width)


def _declines(matrix: Matrix) -> list[Text]:
    if len(matrix.declined) <= _MOST_DECLINES_EXPLAINED:
        return [plain(f"{op} was not compared: {why}") for op, why in matrix.declined.items()]
    text = f"{len(matrix.declined)} ops were not compared: {', '.join(matrix.declined)}."
    return [plain(line, "dim") for line in textwrap.wrap(text, 100)]


def _skips(report: ConformReport) -> list[Text]:
    partial = [result for result in report.results if result.skipped and result.compared]
    if not partial:
        return []
    count, first = sum(result.skipped for result in partial), partial[0]
    return [plain(f"{count} cases had no reference; the first, {first.label}: {first.skip_reason}")]


def _coverage(report: ConformReport, in_full: bool) -> list[list[Text]]:
    """What each pass covers. Among many, only the passes that have a limit get a line."""
    passes = [result for result in report.results if result.compared and not result.unexpected]
    if in_full or len(passes) <= _MOST_COVERED_IN_FULL:
        return [_covered(result, None) for result in passes]
    limited = (r for r in passes if r.coverage and (r.declined or r.coverage["steps"]))
    lines = [line for result in limited for line in _covered(result, ("declined",))]
    return [[*lines, plain("--coverage says what the cases of each op and dtype covered.", "dim")]]


def _covered(result: CellResult, headings: Sequence[str] | None) -> list[Text]:
    lines = [Text("  ").join((plain(result.label, "bold"), plain(coverage_headline(result))))]
    for heading, text in coverage_rows(result.coverage).items() if result.coverage else ():
        if headings is None or heading in headings:
            wrapped = textwrap.wrap(f"{heading}: {text}", 98, subsequent_indent="  ")
            lines += [plain(f"  {line}", "dim") for line in wrapped]
    return lines


def _repro_hint(report: ConformReport) -> list[Text]:
    if any(result.case and result.repro is None for result in report.failures):
        return [plain("--repro DIR saves each failure as a model with a test.", "dim")]
    return []


def _failures(report: ConformReport) -> list[list[Text]]:
    """Show cases only for an op's first failed dtype, since its others tend to be alike."""
    paragraphs: dict[str, list[Text]] = {}
    for cells in group_failures(report.failures):
        result = cells.first
        group = result.label if result.op == GRAPHS else result.op
        is_shown = group not in paragraphs and len(paragraphs) < _MOST_CASES_SHOWN
        lines = paragraphs.setdefault(group, [])
        for failure in (one for one in result.failures if one.known is None):
            reason, *printed = failure.summary.splitlines() or [""]
            heading = (plain(cells.label, "bold"), styled(failure.verdict), plain(reason))
            more = [*printed, *(failure.case or "").splitlines()] if is_shown else []
            more += [f"repro: {failure.repro}"] if failure.repro else []
            lines += [Text("  ").join(heading), *(plain(f"  {line}") for line in more)]
    return list(paragraphs.values())
