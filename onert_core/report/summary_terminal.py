"""A model's summary in one screen of a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table

from onert_core.ir.graph import Value
from onert_core.measure.summary import ModelSummary, OpSummary
from onert_core.report.style import plain
from onert_core.util.names import short_names
from onert_core.util.wording import counted

_SHOWN_ENDS, _SHOWN_TYPES = 4, 12


def print_summary(
    summary: ModelSummary, inputs: Sequence[str], outputs: Sequence[str], console: Console
) -> None:
    """`inputs` and `outputs` are their names in the signature."""
    for line in (
        *_ends("input", inputs, summary.inputs),
        *_ends("output", outputs, summary.outputs),
        "",
    ):
        console.print(plain(line))
    by_type = defaultdict[str, list[OpSummary]](list)
    for op in summary.ops:
        by_type[op.node.op].append(op)
    ranked = sorted(by_type.values(), key=lambda own: (-sum(op.macs for op in own), -len(own)))
    table = Table(box=None, header_style="bold", pad_edge=False)
    for title in ("op", "count", "MACs", "dtypes"):
        table.add_column(title, justify="right" if title in ("count", "MACs") else "left")
    for own in ranked[:_SHOWN_TYPES]:
        dtypes, macs = Counter(op.node.dtype for op in own), sum(op.macs for op in own)
        row = (own[0].node.op, f"{len(own):,}", f"{macs:,}" if macs else "", ", ".join(dtypes))
        table.add_row(*map(plain, row))
    console.print(table)
    if rest := ranked[_SHOWN_TYPES:]:
        console.print(plain("and " + ", ".join(f"{len(own)} {own[0].node.op}" for own in rest)))
    console.print()
    for line in totals(summary):
        console.print(plain(line))


def totals(summary: ModelSummary) -> Iterator[str]:
    macs = sum(op.macs for op in summary.ops)
    yield f"{counted(len(summary.ops), 'op')}, with {macs:,} MACs in convolutions and products."
    yield f"{counted(summary.weights, 'weight')}, in {_size(summary.weight_bytes)}."
    yield f"Peak activation memory: {_size(summary.peak_bytes)}, with no op fused or in place."
    if summary.uncounted:
        yield (
            f"Not fully counted: {counted(summary.uncounted, 'op')} whose cost depends on the "
            "data, or on an input size that --shape can give."
        )


def described(value: Value) -> str:
    text = repr(value)
    if value.shape_signature and value.shape_signature != value.shape:
        text += f", resizable as {list(value.shape_signature)}"
    if value.quantization and value.quantization.axis is None:
        text += f", scale {value.scale:.4g}, zero point {value.zero_point}"
    return text


def _ends(noun: str, names: Sequence[str], values: Sequence[Value]) -> Iterator[str]:
    short = short_names(names)
    for name, value in zip(names[:_SHOWN_ENDS], values, strict=False):
        yield f'{noun} "{short[name]}": {described(value)}'
    if rest := Counter(map(repr, values[_SHOWN_ENDS:])):
        kinds = ", ".join(f"{count} of {kind}" for kind, count in rest.most_common(_SHOWN_ENDS))
        yield f"and {counted(rest.total(), f'more {noun}')}: {kinds}"


def _size(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> shift:
            return f"{count / (1 << shift):.1f} {unit}"
    return counted(count, "byte")
