"""Read the tensors of one subgraph."""

from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.dtypes import KINDS, STRING, Array, kind_of, read_only
from onert_core.formats.tflite import buffers, schema, sparsity
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require
from onert_core.util.errors import ModelError, Unsupported, located
from onert_core.util.wording import printable

_LAST_TENSOR_SLOT = 10


def describe(index: int, name: str) -> str:
    return f'tensor {index} ("{printable(name[-60:])}")' if name else f"tensor {index}"


class TensorReader:
    def __init__(self, content: Array, model: Any, subgraph: Any, dialect: schema.Dialect) -> None:
        self._content = content
        self._model = model
        self._subgraph = subgraph
        self._dialect = dialect
        self.variables: set[int] = set()

    def read(self, index: int, ignore_shape: bool = False) -> Value:
        """Read one tensor. With `ignore_shape` it gets no shape and no data, only a type."""
        tensor = self._subgraph.Tensors(index)
        name = schema.text(tensor.Name())
        with located(describe(index, name)):
            value = self._typed(tensor) if ignore_shape else self._unquantized(tensor)
            value = replace(value, name=name, index=index)
            if tensor.IsVariable():
                self.variables.add(index)
                value = replace(value, data=None)
            if value.dtype.kind not in "iu":  # Converters leave unused scales on float tensors.
                return value
            if quantization := self._quantization(tensor.Quantization(), value):
                quantization.validate(None if ignore_shape else value.shape, kind_of(value.dtype))
            return replace(value, quantization=quantization)

    def placeholder(self, index: int) -> Value:
        """Stand in for a tensor that cannot be read, so that the others keep their indices."""
        return Value(
            (), STRING, name=schema.text(self._subgraph.Tensors(index).Name()), index=index
        )

    def _typed(self, tensor: Any) -> Value:
        """Return a scalar of the tensor's type."""
        kind = self._dialect.type_name(tensor.Type())
        if kind.lower() not in KINDS:
            raise Unsupported(f"its type is {kind}, which onert-core cannot read.")
        if schema.scalar(tensor, _LAST_TENSOR_SLOT, self._dialect.last_tensor_field_type):
            field = self._dialect.last_tensor_field
            raise Unsupported(f"it sets {field}, which onert-core cannot read.")
        return Value.of(kind.lower(), ())

    def _unquantized(self, tensor: Any) -> Value:
        typed = self._typed(tensor)
        dtype, bits = typed.dtype, typed.bits
        declared = schema.integers(tensor.ShapeAsNumpy())
        signature = schema.integers(tensor.ShapeSignatureAsNumpy()) or declared
        shape = tuple(1 if extent == -1 else extent for extent in declared)
        resizable = -1 in signature and len(signature) == len(shape)
        value = within_limits(
            Value(shape, dtype, bits=bits, shape_signature=tuple(signature) if resizable else None)
        )
        raw = self._buffer(tensor.Buffer())
        if tensor.Sparsity() is not None:
            data = sparsity.densify(tensor.Sparsity(), raw, dtype, bits, shape)
        elif raw.size:
            data = buffers.decode(raw, dtype, bits, shape)
        else:
            return value
        return replace(value, data=read_only(data))

    def _buffer(self, index: int) -> Array:
        if index == 0:  # Buffer 0 means "no data".
            return self._content[:0]
        count = self._model.BuffersLength()
        require(index < count, f"it names buffer {index}, but the file has {count} buffers")
        buffer = self._model.Buffers(index)
        if (offset := buffer.Offset()) > 1:
            return outside(self._content, offset, buffer.Size())
        return buffer.DataAsNumpy() if buffer.DataLength() else self._content[:0]

    def _quantization(self, stored: Any, value: Value) -> Quantization | None:
        if stored is None:
            return None
        if code := stored.DetailsType():
            details = {v: k for k, v in self._dialect.quantization_details.items()}.get(code, code)
            if details != "blockwise":
                raise Unsupported(f"it has {details} quantization, which onert-core cannot read.")
            return self._blockwise(stored, value)
        if not stored.ScaleLength():
            return None
        zero_points = stored.ZeroPointAsNumpy() if stored.ZeroPointLength() else 0
        # In some old files a bias has the quantized axis of its weights, which it does not have.
        axis = 0 if value.rank == 1 else stored.QuantizedDimension()
        return Quantization.of(stored.ScaleAsNumpy(), zero_points, axis)

    def _blockwise(self, stored: Any, value: Value) -> Quantization:
        details = schema.view("BlockwiseQuantization", stored.Details())
        if schema.first_unknown_slot("BlockwiseQuantization", details) is not None:
            raise Unsupported("it sets block_shape, which onert-core cannot read.")
        size = details.BlockSize()
        require(
            value.rank and size > 0 and value.shape[-1] % size == 0,
            f"blocks of {size} do not divide the last axis of {list(value.shape)}",
        )
        blocks = (*value.shape[:-1], value.shape[-1] // size)

        def per_block(index: int, what: str) -> Array:
            require(0 <= index < self._subgraph.TensorsLength(), f"its {what} are missing")
            data = self._unquantized(self._subgraph.Tensors(index)).data
            if data is None or data.size != np.prod(blocks) or data.dtype.kind in "Oc":
                raise ModelError(f"its {what} must be a constant of {list(blocks)} numbers.")
            return data.reshape(blocks)

        scales = per_block(details.Scales(), "block scales")
        has_zero_points = details.ZeroPoints() >= 0
        zero_points = per_block(details.ZeroPoints(), "zero points") if has_zero_points else 0
        return Quantization.of(scales, zero_points, value.rank - 1, size)


def outside(content: Array, offset: int, size: int) -> Array:
    """Return bytes that the file stores after the flatbuffer."""
    require(
        offset + size <= content.size,
        f"its data end at byte {offset + size:,}, but the file has {content.size:,} bytes. "
        "It may have been cut off: copy or download it again",
    )
    return content[offset : offset + size]
