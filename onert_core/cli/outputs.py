"""A summary of a model's results, with the top classes where there are labels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.tflite import metadata
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError
from onert_core.util.files import decode_text, reading
from onert_core.util.wording import printable

_SHOWN_WHOLE = 12

Labels = dict[int, str]


def find_labels(model: Path, given: Path | None, outputs: Sequence[Value]) -> list[Labels | None]:
    """For each output, the labels that match its number of classes."""
    if given is None:
        packed = [_parse(lines) for lines in metadata.packed_labels(model).values()]
        return [
            next(filter(None, (_fitted(labels, v) for labels in packed)), None) for v in outputs
        ]
    with reading(given, "labels"):
        labels = _parse(decode_text(given.read_bytes()).rstrip().splitlines())
    fitted = [_fitted(labels, value) for value in outputs]
    if not any(fitted):
        raise InputError(
            f"{given} has {len(labels)} labels, but no output has that many classes: "
            f"they are {', '.join(map(repr, outputs))}. Give one label per line."
        )
    return fitted


def print_output(
    position: int, value: Value, array: Array, labels: Labels | None, top: int
) -> None:
    name = f' "{printable(value.name)}"' if value.name else ""
    print(f"output {position}{name}: {value.kind}{list(array.shape)}", end="")
    real = value.quantization.real(array) if value.quantization else array
    if array.size <= _SHOWN_WHOLE or array.dtype.kind in "Oc":
        items = real.ravel()[:_SHOWN_WHOLE].tolist()
        shown = ", ".join(f"{x:.5g}" if isinstance(x, float) else repr(x)[:40] for x in items)
        print(f" = {shown}{', ...' * (array.size > _SHOWN_WHOLE)}")
    else:
        print(f", {_statistics(real.astype(np.float64))}")
    if labels:
        scores = real.astype(np.float64).reshape(-1, array.shape[-1]).mean(axis=0)
        for index in np.argsort(-scores, kind="stable")[:top].tolist():
            print(f"  {scores[index]:8.4f}  {printable(labels.get(index, '?'))} (class {index})")


def _statistics(real: Array) -> str:
    finite = real[np.isfinite(real)]
    if not finite.size:
        return "no value is finite"
    others = f", {real.size - finite.size:,} not finite" * (finite.size < real.size)
    return (
        f"from {finite.min():.5g} to {finite.max():.5g}, mean {finite.mean():.5g}, "
        f"largest at {np.nanargmax(real)}{others}"
    )


def _parse(lines: Sequence[str]) -> Labels:
    """One label per line, or a class number and a label on each."""
    numbered = [re.fullmatch(r"\s*([0-9]{1,7})[\s:,]+(.+)", line) for line in lines]
    if lines and all(numbered):
        return {int(match[1]): match[2].strip() for match in numbered if match}
    return dict(enumerate(line.strip() for line in lines))


def _fitted(labels: Labels, value: Value) -> Labels | None:
    """Lists for one data set differ in whether class 0 is the background."""
    count = max(labels, default=-1) + 1
    if not value.rank or value.dtype.kind not in "fiu" or count < 2:
        return None
    classes = value.shape[-1]
    if classes == count:
        return labels
    if classes == count + 1 and count >= 1000:
        return {0: "background"} | {index + 1: label for index, label in labels.items()}
    if classes == count - 1 and labels.get(0, "").lower() in ("background", "dummy", "???"):
        return {index - 1: label for index, label in labels.items() if index}
    return None
