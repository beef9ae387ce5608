"""Write and read dumps: the tensors that were captured during a run of a model."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from onert_core.config import Settings
from onert_core.dtypes import STRING, Array, canonical
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.judge.compare import identical
from onert_core.plugin.backend import Hints
from onert_core.runtime.executor import Executor
from onert_core.util.errors import InputError, located
from onert_core.util.files import read_array, read_npz, reading, write_npz
from onert_core.util.names import natural_order
from onert_core.util.wording import printable, suggestion

DumpSource: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]
"""Arrays by name or index, an `.npz` file of them, or a folder."""

_TENSOR_SUFFIXES = (".bin", ".npy")
_SUFFIXES = (*_TENSOR_SUFFIXES, ".npz")


def write_dump(
    path: str | os.PathLike[str], graph: Graph, settings: Settings, arrays: Sequence[Array]
) -> None:
    """Run `graph` op by op, and save its inputs and every result outside control-flow bodies."""
    captured = {value.index: array for value, array in zip(graph.inputs, arrays, strict=True)}
    subgraph = subgraph_of(graph)

    def record(node: Node, _: str, inputs: Sequence[Any], outputs: Sequence[Array]) -> Any:
        if node.subgraph == subgraph:
            # Operands are kept too, for state and for the results of control flow.
            results = zip(stored_results(node), outputs, strict=False)
            pairs = [*_computed_operands(node, inputs), *results]
            captured.update({v.index: a.copy() for v, a in pairs if v.index not in captured})
        return outputs

    selector, turns = settings.selector(), settings.max_loop_turns
    outputs = Executor(graph, selector, Hints(), record, max_loop_turns=turns).run(arrays)
    captured |= {value.index: array for value, array in zip(graph.outputs, outputs, strict=True)}
    keys: dict[int, str] = {}
    for key, value in _values_by_key(graph).items():
        keys.setdefault(value.index, key)
    write_npz(path, {keys[index]: array for index, array in captured.items() if index in keys})


def read_dumps(sources: DumpSource | Sequence[DumpSource], graph: Graph) -> list["Dump"]:
    """One dump for each run of the model. A folder without tensor files holds several runs."""
    if isinstance(sources, Mapping):
        with located("the dump"):
            return [Dump(sources, graph)]
    if isinstance(sources, str | os.PathLike):
        path = Path(sources)
        entries = _entries(path)
        if entries and not any(entry.suffix in _TENSOR_SUFFIXES for entry in entries):
            return read_dumps(entries, graph)
        arrays = _read_folder(path) if path.is_dir() else read_npz(path)
        with located(f"the dump {path}"):
            return [Dump(arrays, graph)]
    if not sources:
        raise InputError("the list of dumps is empty.")
    return [dump for source in sources for dump in read_dumps(source, graph)]


class Dump:
    """The tensors captured in one run, matched to those of a graph by name or by index."""

    def __init__(self, arrays: Mapping[str, Any], graph: Graph) -> None:
        self._graph = graph
        self._arrays: dict[int, Array] = {}
        self.unknown: list[str] = []
        """The keys that name no tensor that the graph computes."""
        values = _values_by_key(graph)
        # A file name cannot hold every character of a tensor's name.
        spellings = Counter(map(_as_file_name, values))
        spelt = {_as_file_name(k): v for k, v in values.items() if spellings[_as_file_name(k)] == 1}
        for key, content in arrays.items():
            if value := values.get(str(key)) or spelt.get(_as_file_name(str(key))):
                array = _as_array(str(key), value, content)
                if not identical(self._arrays.setdefault(value.index, array), array):
                    raise InputError(
                        f'"{printable(str(key))}" is a second, different copy of tensor '
                        f"{value.index}. Remove one of the two."
                    )
            else:
                self.unknown.append(str(key))
        if not self._arrays:
            hint = suggestion(self.unknown[0], values) if self.unknown else "It is empty."
            raise InputError(printable(f"no key is the name or the index of a tensor. {hint}"))

    def assume_inputs(self, arrays: Sequence[Array]) -> None:
        """Use these arrays for the inputs that were not captured."""
        for value, array in zip(self._graph.inputs, arrays, strict=True):
            self._arrays.setdefault(value.index, array)

    def inputs(self) -> list[Array | None]:
        for value in self._graph.inputs:
            if value.index not in self._arrays:
                raise InputError(
                    f'the input "{printable(value.name)}" (tensor {value.index}) is missing. '
                    "Add it, or give the inputs separately."
                )
        return list(map(self.get, self._graph.inputs))

    def get(self, value: Value) -> Array | None:
        """The captured tensor, if there is one. One that was saved flat gets `value`'s shape."""
        array = self._arrays.get(value.index)
        if array is None or array.ndim != 1 or array.size != value.size or UNKNOWN in value.shape:
            return array
        return array.reshape(value.shape)


