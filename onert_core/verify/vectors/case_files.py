"""The files in the folder of one case."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from onert_core.c_abi.structs import param_fields
from onert_core.dtypes import Array
from onert_core.formats import native_format, read_model, write_model
from onert_core.ir.graph import Graph, Node, Value
from onert_core.params import applicable_params, params_of
from onert_core.spec.nodes import specialise
from onert_core.spec.op import option_types
from onert_core.util.errors import Decline
from onert_core.util.files import read_npz, write_npz
from onert_core.verify.calls import RecordedCall
from onert_core.verify.vectors.c_header import case_header
from onert_core.verify.vectors.encodings import to_bin, to_hex
from onert_core.verify.vectors.vector import Vector, numbered

FileFormat: TypeAlias = Literal["bin", "c", "hex"]

_TENSORS = "tensors.npz"


def check_writable(node: Node) -> None:
    """Raise `Decline` unless each tensor of the node is an array of numbers."""
    for value in filter(None, (*node.inputs, *node.outputs)):
        if value.kind in ("string", "resource"):
            raise Decline(f"a vector cannot hold {value.kind} tensors")


def write_case(folder: Path, vector: Vector, reference: Sequence[Array], kind: FileFormat) -> None:
    """Create `folder` with the device's files, and with those that `read_case` needs."""
    graph = Graph.cut([_standalone(vector.node)])
    files = {f"model.{native_format(graph)}": write_model(graph)}
    files["case.json"] = f"{json.dumps(_description(vector), indent=1)}\n".encode()
    if kind == "c":
        files["case.h"] = case_header(vector, folder.name, "../onert_core.h").encode()
    else:
        encode = to_hex if kind == "hex" else to_bin
        arrays = vector.arrays | _parameter_arrays(vector)
        files |= {f"{name}.{kind}": encode(array) for name, array in arrays.items()}
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    roles = {"input": vector.inputs, "expected": vector.expected, "reference": reference}
    write_npz(folder / _TENSORS, numbered(roles))


def is_needed_to_judge(name: str) -> bool:
    return name == _TENSORS or name.startswith("model.")


def read_case(model: Path) -> tuple[RecordedCall, list[Array]]:
    """The call, with the reference's results, and the results that the device was told to give."""
    (node,) = read_model(model).main.nodes
    arrays = read_npz(model.with_name(_TENSORS))
    inputs = [arrays.get(f"input{position}") for position in range(len(node.inputs))]
    node = specialise(node, _standalone(node).inputs)
    reference, expected = (
        [arrays[f"{role}{position}"] for position in range(len(node.outputs))]
        for role in ("reference", "expected")
    )
    return RecordedCall(node, inputs, reference), expected


def _standalone(node: Node) -> Node:
    """The node with its state as plain inputs. A model file cannot give state initial values."""
    states = {node.inputs[position] for position in node.options.state_operands} - {None}
    bare = {value: replace(value, data=None) for value in states}
    return replace(node, inputs=tuple(bare.get(value, value) for value in node.inputs))


def _parameter_arrays(vector: Vector) -> dict[str, Array]:
    """The shapes and `oc_params` as 32-bit words, for a testbench that reads no JSON."""
    params = params_of(vector.node)
    words = [
        np.array(field.value, np.float32 if field.c_type == "float" else np.int64)
        for field in param_fields(params)
    ]
    tensors = (*vector.inputs, *vector.expected)
    shapes = [n for a in tensors for n in ((-1,) if a is None else (a.ndim, *a.shape))]
    lists = {"shapes": shapes}
    lists["params"] = [int(w.view(np.int32) if w.dtype == np.float32 else w) for w in words]
    if params.channels:
        lists |= {"multipliers": list(params.multipliers), "shifts": list(params.shifts)}
    return {name: np.array(numbers, np.int64).astype(np.int32) for name, numbers in lists.items()}


def _description(vector: Vector) -> Any:
    node = vector.node
    options = {name: getattr(node.options, name) for name in option_types(type(node.options))}
    return {
        "op": node.op,
        "dtype": node.dtype,
        "options": _plain(options),
        "params": _plain(applicable_params(node)),
        "inputs": list(map(_tensor, node.inputs, vector.inputs)),
        "outputs": list(map(_tensor, node.outputs, vector.expected)),
    }


def _tensor(value: Value | None, array: Array) -> dict[str, Any] | None:
    if value is None:
        return None
    about: dict[str, Any] = {"name": value.name, "dtype": value.kind, "shape": array.shape}
    about["constant"] = value.data is not None
    if quantization := value.quantization:
        about |= {"scale": quantization.scale, "zero_point": quantization.zero_point}
        about |= {"axis": quantization.axis, "block_size": quantization.block_size}
    return _plain(about)


def _plain(item: Any) -> Any:
    """JSON has no infinity and no bytes, so those become text."""
    if isinstance(item, np.ndarray | np.generic):
        return _plain(item.tolist())
    if isinstance(item, dict):
        return {key: _plain(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return list(map(_plain, item))
    if isinstance(item, float) and not math.isfinite(item):
        return str(item)
    return item.hex() if isinstance(item, bytes) else item
