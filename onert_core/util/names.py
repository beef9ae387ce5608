"""Shorten and split the names of tensors, and sort those of files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from onert_core.util.wording import printable

_LONGEST = 60
_MODULE = re.compile(r"(?:[A-Za-z_]\w*\.)+(?P<module>_?[A-Z][^\W_]*(?:_(?P<attribute>\w+))?)")
"""A part of a path from PyTorch, such as `torch.nn.modules.linear.Linear_query`."""


def name_tail(name: str, longest: int = _LONGEST) -> str:
    """The end of a name, for a message. The end is what tells a converter's names apart."""
    return printable(name if len(name) <= longest else f"…{name[1 - longest :]}")


def short_names(names: Iterable[str]) -> dict[str, str]:
    """A short form of each of one model's names. Names that differ still differ."""
    paths = {name: _attribute_path(name) for name in names}
    shared = _shared_start([parts for name, parts in paths.items() if len(name) > _LONGEST])
    short = {
        name: name if len(name) <= _LONGEST else _trimmed("/".join(parts[shared:]))
        for name, parts in paths.items()
    }
    counts, numbers = Counter(short.values()), Counter[str]()
    for name, text in short.items():
        if counts[text] > 1 and text != name:
            numbers[text] += 1
            short[name] = f"{text} #{numbers[text]}"
    return short


def natural_order(path: PurePath) -> list[str | int]:
    """A key for sorting files, by which `run2` comes before `run10`."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def layer_path(name: str) -> list[str]:
    """The modules in a name, each without its package, as in `Linear_query`."""
    return [module for module, _ in _parts(name)]


def _parts(name: str) -> Iterator[tuple[str, str]]:
    """Each module in a name: without its package, and also without its class.

    A converter joins the names of fused ops with `;`. Only the first is used.
    """
    for part in filter(None, name.partition(";")[0].split("/")):
        found = _MODULE.fullmatch(part)
        yield (found["module"], found["attribute"] or found["module"]) if found else (part, part)


def _attribute_path(name: str) -> list[str]:
    parts = [attribute for _, attribute in _parts(name)] or [""]
    if number := re.search(r";(\d+)$", name):
        parts[-1] += number[0]
    return parts


def _shared_start(paths: list[list[str]]) -> int:
    """How many leading parts all paths share. Each keeps at least its last part."""
    columns = zip(*(parts[:-1] for parts in paths), strict=False)
    lengths = [len(set(column)) for column in columns]
    return next((depth for depth, count in enumerate(lengths) if count > 1), len(lengths))


def _trimmed(text: str) -> str:
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[: half - 1]}…{text[-half:]}"
