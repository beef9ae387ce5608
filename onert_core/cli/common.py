"""What the commands share: options, exit statuses and printing."""

import faulthandler
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onert_core.config import CONFIG_VARIABLE
from onert_core.plugin import registry
from onert_core.util.wording import printable

if TYPE_CHECKING:
    from rich.console import Console


def _use_config(path: Path | None) -> Path | None:
    """Put the path in the environment, so that worker processes read the same file."""
    if path is not None:
        os.environ[CONFIG_VARIABLE] = str(path)
    return path


def _isolated_names(names: list[str] | None) -> list[str]:
    return [*registry.current().backends] if names and "*" in names else names or []


def option(*names: str, metavar: str | None = None, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A .tflite, .circle or .onnx file, or an nnpackage.")
]
ConfigFile = Annotated[
    Path | None,
    option("--config", metavar="FILE", help="Read this config file.", callback=_use_config),
]
Backends = Annotated[
    list[str] | None,
    option("-b", "--backends", "--backend", metavar="A,B", help="Backends, in order."),
]
Select = Annotated[
    list[str] | None,
    option("--select", metavar="KEY=NAME", help="Give @12, OP, OP:dtype or *:dtype to a backend."),
]
CheckWith = Annotated[
    str | None, option("--check", metavar="NAME", help="Judge each op against this backend.")
]
Threads = Annotated[int | None, option("--threads", metavar="N", help="Threads for one run.")]
Isolate = Annotated[
    list[str] | None,
    option(
        "--isolate",
        metavar="[NAME]",
        help="Run this backend in a worker process. Without a name, run each in one.",
        callback=_isolated_names,
    ),
]
Exact = Annotated[
    bool, typer.Option("--exact", help="Require the reference's results, bit for bit.")
]
InProcess = Annotated[
    bool,
    option("--in-process", help="Run third-party plugins in this process, for a debugger."),
]
SignatureName = Annotated[
    str | None, option("--signature", metavar="NAME", help="Run this signature of the model.")
]
Shapes = Annotated[
    list[str] | None,
    option("--shape", metavar="[NAME=]N,N", help="The shape of a resizable random input."),
]
Stream = Annotated[
    bool, option("--stream", help="Carry the model's state from one input file to the next.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="S", help="Seed for random inputs.")]
JsonFile = Annotated[Path | None, option("--json", metavar="FILE", help="Write a JSON report.")]
HtmlFile = Annotated[Path | None, option("--html", metavar="FILE", help="Write an HTML page.")]
ReproFolder = Annotated[
    Path | None,
    option("--repro", metavar="DIR", help="Save each failure as a small model and test."),
]


def console() -> "Console":
    """A console that prints text unchanged, so a tensor's name is never read as markup."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, emoji=False, highlight=False, width=width)


def keep_hypothesis_out_of_the_working_folder() -> None:
    from platformdirs import user_cache_path

    folder = user_cache_path("onert-core") / "hypothesis"
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(folder))


def split_names(options: list[str] | None) -> list[str]:
    return [name.strip() for option in options or () for name in option.split(",") if name.strip()]


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], numeric: str = "") -> None:
    """`numeric` names the columns to align right, separated by commas."""
    from rich.table import Table

    table = Table(box=None, header_style="bold", pad_edge=False)
    for title in header:
        justify: Any = "right" if title in numeric.split(",") else "left"
        table.add_column(title, justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(c if hasattr(c, "spans") else printable(str(c)) for c in row))
    console().print(table)


def complain(level: str, message: object) -> None:
    lines = (printable(line) for line in str(message).split("\n"))
    print(f"{level}:", "\n".join(lines), file=sys.stderr)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.2f} {unit}"
    return f"{seconds * 1e6:.1f} us"


def is_third_party(backend: str) -> bool:
    """Whether the backend comes from another package. `diff` and `conform` isolate those."""
    plugins = registry.current()
    plugin = plugins.providers.get(plugins.find(backend).name.casefold())
    return plugin is not None and not plugin.is_bundled


def trace_crashes() -> None:
    """Print a Python traceback if a third-party plugin crashes the process."""
    third_party = any(not plugin.is_bundled for plugin in registry.current().providers.values())
    if third_party and sys.__stderr__ and not faulthandler.is_enabled():
        faulthandler.enable(sys.__stderr__, all_threads=False)
