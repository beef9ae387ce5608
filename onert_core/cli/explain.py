"""`onert-core explain`: which backend gets each op, and why."""

from collections import Counter
from collections.abc import Sequence

from onert_core.cli import common
from onert_core.runtime.placement import Placement
from onert_core.runtime.runner import Runner


def explain(
    model: common.ModelPath,
    backends: common.Backends = None,
    select: common.Select = None,
    signature: common.SignatureName = None,
    isolate: common.Isolate = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Show which backend gets each op, and why."""
    runner = Runner(model, backends, select, signature=signature, isolate=isolate)
    print_placement(runner.placement)
    print(tally(runner.placement))


def print_placement(placement: Sequence[Placement]) -> None:
    rows = ((_number(p), p.op, p.dtype, p.backend, _reason(p)) for p in placement)
    common.print_table(("#", "op", "dtype", "backend", "reason"), rows, numeric="#")


def _number(item: Placement) -> str | int:
    return f"{item.subgraph}:{item.index}" if item.subgraph else item.index


def _reason(item: Placement) -> str:
    return f"in {item.origin}; {item.reason}" if item.origin else item.reason


def tally(placement: Sequence[Placement]) -> str:
    counts = Counter(item.backend for item in placement).most_common()
    return "ops: " + (", ".join(f"{count} on {name}" for name, count in counts) or "none")
