"""A summary of a model's results, with the top classes where there are labels."""

import numpy as np

from onert_core.cli.labels import Labels
from onert_core.dtypes import Array
from onert_core.ir.graph import Value
from onert_core.util.wording import printable

_SHOWN_WHOLE = 12


def print_output(
    position: int, value: Value, array: Array, labels: Labels | None, top: int
) -> None:
    name = f' "{printable(value.name)}"' if value.name else ""
    print(f"output {position}{name}: {value.kind}{list(array.shape)}", end="")
    real = value.quantization.real(array) if value.quantization else array
    if array.size <= _SHOWN_WHOLE or array.dtype.kind in "Oc":
        items = real.ravel()[:_SHOWN_WHOLE].tolist()
        shown = ", ".join(f"{x:.5g}" if isinstance(x, float) else repr(x)[:40] for x in items)
        print(f" = {shown}{', ...' if array.size > _SHOWN_WHOLE else ''}")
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
    others = f", {real.size - finite.size:,} not finite" if finite.size < real.size else ""
    return (
        f"from {finite.min():.5g} to {finite.max():.5g}, mean {finite.mean():.5g}, "
        f"largest at {np.nanargmax(real)}{others}"
    )
