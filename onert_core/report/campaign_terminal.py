"""A campaign's overview in the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from onert_core.report.campaign_overview import FailureGroup, Overview
from onert_core.report.style import plain, styled

_MOST_GROUPS = 10
_MOST_TASKS = 20


def print_overview(overview: Overview, out: Path, console: Console) -> None:
    console.print(_counts(overview))
    groups = overview.groups
    paragraphs = [
        [line for group in groups[:_MOST_GROUPS] for line in _group(group, out)]
        + _and_more(groups, _MOST_GROUPS, "groups of failures"),
        _tasks("Newly wrong:", overview.newly_wrong),
        _tasks("Newly fixed:", overview.newly_fixed),
        list(map(plain, overview.declared)),
        [plain(overview.headline, "bold red" if overview.exit_status else "bold green")],
    ]
    for line in (line for paragraph in paragraphs if paragraph for line in (Text(), *paragraph)):
        console.print(line, soft_wrap=True)


def _counts(overview: Overview) -> Table:
    table = Table("backend", box=None, header_style="bold", pad_edge=False)
    for verdict in overview.verdicts:
        table.add_column(styled(verdict), justify="right")
    for backend, counted in overview.counts.items():
        numbers = (f"{counted[verdict]:,}" for verdict in overview.verdicts)
        table.add_row(plain(backend or "(not opened)"), *numbers)
    return table


def _group(group: FailureGroup, out: Path) -> Iterator[Text]:
    failure, (first, *others) = group.smallest, group.subjects
    where = f"{group.count:,} in {first}" + (f" and {len(others)} more" if others else "")
    title = plain(f"{group.title} (new)" if group.new else group.title, "bold")
    yield Text("  ").join([styled(failure.verdict), title, plain(where, "dim")])
    yield plain("  " + failure.summary.partition("\n")[0])
    if failure.repro:
        yield plain(f"  repro: {out / failure.repro}")


def _tasks(title: str, names: Sequence[str]) -> list[Text]:
    lines = [plain(f"  {name}") for name in names[:_MOST_TASKS]]
    return [plain(title, "bold"), *lines, *_and_more(names, _MOST_TASKS, "tasks")] if names else []


def _and_more(items: Sequence[object], shown: int, noun: str) -> list[Text]:
    left = len(items) - shown
    return [plain(f"The reports have {left:,} more {noun}.", "dim")] if left > 0 else []
