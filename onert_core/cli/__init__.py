"""The `onert-core` command."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from onert_core.cli import (
    bench,
    campaign,
    conform,
    demo,
    diff,
    explain,
    listings,
    new_backend,
    run,
)
from onert_core.cli.common import ConfigFile, Exit, complain
from onert_core.errors import BackendError, Error, Mismatch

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
    "run": run.run,
    "explain": explain.explain,
    "diff": diff.diff,
    "conform": conform.conform,
    "campaign": campaign.campaign,
    "new-backend": new_backend.new_backend,
    "bench": bench.bench,
    "tune": bench.tune,
}
for _name, _command in COMMANDS.items():
    app.command(_name)(_command)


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
    """Run .tflite and .circle models on any mix of backends, and find where they part."""


def main(arguments: Sequence[str] | None = None) -> None:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain("warning", message)
        try:
            app(arguments, prog_name="onert-core")
        except Error as error:
            complain("error", error)
            sys.exit(Exit.FAILED if isinstance(error, BackendError | Mismatch) else Exit.BAD_INPUT)
        except KeyboardInterrupt:
            sys.exit(Exit.INTERRUPTED)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
