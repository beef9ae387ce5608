"""A comparison of two models in about one screen of a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from onert_core.report.style import plain
from onert_core.util.names import name_tail, short_names
from onert_core.util.wording import counted
from onert_core.verify.compare.findings import CompareReport, FloatLayers, OutputFinding

_SHOWN_LAYERS, _SHOWN_OUTPUTS, _SHOWN_INDICES = 8, 4, 12


def print_comparison(
    report: CompareReport, labels: Sequence[Mapping[int, str] | None], console: Console
) -> None:
    """`labels` has each output's class names, where they are known."""
    a, b = Path(report.model_a).name, Path(report.model_b).name
    console.print(plain(f"{b} against {a}, on {counted(report.samples, 'input')}", "bold"))
    outputs = sorted(zip(report.outputs, labels, strict=True), key=lambda pair: -pair[0].error)
    for output, names in outputs[:_SHOWN_OUTPUTS]:
        for line in _output_lines(output, report.samples, names or {}):
            console.print(plain(line))
    console.print()
    if report.ranked:
        _print_layers(report, console)
    console.print(plain(matching_summary(report)))
    if report.float_layers:
        console.print(plain(float_summary(report.float_layers)))
    for note in report.notes:
        console.print(plain(note, "yellow"))
    console.print(plain(f"Result: {report.summary}.", "bold" if report.passed else "bold red"))


def matching_summary(report: CompareReport) -> str:
    text = f"{len(report.layers):,} of {counted(len(report.layers) + len(report.unmatched), 'op')}"
    if not report.unmatched:
        return f"Matched {text}."
    missing = _indices([layer.index for layer in report.unmatched])
    return f"Matched {text}. Not matched: {missing}. Their error counts in the next matched op."


def float_summary(layers: FloatLayers) -> str:
    if not layers.indices and layers.reached:
        return f"The error is within {layers.target:g} with no layer left in float."
    if not layers.reached:
        return (
            f"No set of layers left in float reaches {layers.target:g}: with all "
            f"{len(layers.indices):,} that can be replaced, the error is {layers.error:.3g}."
        )
    return (
        f"With {counted(len(layers.indices), 'layer')} left in float, the error would be "
        f"{layers.error:.3g}: {_indices(layers.indices)}."
    )


def _output_lines(output: OutputFinding, samples: int, labels: Mapping[int, str]) -> Iterator[str]:
    line = (
        f'output "{name_tail(output.name)}": relative error {output.error:.3g}, '
        f"SQNR {output.sqnr:.1f} dB, cosine {output.cosine:.4f}"
    )
    if output.top_class_agrees is not None:
        line += f"; the top class agrees on {output.top_class_agrees:,} of {samples:,}"
    yield line
    for name, before, after in output.class_changes[:2]:
        old, new = (labels.get(number, f"class {number}") for number in (before, after))
        yield f"  {name}: {old} becomes {new}"


def _print_layers(report: CompareReport, console: Console) -> None:
    names = short_names(layer.name for layer in report.layers)
    table = Table(box=None, header_style="bold", pad_edge=False)
    for title in ("op", "", "effect", "local", "SQNR", "steps", "accumulated", "name"):
        table.add_column(title, justify="left" if title in ("", "name") else "right", no_wrap=True)
    shown = report.most_harmful(_SHOWN_LAYERS)
    for layer in shown:
        table.add_row(
            str(layer.index),
            plain(layer.op),
            "" if layer.effect is None else f"{layer.effect:.2g}",
            f"{layer.local:.2g}",
            f"{layer.sqnr:.1f}",
            "" if layer.steps is None else f"{layer.steps:.3g}",
            f"{layer.accumulated:.2g}",
            plain(names[layer.name]),
        )
    console.print(table)
    causes = [(layer, cause) for layer in shown for cause in layer.causes][:_SHOWN_LAYERS]
    for layer, cause in causes:
        console.print(plain(f"  op {layer.index}, {cause.kind}: {cause.text}"))
    console.print()


def _indices(indices: Sequence[int]) -> str:
    more = len(indices) - _SHOWN_INDICES
    listed = ", ".join(map(str, indices[:_SHOWN_INDICES]))
    noun = "ops" if len(indices) > 1 else "op"
    return f"{noun} {listed}" + (f" and {more:,} more" if more > 0 else "")
