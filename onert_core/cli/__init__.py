"""The `onert-core` command."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from onert_core.cli import (
    bench,
    campaign,
    compare,
    conform,
    demo,
    diff,
    explain,
    listings,
    new_backend,
    run,
    show,
    vectors,
)
from onert_core.cli.common import ConfigFile, complain
from onert_core.cli.parsing import Command, with_option_groups
from onert_core.cli.streams import safe_streams
from onert_core.util.errors import BackendError, Error, Mismatch
from onert_core.util.exit_status import Exit

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "backends": listings.backends,
    "ops": listings.ops,
    "config": listings.settings,
    "show": show.show,
    "run": run.run,
    "explain": explain.explain,
    "diff": diff.diff,
    "conform": conform.conform,
    "vectors": vectors.vectors,
    "compare": compare.compare,
    "campaign": campaign.campaign,
    "new-backend": new_backend.new_backend,
    "c-files": new_backend.c_files,
    "bench": bench.bench,
    "tune": bench.tune,
}
for _name, _command in COMMANDS.items():
    app.command(_name, cls=Command)(with_option_groups(_command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"onert-core {version('onert-core')}")
        raise typer.Exit


@app.callback()
def _options(
    config: ConfigFile = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run .tflite, .circle and ONNX models on any mix of backends, and find where they differ."""


def main(arguments: Sequence[str] | None = None) -> None:
    with warnings.catch_warnings(), safe_streams():
        warnings.showwarning = lambda message, *_, **__: complain("warning", message)
        try:
            app(arguments, prog_name="onert-core")
        except Error as error:
            complain("error", error)
            sys.exit(Exit.FAILED if isinstance(error, BackendError | Mismatch) else Exit.BAD_INPUT)
        except KeyboardInterrupt:
            sys.exit(Exit.INTERRUPTED)
