import typer.main

from onert_core import cli
from support import command


def command_paths(parent, path=()):
    yield path
    for name, child in getattr(parent, "commands", {}).items():
        yield from command_paths(child, (*path, name))


def test_every_command_shows_its_help():
    paths = list(command_paths(typer.main.get_command(cli.app)))
    assert ("campaign",) in paths
    for path in paths:
        finished = command(*path, "--help")
        assert (finished.status, "Usage:" in finished.out) == (0, True), path
