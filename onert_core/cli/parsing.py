"""What the commands need and Typer lacks: shared groups of options, and two forms of option."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from typer.core import TyperCommand

_TAKE_SEVERAL = ("-i", "--input", "--like")
_ISOLATE = "--isolate"


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter whose type is a dataclass, as options.

    The command then gets an instance of that dataclass.
    """
    shown: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[parameter.name] = group
            shown += inspect.signature(group).parameters.values()
        else:
            shown.append(parameter)

    @wraps(command)
    def call(**given: Any) -> None:
        grouped = {
            name: group(**{key: given.pop(key) for key in option_names(group)})
            for name, group in groups.items()
        }
        command(**given, **grouped)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    call.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return call


def option_names(group: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(group)]


class Command(TyperCommand):
    """Takes `-i a b`, which a shell makes of `-i *.png`, and `--isolate` without a name."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _spelt_out(args, self.params))


def _spelt_out(words: Sequence[str], parameters: Sequence[Any]) -> list[str]:
    """Give each option exactly one value. The command's own arguments are filled first."""
    options = [one for one in parameters if one.param_type_name == "option"]
    take_a_value = {flag for option in options if not option.is_flag for flag in option.opts}
    arguments = len(parameters) - len(options)
    unclaimed = [
        position
        for position, (before, word) in enumerate(zip(["", *words], words, strict=False))
        if not word.startswith("-") and before not in take_a_value
    ]
    lacks_an_argument, surplus = len(unclaimed) < arguments, set(unclaimed[arguments:])
    spelt: list[str] = []
    for position, (word, after) in enumerate(zip(words, [*words[1:], "-"], strict=False)):
        if position in surplus and len(spelt) > 1 and spelt[-2] in _TAKE_SEVERAL:
            spelt.append(spelt[-2])
        is_bare = word == _ISOLATE and (lacks_an_argument or after.startswith("-"))
        spelt.append(f"{_ISOLATE}=*" if is_bare else word)
    return spelt
