"""Shorten tensor names to the part that tells them apart."""

import re
from collections import Counter
from collections.abc import Iterable

_LONGEST = 60
_PACKAGE = re.compile(r"^(?:\w+\.){2,}(?=[A-Z])")  # as in torch.nn.modules.linear.Linear_q_proj
_MODULE = re.compile(r"(?:\w+\.)+[A-Za-z_]\w*?[A-Za-z0-9]_(\w+)")
"""A part of a path from PyTorch, such as `torch.nn.modules.linear.Linear_query`."""


def short_names(names: Iterable[str]) -> dict[str, str]:
    """A short form of each of one model's names. Names that differ still differ."""
    paths = {name: _path(name) for name in names}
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


def layer_path(name: str) -> list[str]:
    """The modules in a name. A converter joins fused ops' names with `;`, and the first is used."""
    return [_PACKAGE.sub("", part) for part in name.partition(";")[0].split("/") if part]


def _path(name: str) -> list[str]:
    first = name.partition(";")[0].split("/")
    parts = [m[1] if (m := _MODULE.fullmatch(part)) else part for part in first]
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
