"""ONNX's element types and stored tensors, with the data that lie in other files."""

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from onert_core.dtypes import Array, storage
from onert_core.ir.graph import UNKNOWN, Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require
from onert_core.util.errors import ModelError, Unsupported, located
from onert_core.util.file_content import file_content
from onert_core.util.wording import printable

_RENAMED = {"float": "float32", "double": "float64"}
KINDS = (
    *("float16", "bfloat16", "float32", "float64", "bool"),
    *("int4", "int8", "int16", "int32", "int64", "uint4", "uint8", "uint16", "uint32", "uint64"),
)
"""The element types that we support."""


def type_name(code: int) -> str:
    """Our name for the element type with this number, whether or not we support it."""
    require(code and code in TensorProto.DataType.values(), f"{code} is not an element type")
    return named_type(TensorProto.DataType.Name(code).lower())


def named_type(onnx_name: str) -> str:
    """Our name for what ONNX's documents call `float`, `int8` and so on."""
    return _RENAMED.get(onnx_name, onnx_name)


def kind_of_code(code: int) -> str:
    if (name := type_name(code)) not in KINDS:
        raise Unsupported(f"{name} tensors are not supported.")
    return name


def code_of_kind(kind: str) -> int:
    onnx_name = next((theirs for theirs, ours in _RENAMED.items() if ours == kind), kind)
    return int(TensorProto.DataType.Value(onnx_name.upper()))


def unshaped(kind: str, name: str = "") -> Value:
    """A value whose shape, and even whose rank, is found only while planning."""
    dtype, bits = storage(kind)
    return Value((UNKNOWN,), dtype, name=name, bits=bits, shape_signature=(UNKNOWN,))


def declared_value(kind: str, declared: onnx.ValueInfoProto) -> Value:
    """A value with the shape that the file declares. An open axis is 1 long until it is fed."""
    tensor = declared.type.tensor_type
    if not tensor.HasField("shape"):
        return unshaped(kind, declared.name)
    pattern = tuple(
        axis.dim_value if axis.HasField("dim_value") and axis.dim_value >= 0 else UNKNOWN
        for axis in tensor.shape.dim
    )
    dtype, bits = storage(kind)
    shape = tuple(1 if extent == UNKNOWN else extent for extent in pattern)
    signature = pattern if UNKNOWN in pattern else None
    return Value(shape, dtype, name=declared.name, bits=bits, shape_signature=signature)


class TensorReader:
    """`path` is the model's file. It is None for a model that was given as bytes."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._files: dict[Path, Array] = {}

    def read(self, tensor: TensorProto) -> Value:
        with located(f'the tensor "{printable(tensor.name)}"'):
            kind, shape = kind_of_code(tensor.data_type), tuple(tensor.dims)
            _check_shape(kind, shape)
            try:
                if tensor.data_location == TensorProto.EXTERNAL:
                    data = self._external(tensor, kind)
                else:
                    data = numpy_helper.to_array(tensor)
                if kind == "bool":  # Any byte but 0 is true, while kernels expect 0 or 1.
                    data = data.view(np.uint8) != 0
                return Value.of(kind, shape, data=np.require(data, None, "A"), name=tensor.name)
            except (ValueError, TypeError, OverflowError):
                raise ModelError(f"its data do not fit its type, {kind}{list(shape)}.") from None

    def read_sparse(self, sparse: onnx.SparseTensorProto) -> Value:
        values, indices, shape = self.read(sparse.values), self.read(sparse.indices), sparse.dims
        assert values.data is not None and indices.data is not None
        with located(f'the sparse tensor "{printable(values.name)}"'):
            _check_shape(values.kind, tuple(shape))
            dense = np.zeros(tuple(shape), values.dtype)
            try:
                if indices.rank == 1:
                    dense.reshape(-1)[indices.data] = values.data
                else:
                    dense[tuple(indices.data.T)] = values.data
            except (IndexError, ValueError, TypeError):
                raise ModelError(f"its indices do not fit its shape, {list(shape)}.") from None
        return Value.of(values.kind, shape, data=dense, name=values.name)

    def _external(self, tensor: TensorProto, kind: str) -> Array:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = str(entries.get("location", ""))
        dtype, bits = storage(kind)
        start = int(entries.get("offset") or 0)
        size = math.ceil(math.prod(tensor.dims) * (bits or 8 * dtype.itemsize) / 8)
        if int(entries.get("length") or size) not in (size, 0):
            raise ValueError
        with located(f'its data file "{printable(location)}"'):
            content = self._content(location)
            require(
                0 <= start <= content.size - size,
                f"it has {content.size:,} bytes, but the data end at byte {start + size:,}. "
                "Copy or download it again",
            )
        raw = content[start : start + size]
        if not bits:
            return raw.view(dtype)
        packed = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=raw.tobytes())
        return numpy_helper.to_array(packed)

    def _content(self, location: str) -> Array:
        require(self._path, "a model with external data must be opened by its path, not as bytes")
        assert self._path is not None
        require("\0" not in location, "this is not a file name")
        stays_inside = not Path(location).is_absolute() and ".." not in Path(location).parts
        try:
            path = (self._path.parent / location).resolve()
        except (OSError, RuntimeError) as error:  # a loop of symbolic links
            raise ModelError(f"cannot open it: {error}.") from None
        # If the model's file is a link, as in a download cache, its data may lie beside its target.
        folders = self._path.parent.resolve(), self._path.resolve().parent
        require(
            any(map(path.is_relative_to, folders)) and stays_inside,
            "it lies outside the model's folder, or is a link that leads out of it. "
            "Put a copy of it beside the model",
        )
        if path not in self._files:
            self._files[path] = file_content(path)
        return self._files[path]


def _check_shape(kind: str, shape: tuple[int, ...]) -> None:
    require(min(shape, default=0) >= 0, f"the shape {list(shape)} has a negative extent")
    within_limits(Value.of(kind, shape))
