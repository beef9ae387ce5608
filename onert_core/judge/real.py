"""An op's real-number value, from a float64 copy of its node."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from onert_core.accuracy import is_exact
from onert_core.dtypes import Array, DType, is_float, read_only
from onert_core.ir.float_format import FloatFormat
from onert_core.ir.graph import Node, Value
from onert_core.numerics import STANDARD, Arithmetic
from onert_core.plugin.definition import DEFINITION, definition
from onert_core.spec.op import operands
from onert_core.util.errors import Unsupported


class RealProbe:
    """The `accuracy.Probe` of one call of a specialised node."""

    def __init__(
        self,
        node: Node,
        inputs: Sequence[Any],
        reference: Sequence[Array] = (),
        arithmetic: Arithmetic = STANDARD,
    ) -> None:
        self.node = node
        self.inputs = inputs
        self.reference = reference
        self.arithmetic = arithmetic
        self._known: dict[tuple[Any, ...], Sequence[Array]] = {}
        self._real_inputs: Sequence[Any] | None = None

    @property
    def real_inputs(self) -> Sequence[Any]:
        if self._real_inputs is None:
            self._real_inputs = self._widen_inputs()
        return self._real_inputs

    def working(self, dtype: DType) -> FloatFormat:
        own = FloatFormat.of(dtype)
        return self.arithmetic.working if own.name == "float32" else own

    def accumulator(self, dtype: DType) -> FloatFormat:
        own = FloatFormat.of(dtype)
        return self.arithmetic.accumulator if own.name == "float32" else own

    def _widen_inputs(self) -> Sequence[Any]:
        with np.errstate(all="ignore"):
            reals = [
                value and real_numbers(value, array)
                for value, array in zip(self.node.inputs, self.inputs, strict=True)
            ]
        if (position := integer_bias(self.node)) is not None:
            bias = self.inputs[position]
            reals[position] = (bias.ravel() * accumulator_scale(self.node)).reshape(bias.shape)
        return reals

    def real(self, inputs: Sequence[Any] | None = None, **options: Any) -> Sequence[Array]:
        if inputs is not None:
            return self._run_in_float64(inputs, options)
        key = tuple(options.items())
        if key not in self._known:
            self._known[key] = self._run_in_float64(self.real_inputs, options)
        return self._known[key]

    def _run_in_float64(self, inputs: Sequence[Any], options: dict[str, Any]) -> Sequence[Array]:
        node = self.node
        arrays = [None if array is None else read_only(np.asarray(array)) for array in inputs]
        wide = replace(
            node,
            options=node.options.replace(**options) if options else node.options,
            inputs=tuple(map(_wide_input, node.inputs, arrays)),
            outputs=tuple(map(_wide_output, node.outputs)),
            intermediates=(),
        )
        keeps_kernel = node.dtype.startswith(("int", "uint", "bool", "string", "complex"))
        results = run_definition(wide, arrays, node.dtype if keeps_kernel else "float32")
        return [
            np.asarray(result, value.dtype).reshape(value.shape)
            for result, value in zip(results, wide.outputs, strict=True)
        ]


def run_definition(node: Node, inputs: Sequence[Any], dtype: str | None = None) -> Sequence[Array]:
    """The results of the defining backend's kernel for `dtype`, by default the node's own."""
    if node.is_composite:
        return run_body(node, inputs, run_definition)
    configure = definition().find_kernel(node.op, dtype or node.dtype)
    if configure is None:
        raise Unsupported(
            f"the accuracy contract of {node.op} needs its real value, but {DEFINITION} has no "
            f"{dtype or node.dtype} kernel for it. Add one through the register_kernels hook."
        )
    with np.errstate(all="ignore"):
        results = configure(node)(*inputs)
    return [np.asarray(r) for r in (results if isinstance(results, tuple | list) else [results])]


def run_body(
    node: Node, inputs: Sequence[Any], run: Callable[[Node, Sequence[Any]], Sequence[Array]]
) -> Sequence[Array]:
    """The results of a specialised composite, when `run` computes each op of its body."""
    (body,) = node.bodies
    arrays: dict[Value, Any] = dict(zip(body.inputs, inputs, strict=True))
    for inner in body.nodes:
        results = run(inner, [value and arrays.get(value, value.data) for value in inner.inputs])
        arrays.update(zip(inner.outputs, results, strict=True))
    return [arrays[value] if value.data is None else value.data for value in body.outputs]


def real_numbers(value: Value, array: Array, least: DTypeLike = np.float64) -> Array:
    """Dequantize codes to the float type `least`, and widen narrower floats to it.

    Other arrays, such as integers without a scale, stay as they are.
    """
    if is_exact(value):
        return array
    if value.quantization and not is_float(array.dtype):
        return value.quantization.real(array).astype(least, copy=False)
    return array.astype(np.promote_types(array.dtype, least), copy=False)


def integer_bias(node: Node) -> int | None:
    """The position of the bias that a quantized op adds to its sum of products, if it has one."""
    spec: Any = type(node.options)
    names = [operand.name for operand in operands(spec)]
    if spec.weights_operand is None or "bias" not in names or not node.dtype.startswith("q"):
        return None
    position = names.index("bias")
    return position if node.inputs[position] and is_exact(node.inputs[position]) else None


def accumulator_scale(node: Node) -> Any:
    """The scale of a quantized op's accumulator: one number, or one for each channel."""
    spec = node.options
    return node.inputs[spec.dtype_operand].scale * node.inputs[spec.weights_operand].scale


def _wide(dtype: DType) -> DType:
    return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)


def _wide_input(value: Value | None, array: Array | None) -> Value | None:
    if value is None or array is None:
        return None
    data = None if value.data is None else array
    bits = value.bits if array.dtype == value.dtype else None
    return Value(array.shape, array.dtype, None, data, value.name, bits=bits)


def _wide_output(value: Value) -> Value:
    return value if is_exact(value) else Value(value.shape, _wide(value.dtype), name=value.name)
