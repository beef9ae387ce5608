"""Read the tensors of one subgraph."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from onert_core.dtypes import KINDS, STRING, Array, DType, Shape, kind_of, read_only, storage
from onert_core.formats.tflite import buffers, fields, schema, sparsity
from onert_core.formats.tflite.table import Table
from onert_core.ir.graph import Value
from onert_core.ir.packed import PackedIntegers, PackedValue
from onert_core.ir.quantization import Quantization
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require
from onert_core.util.errors import Error, ModelError, Unsupported
from onert_core.util.names import name_tail

_LAST_TENSOR_SLOT = 10

Contents: TypeAlias = Array | PackedIntegers | None


def describe(index: int, name: str) -> str:
    return f'tensor {index} ("{name_tail(name)}")' if name else f"tensor {index}"


class Constants:
    """The buffers of a file. Signatures share buffers, so each one is decoded only once."""

    def __init__(self, content: Array, stored: Sequence[Table]) -> None:
        self._content, self._stored = content, stored
        self._decoded: dict[object, Contents] = {}
        self.block_scales: dict[object, tuple[Array, Quantization]] = {}
        """Blockwise quantizations without zero points, each with its decoded scales."""

    def raw(self, index: int) -> Array:
        if index == 0:  # Buffer 0 means "no data".
            return self._content[:0]
        if index >= (count := len(self._stored)):
            raise ModelError(f"it names buffer {index}, but the file has {count} buffers.")
        buffer = self._stored[index]
        if (offset := buffer.number(fields.Buffer.OFFSET, "Q")) > 1:
            return outside(self._content, offset, buffer.number(fields.Buffer.SIZE, "Q"))
        return self._content[buffer.span(fields.Buffer.DATA)]

    def decoded(self, index: int, dtype: DType, bits: int | None, shape: Shape) -> Contents:
        if not index or not (raw := self.raw(index)).size:
            return None
        key = index, dtype, bits, shape
        if key not in self._decoded and bits:
            self._decoded[key] = buffers.packed(raw, dtype, bits, shape)
        elif key not in self._decoded:
            self._decoded[key] = read_only(buffers.decode(raw, dtype, bits, shape))
        return self._decoded[key]


class TensorReader:
    def __init__(
        self, constants: Constants, tensors: Sequence[Table], dialect: schema.Dialect
    ) -> None:
        self._constants = constants
        self._tensors = tensors
        self._dialect = dialect
        self.variables: set[int] = set()

    def read(self, index: int, ignore_shape: bool = False) -> Value:
        """Read one tensor. With `ignore_shape` it gets no shape and no data, only a type."""
        tensor = self._tensors[index]
        name = tensor.text(fields.Tensor.NAME)
        try:
            dtype, bits = self._type(tensor)
            shape, signature = ((), None) if ignore_shape else _shapes(tensor)
            value = within_limits(Value(shape, dtype, None, None, name, index, bits, signature))
            data = None if ignore_shape else self._data(tensor, value)
            if tensor.number(fields.Tensor.IS_VARIABLE, "B"):
                self.variables.add(index)
                data = None
            # Converters leave unused scales on float tensors.
            quantization = self._quantization(tensor, value) if dtype.kind in "iu" else None
            if quantization:
                quantization.validate(None if ignore_shape else shape, kind_of(dtype))
        except Error as error:
            error.locate(describe(index, name))
            raise
        if data is None and quantization is None:
            return value
        if isinstance(data, PackedIntegers):
            return PackedValue.like(replace(value, quantization=quantization), data)
        return Value(shape, dtype, quantization, data, name, index, bits, signature)

    def placeholder(self, index: int) -> Value:
        """Stand in for a tensor that cannot be read, so that the others keep their indices."""
        return Value((), STRING, name=self._tensors[index].text(fields.Tensor.NAME), index=index)

    def _type(self, tensor: Table) -> tuple[DType, int | None]:
        stored = _storage(self._dialect, tensor.number(fields.Tensor.TYPE, "b"))
        if tensor.number(_LAST_TENSOR_SLOT, self._dialect.last_tensor_field_type):
            field = self._dialect.last_tensor_field
            raise Unsupported(f"it sets {field}, which onert-core cannot read.")
        return stored

    def _data(self, tensor: Table, value: Value) -> Contents:
        index, layout = (
            tensor.number(fields.Tensor.BUFFER, "I"),
            (value.dtype, value.bits, value.shape),
        )
        if (parameters := sparsity.parameters(tensor)) is not None:
            return read_only(sparsity.densify(parameters, self._constants.raw(index), *layout))
        return self._constants.decoded(index, *layout)

    def _quantization(self, tensor: Table, value: Value) -> Quantization | None:
        stored, field = tensor.table(fields.Tensor.QUANTIZATION), fields.QuantizationParameters
        if stored is None:
            return None
        if code := stored.number(field.DETAILS_TYPE, "B"):
            details = {v: k for k, v in self._dialect.quantization_details.items()}.get(code, code)
            if details != "blockwise":
                raise Unsupported(f"it has {details} quantization, which onert-core cannot read.")
            return self._blockwise(stored.table(field.DETAILS), value)
        scales = stored.array(field.SCALE, "f")
        if not scales.size:
            return None
        zero_points = stored.array(field.ZERO_POINT, "q")
        # In some old files a bias has the quantized axis of its weights, which it does not have.
        axis = 0 if value.rank == 1 else stored.number(field.QUANTIZED_DIMENSION, "i")
        return Quantization.of(scales, zero_points if zero_points.size else 0, axis)

    def _blockwise(self, details: Table | None, value: Value) -> Quantization:
        if details is None:
            raise ModelError("its block scales are missing.")
        if schema.first_unknown_slot("BlockwiseQuantization", details) is not None:
            raise Unsupported("it sets block_shape, which onert-core cannot read.")
        field = fields.BlockwiseQuantization
        size = details.number(field.BLOCK_SIZE, "i")
        require(
            value.rank and size > 0 and value.shape[-1] % size == 0,
            f"blocks of {size} do not divide the last axis of {list(value.shape)}",
        )
        blocks = (*value.shape[:-1], value.shape[-1] // size)

        def per_block(index: int, what: str) -> Array:
            require(0 <= index < len(self._tensors), f"its {what} are missing")
            tensor = self._tensors[index]
            dtype, bits = self._type(tensor)
            data = self._data(tensor, within_limits(Value(_shapes(tensor)[0], dtype, bits=bits)))
            data = data.unpacked if isinstance(data, PackedIntegers) else data
            if data is None or data.size != math.prod(blocks) or data.dtype.kind in "Oc":
                raise ModelError(f"its {what} must be a constant of {list(blocks)} numbers.")
            return data

        scales = per_block(details.number(field.SCALES, "i"), "block scales")
        if (index := details.number(field.ZERO_POINTS, "i")) >= 0:
            zero_points = per_block(index, "zero points").reshape(blocks)
            return Quantization.of(scales.reshape(blocks), zero_points, value.rank - 1, size)
        known, key = self._constants.block_scales, (id(scales), blocks, size)
        if key not in known:
            known[key] = scales, Quantization.of(scales.reshape(blocks), 0, value.rank - 1, size)
        return known[key][1]


@cache
def _storage(dialect: schema.Dialect, code: int) -> tuple[DType, int | None]:
    kind = dialect.type_name(code)
    if kind.lower() not in KINDS:
        raise Unsupported(f"its type is {kind}, which onert-core cannot read.")
    return storage(kind.lower())


def _shapes(tensor: Table) -> tuple[Shape, Shape | None]:
    """A tensor's shape, and its shape signature if it is resizable."""
    shape = tensor.integers(fields.Tensor.SHAPE)
    signature = tensor.integers(fields.Tensor.SHAPE_SIGNATURE) or shape
    if -1 in shape:
        shape = tuple(1 if extent == -1 else extent for extent in shape)
    return shape, signature if -1 in signature and len(signature) == len(shape) else None


def outside(content: Array, offset: int, size: int) -> Array:
    """Return bytes that the file stores after the flatbuffer."""
    require(
        offset + size <= content.size,
        f"its data end at byte {offset + size:,}, but the file has {content.size:,} bytes. "
        "It may have been cut off: copy or download it again",
    )
    return content[offset : offset + size]
