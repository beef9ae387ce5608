"""`onert-core explain`: which backend gets each op, and why."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated

import typer

from onert_core.cli import common
from onert_core.runtime.placement import Placement
from onert_core.runtime.runner import Runner

_MOST_LISTED_OPS = 200


def explain(
    model: common.ModelPath,
    backends: common.Backends = None,
    select: common.Select = None,
    signature: common.SignatureName = None,
    isolate: common.Isolate = None,
    each: Annotated[
        bool, typer.Option("--each", help="List every op, even of a large model.")
    ] = False,
    config_file: common.ConfigFile = None,
) -> None:
    """Show which backend gets each op, and why."""
    runner = Runner(model, backends, select, signature=signature, isolate=isolate)
    is_short = each or len(runner.placement) <= _MOST_LISTED_OPS
    (print_placement if is_short else _print_groups)(runner.placement)
    print(tally(runner.placement))


def print_placement(placement: Sequence[Placement]) -> None:
    rows = ((_number(p), p.op, p.dtype, p.backend, _reason(p)) for p in placement)
    common.print_table(("#", "op", "dtype", "backend", "reason"), rows, numeric="#")


def _print_groups(placement: Sequence[Placement]) -> None:
    """One row for all the ops of a kind that went to one backend for one reason."""
    groups = defaultdict[tuple[str, ...], list[Placement]](list)
    for item in placement:
        groups[item.op, item.dtype, item.backend, item.reason].append(item)
    rows = (
        (len(own), *key[:3], _reason(own[0]), ", ".join(str(_number(p)) for p in own[:3]))
        for key, own in sorted(groups.items(), key=lambda group: (group[0][2], -len(group[1])))
    )
    common.print_table(("count", "op", "dtype", "backend", "reason", "first"), rows, "count")
    print("--each lists every op.")


def _number(item: Placement) -> str | int:
    return f"{item.subgraph}:{item.index}" if item.subgraph else item.index


def _reason(item: Placement) -> str:
    return f"in {item.origin}; {item.reason}" if item.origin else item.reason


def tally(placement: Sequence[Placement]) -> str:
    counts = Counter(item.backend for item in placement).most_common()
    return "ops: " + (", ".join(f"{count} on {name}" for name, count in counts) or "none")
