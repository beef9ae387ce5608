"""Make nodes, and check them against their specs."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from onert_core.dtypes import QUANTIZED_KINDS, Shape, plain_kind
from onert_core.ir.graph import UNKNOWN, Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Op, operands, require
from onert_core.spec.signature import Signature, parse, stretched
from onert_core.util import limits
from onert_core.util.errors import ModelError, located


def make_node(
    options: Op,
    inputs: Sequence[Value | None],
    kinds: Sequence[str] | None = None,
    quantization: Quantization | None = None,
) -> Node:
    """Make a node of the op with these options and inputs, and create its results.

    `kinds` gives the kinds of the results. If it is too short, its last entry repeats. By default
    the signature decides. A quantized result gets `quantization`, or else the quantization that
    the op requires, or else that of the first input of the same kind.
    """
    inputs = pad_operands(type(options), inputs)
    signature = _find_signature(type(options), inputs, None)
    shapes = options.infer(*inputs)
    states = [state for position in options.state_operands if (state := inputs[position])]
    count = len(shapes) - len(states)
    kinds = kinds or _default_kinds(options, signature, count)
    outputs = [
        _result(options, inputs, kinds[min(position, len(kinds) - 1)], shape, quantization)
        for position, shape in enumerate(shapes[:count])
    ]
    outputs += [replace(state, data=None, index=-1) for state in states]
    node = options.completed(Node(options, inputs, tuple(outputs)))
    check_types(node)
    return node


def specialise(node: Node, inputs: Sequence[Value | None]) -> Node:
    """Copy `node` with other inputs, and work out its results' shapes. May raise `NeedsData`."""
    shapes = node.options.result_shapes(node, inputs)
    if len(shapes) != len(node.outputs):
        raise ModelError(
            f"it has {len(node.outputs)} outputs, but its operands and options give {len(shapes)}."
        )
    outputs = tuple(map(_with_shape, node.outputs, shapes))
    specialised = replace(node, inputs=tuple(inputs), outputs=outputs)
    node.options.validate(specialised)
    return specialised


def _with_shape(result: Value, shape: Shape) -> Value:
    shape = tuple(map(int, shape))
    if result.quantization and result.quantization.axis is not None and shape != result.shape:
        with located("its result"):
            result.quantization.validate(shape, result.kind)
    return within_limits(replace(result, shape=shape, data=None, shape_signature=None))


def check_types(node: Node) -> None:
    """Raise `ModelError` unless the node fits one of its op's signatures."""
    states = [position for position in node.options.state_operands if node.inputs[position]]
    results = node.outputs[: len(node.outputs) - len(states)]
    _find_signature(type(node.options), node.inputs, tuple([value.kind for value in results]))


def pad_operands(spec: type[Op], inputs: Sequence[Value | None]) -> tuple[Value | None, ...]:
    """Return `inputs`, with None added for each operand that is omitted at the end."""
    parameters = operands(spec)
    if len(inputs) == len(parameters):
        return tuple(inputs)
    if any(p.kind is inspect.Parameter.VAR_POSITIONAL for p in parameters):
        return (*inputs, *[None] * (len(parameters) - 1 - len(inputs)))
    names = ", ".join(p.name for p in parameters)
    require(
        len(inputs) <= len(parameters),
        f"it has {len(inputs)} inputs, but {spec.name} takes {len(parameters)} ({names})",
    )
    return (*inputs, *[None] * (len(parameters) - len(inputs)))


def _find_signature(
    spec: Any, inputs: Sequence[Value | None], outputs: tuple[str, ...] | None
) -> Signature:
    return _signature_for(spec, tuple([value and value.kind for value in inputs]), outputs)


@lru_cache(maxsize=4096)
def _signature_for(
    spec: type[Op], inputs: tuple[str | None, ...], outputs: tuple[str, ...] | None
) -> Signature:
    signatures = [parse(text) for text in spec.signatures]
    for on_codes in (False, True) if spec.on_codes else (False,):
        for signature in signatures:
            if signature.matches(inputs, outputs, on_codes):
                return signature

    def likeness(signature: Signature) -> int:
        return sum(slot.takes(kind) for slot, kind in zip(signature.inputs, inputs, strict=False))

    given = ", ".join(kind or "nothing" for kind in inputs)
    results = "" if outputs is None else f" giving {', '.join(outputs) or 'nothing'}"
    nearest = sorted(signatures, key=likeness, reverse=True)[:4]
    more = "; `onert-core ops` lists every dtype" if len(signatures) > len(nearest) else ""
    raise ModelError(
        f"{spec.name} is not defined for ({given}){results}. "
        f"It takes {'; '.join(map(str, nearest))}{more}."
    )


def within_limits(value: Value) -> Value:
    """Return `value`, or raise `ModelError` if its rank or its size is above our limits."""
    shape = value.shape
    if len(shape) > limits.MAX_RANK:
        raise ModelError(f"rank {len(shape)} is above the limit of {limits.MAX_RANK}.")
    if shape and min(shape) < UNKNOWN:
        raise ModelError(f"the shape {list(shape)} has a negative extent.")
    # Empty axes are left out: NumPy cannot make an empty array whose other axes are huge.
    size = abs(math.prod(filter(None, shape))) * value.dtype.itemsize
    if size > limits.MAX_TENSOR_BYTES:
        raise ModelError(
            f"a tensor of {value!r} needs {size / 2**30:,.0f} GiB, "
            f"above the limit of {limits.MAX_TENSOR_BYTES >> 30} GiB."
        )
    return value


def _default_kinds(options: Op, signature: Signature, count: int) -> list[str]:
    kinds = [slot.kinds[0] for slot in stretched(signature.outputs, count)]
    if options.result_type_option:
        named = getattr(options, options.result_type_option).lower()
        kinds[-1] = kinds[-1] if plain_kind(kinds[-1]) == named else named
    return kinds


def _result(
    options: Op,
    inputs: Sequence[Value | None],
    kind: str,
    shape: Shape,
    quantization: Quantization | None,
) -> Value:
    if kind not in QUANTIZED_KINDS:
        return within_limits(Value.of(kind, shape))
    inherited = (v.quantization for v in inputs if v and v.kind == kind)
    quantization = (
        quantization or options.result_quantization(inputs, kind) or next(inherited, None)
    )
    require(quantization, f"its {kind} result needs a scale and a zero point")
    return within_limits(Value.of(kind, shape, quantization))