def subgraph_of(graph: Graph) -> int:
    return graph.nodes[0].subgraph if graph.nodes else 0


def stored_results(node: Node) -> Sequence[Value]:
    """The results that are tensors of their own in a model file. Updated state is not."""
    return node.outputs[: len(node.outputs) - len(_states(node))]


def _states(node: Node) -> list[Value]:
    return [value for at in node.options.state_operands if (value := node.inputs[at])]


def _computed_operands(node: Node, inputs: Sequence[Any]) -> list[tuple[Value, Array]]:
    pairs = zip(node.inputs, inputs, strict=True)
    return [(v, array) for v, array in pairs if v and (v.data is None or v in _states(node))]


def _values_by_key(graph: Graph) -> dict[str, Value]:
    """Each computed tensor under its name if that is unique, and under `12` and `#12`.

    The keys of a state tensor end in `.before`. A device that saves all its tensors after a run
    saves the new state under the plain name, and that must not be taken for the op's operand.
    """
    results = (value for node in graph.nodes for value in stored_results(node))
    values = {value: "" for value in (*graph.inputs, *results) if value.kind != "resource"}
    for state in (state for node in graph.nodes for state in _states(node)):
        values.setdefault(state, ".before")
    uses = Counter(value.name for value in values)
    found = {v.name + suffix: v for v, suffix in values.items() if v.name and uses[v.name] == 1}
    for value, suffix in values.items():
        found.setdefault(f"{value.index}{suffix}", value)
        found.setdefault(f"#{value.index}{suffix}", value)
    return found


def _as_file_name(key: str) -> str:
    return re.sub(r"\W", "_", key)


def _entries(folder: Path) -> list[Path]:
    """The tensor files, archives and folders in a folder, with `run2` before `run10`."""
    with reading(folder, "a folder"):
        found = [path for path in folder.glob("[!.]*") if path.is_dir() or path.suffix in _SUFFIXES]
    return sorted(found, key=natural_order)


def _read_folder(folder: Path) -> dict[str, Array | bytes]:
    """The contents of each tensor file, by its path without the suffix."""
    contents: dict[str, Array | bytes] = {}
    for path in sorted(folder.rglob("[!.]*")):
        if path.suffix in _TENSOR_SUFFIXES:
            key = path.relative_to(folder).with_suffix("").as_posix()
            if key in contents:
                raise InputError(f"{path} exists both as .bin and as .npy. Remove one of the two.")
            with reading(path, "a tensor"), path.open("rb") as file:
                contents[key] = file.read() if path.suffix == ".bin" else read_array(file)
    return contents


def _as_array(key: str, value: Value, content: Any) -> Array:
    if isinstance(content, bytes) and value.dtype != STRING:
        is_fixed = not value.shape_signature and UNKNOWN not in value.shape
        size = value.size * value.dtype.itemsize
        if len(content) % value.dtype.itemsize or (is_fixed and len(content) != size):
            raise InputError(
                f'"{printable(key)}" holds {len(content):,} bytes, but the tensor is {value!r}, '
                f"which takes {size:,}. Save its raw bytes, with no header and no padding."
            )
        return np.frombuffer(content, value.dtype)
    array = canonical(content)
    if array.dtype != value.dtype:
        raise InputError(
            f'"{printable(key)}" holds {array.dtype}, but the tensor is {value!r}. '
            "Capture it as the model stores it, without converting or dequantizing it."
        )
    return array
