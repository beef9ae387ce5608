"""Sum a profile's rows by op, and by the module of the source model that they came from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onert_core.measure.profile import Row
from onert_core.util.names import layer_path

_MOST_MODULES = 16
_NUMBER = re.compile(r"(?<=[_.])\d+(?![A-Za-z\d])")


@dataclass(frozen=True)
class Group:
    name: str
    rows: int
    seconds: float
    macs_per_second: float | None
    """Of its convolutions and matrix products alone, as is `share_of_peak`."""
    share_of_peak: float | None


def by_op(rows: Sequence[Row]) -> list[Group]:
    """Fused ops count as their main op."""
    return _summed(rows, (f"{row.main_op} {row.dtype}".strip() for row in rows))


def by_module(rows: Sequence[Row]) -> list[Group]:
    """Layer names are read as paths, and are cut at the depth that gives a short table.

    Repeated blocks, whose names differ only in a number, count as one module.
    """
    paths = [[_NUMBER.sub("*", part) for part in layer_path(row.name)] for row in rows]
    depths = range(max(map(len, paths), default=0), 0, -1)
    fitting = (n for n in depths if len({tuple(path[:n]) for path in paths}) <= _MOST_MODULES)
    depth = next(fitting, 1)
    return _summed(rows, ("/".join(path[:depth]) or "(no name)" for path in paths))


def _summed(rows: Sequence[Row], names: Iterable[str]) -> list[Group]:
    members = defaultdict(list)
    for row, name in zip(rows, names, strict=True):
        members[name].append(row)
    groups = [
        Group(
            name,
            len(own),
            sum(row.seconds for row in own),
            _mean([(row.macs_per_second, row.seconds) for row in own]),
            _mean([(row.share_of_peak, row.seconds) for row in own]),
        )
        for name, own in members.items()
    ]
    return sorted(groups, key=lambda group: -group.seconds)


def _mean(weighted: Sequence[tuple[float | None, float]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value]
    return sum(v * w for v, w in known) / sum(w for _, w in known) if known else None
