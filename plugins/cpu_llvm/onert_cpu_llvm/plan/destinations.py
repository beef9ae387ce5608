"""Decide which values are computed directly into a larger tensor or into an output array.

This saves the copies for outputs, halos, concatenations and pads.
"""

from collections.abc import Mapping, Sequence

from onert_core import Value
from onert_cpu_llvm.buffer import Halo, Ref
from onert_cpu_llvm.plan.fusion import FusedGroup
from onert_cpu_llvm.plan.storage import new_tensor


def choose_destinations(
    outputs: Mapping[Value, Ref], groups: Sequence[FusedGroup]
) -> tuple[dict[Value, Ref], dict[Value, Halo]]:
    """The fixed destinations of values, and the halos that are reserved around them."""
    destinations = dict(outputs)
    computed = {value for group in groups for value in group.results if value.size}
    halos: dict[Value, Halo] = {}
    for group in groups:
        for value, halo in (group.head.halos() if group.head else {}).items():
            if value in computed and value not in destinations and any(map(any, halo)):
                halos[value] = widest(halo, halos.get(value, halo))
    destinations |= {value: new_haloed(value, halo) for value, halo in halos.items()}

    for group in reversed(groups):
        if not group.head or not group.results[0].size:
            continue
        result = group.results[0]
        if group.head.joins_inputs and result not in destinations:
            destinations[result] = new_tensor(result.dtype, result.shape)
        for value, ref in group.head.parts(destinations[result]) if result in destinations else ():
            if value in computed and has_unit_stride(ref):
                destinations.setdefault(value, ref)
    return destinations, halos


def has_unit_stride(ref: Ref) -> bool:
    return ref.buffer.strides[-1:] in ((), (1,)) or ref.buffer.shape[-1] == 1


def widest(first: Halo, second: Halo) -> Halo:
    return tuple((max(a, c), max(b, d)) for (a, b), (c, d) in zip(first, second, strict=True))


def new_haloed(value: Value, halo: Halo) -> Ref:
    """Allocate a tensor with room for the halo, and return the view of its interior."""
    shape = [before + n + after for n, (before, after) in zip(value.shape, halo, strict=True)]
    return new_tensor(value.dtype, shape).window([before for before, _ in halo], value.shape)


def with_halo(interior: Ref, halo: Halo) -> Ref:
    extents = zip(interior.buffer.shape, halo, strict=True)
    shape = [before + n + after for n, (before, after) in extents]
    return interior.window([-before for before, _ in halo], shape)
