"""What the commands share: options, exit statuses and printing."""

import faulthandler
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onert_core.config import CONFIG_VARIABLE
from onert_core.dtypes import Array
from onert_core.formats.tflite import metadata
from onert_core.inputs import Preparation, load_inputs, random_inputs
from onert_core.inputs.preparation import Resize
from onert_core.ir.graph import Graph, Value
from onert_core.plugin import registry
from onert_core.util.errors import ConfigError, InputError
from onert_core.util.files import require_writable
from onert_core.util.wording import printable

if TYPE_CHECKING:
    from rich.console import Console


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    BAD_INPUT = 2
    NOTHING_COMPARED = 3
    INTERRUPTED = 130


def _use_config(path: Path | None) -> Path | None:
    """Through the environment, so that worker processes read the same file."""
    if path is not None:
        os.environ[CONFIG_VARIABLE] = str(path)
    return path


def _option(*names: str, metavar: str | None = None, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A .tflite or .circle file, or an nnpackage.")
]
ConfigFile = Annotated[
    Path | None,
    _option("--config", metavar="FILE", help="Read this config file.", callback=_use_config),
]
Backends = Annotated[
    list[str] | None,
    _option("-b", "--backends", "--backend", metavar="A,B", help="Backends, in order."),
]
Select = Annotated[
    list[str] | None,
    _option("--select", metavar="KEY=NAME", help="Give @12, OP, OP:dtype or *:dtype to a backend."),
]
CheckWith = Annotated[
    str | None, _option("--check", metavar="NAME", help="Judge each op against this backend.")
]
Threads = Annotated[int | None, _option("--threads", metavar="N", help="Threads for one run.")]
Isolate = Annotated[
    list[str] | None,
    _option("--isolate", metavar="NAME", help="Run this backend in a worker process."),
]
InProcess = Annotated[
    bool,
    _option("--in-process", help="Keep outside plugins in this process, for prints or a debugger."),
]
SignatureName = Annotated[
    str | None, _option("--signature", metavar="NAME", help="Run this signature of the model.")
]
Inputs = Annotated[
    list[str] | None,
    _option(
        "-i",
        "--input",
        metavar="[NAME=]FILE",
        help=".npy, .npz, raw bytes, HDF5, a picture or WAV. Without it, inputs are seeded random.",
    ),
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="S", help="Seed for random inputs.")]
ResizeMode = Annotated[Resize, typer.Option("--resize", help="How a picture is brought to size.")]
Mean = Annotated[
    str | None, _option("--mean", metavar="M[,M,M]", help="Pixels become (pixel - mean) / std.")
]
Std = Annotated[str | None, _option("--std", metavar="S[,S,S]", help="See --mean.")]
Quantize = Annotated[
    bool, _option("--quantize", help="Quantize float arrays for quantized inputs.")
]
SampleRate = Annotated[
    int | None, _option("--sample-rate", metavar="HZ", min=1, max=10**6, help="Resample sound.")
]
JsonFile = Annotated[Path | None, _option("--json", metavar="FILE", help="Write a JSON report.")]
HtmlFile = Annotated[Path | None, _option("--html", metavar="FILE", help="Write an HTML page.")]
ReproFolder = Annotated[
    Path | None,
    _option("--repro", metavar="DIR", help="Save each failure as a small model and test."),
]


def console() -> "Console":
    """Prints text as it is: a tensor's name is never taken for markup."""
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


def preparation(
    model: Path,
    resize: Resize = "stretch",
    mean: str | None = None,
    std: str | None = None,
    quantize: bool = False,
    sample_rate: int | None = None,
) -> Preparation:
    means, stds = _numbers("--mean", mean), _numbers("--std", std)
    return Preparation(resize, means, stds, quantize, sample_rate, metadata.normalizations(model))


def gather_inputs(
    values: Sequence[Value], graph: Graph, files: Sequence[str] | None, seed: int, how: Preparation
) -> list[list[Array]]:
    """The arrays for each run. Prints where they came from and what was done to them."""
    if not files:
        print(f"inputs: seeded random (--seed {seed}); give your own with -i FILE")
        return [random_inputs(values, seed, graph)]
    loaded = load_inputs(values, files, how)
    for note in loaded.notes:
        print(printable(note))
    return loaded.runs


def check_destinations(
    written: Sequence[Path | None], read: Sequence[Path | str | None], repro: Path | None = None
) -> None:
    """Refuse, before any work, files that cannot be written or would replace one that is needed."""
    named = (source.partition("=")[2] for source in read if isinstance(source, str))  # NAME=FILE
    taken = {os.path.realpath(path): "read" for path in (*read, *named) if path}
    for path in filter(None, written):
        if use := taken.get(os.path.realpath(path)):
            raise InputError(f"{path} is also {use} by this command. Write to another file.")
        require_writable(path)
        if not path.is_char_device():
            taken[os.path.realpath(path)] = "written"
    if repro:
        require_writable(repro, is_folder=True)


def is_outside(backend: str) -> bool:
    """Whether it comes from another distribution. Under test, such a one is isolated unasked."""
    plugins = registry.current()
    return not plugins.providers[plugins.find(backend).name.casefold()].is_bundled


def trace_crashes() -> None:
    """Have a crash in an outside plugin name its line, where a shell would only name the signal."""
    outside = any(not plugin.is_bundled for plugin in registry.current().providers.values())
    if outside and sys.__stderr__ and not faulthandler.is_enabled():
        faulthandler.enable(sys.__stderr__, all_threads=False)


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise ConfigError(
            f'{flag} takes numbers, as in 127.5 or 124,116,104, not "{text}".'
        ) from None
