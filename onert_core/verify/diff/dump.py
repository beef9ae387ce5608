"""Tensors captured during a run: write them, and judge them with no backend at hand."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from onert_core.config.select import Selector
from onert_core.dtypes import Array, canonical
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.judge.judgement import Judge
from onert_core.plugin.backend import Hints
from onert_core.runtime.executor import Executor
from onert_core.runtime.feeds import shape_fits
from onert_core.util.errors import Decline, InputError
from onert_core.util.files import write_npz
from onert_core.util.wording import printable, suggestion
from onert_core.verify.calls import RecordedCall, RunNode
from onert_core.verify.diff.collector import Collector


def write_dump(
    path: str | os.PathLike[str], graph: Graph, selector: Selector, arrays: Sequence[Array]
) -> None:
    """Run `graph` op by op, and save its inputs and every result outside control-flow bodies."""
    captured = {value.index: array for value, array in zip(graph.inputs, arrays, strict=True)}
    subgraph = _subgraph(graph)

    def record(node: Node, _: str, inputs: Sequence[Any], outputs: Sequence[Array]) -> Any:
        if node.subgraph == subgraph:
            # Operands are kept too, for those that come out of control flow.
            pairs = [*_fed(node, inputs), *zip(_results(node), outputs, strict=False)]
            captured.update({v.index: a.copy() for v, a in pairs if v.index not in captured})
        return outputs

    outputs = Executor(graph, selector, Hints(), record).run(arrays)
    captured |= {value.index: array for value, array in zip(graph.outputs, outputs, strict=True)}
    keys: dict[int, str] = {}
    for key, value in _values_by_key(graph).items():
        keys.setdefault(value.index, key)
    write_npz(path, {keys[index]: array for index, array in captured.items() if index in keys})


class Dump:
    """Captured tensors, matched to those of a graph by name or by index."""

    def __init__(self, arrays: Mapping[str, Any], graph: Graph) -> None:
        self._graph = graph
        self._arrays: dict[int, Array] = {}
        self.unknown: list[str] = []
        """The keys that name none of the graph's variable tensors."""
        values = _values_by_key(graph)
        for key, array in arrays.items():
            if value := values.get(str(key)):
                self._arrays[value.index] = _fitted(str(key), value, canonical(array))
            else:
                self.unknown.append(str(key))
        if not self._arrays:
            hint = suggestion(self.unknown[0], values) if self.unknown else "It is empty."
            raise InputError(printable(f"no key is the name or the index of a tensor. {hint}"))

    def assume_inputs(self, arrays: Sequence[Array]) -> None:
        """Take the inputs that were not captured to have been these."""
        for value, array in zip(self._graph.inputs, arrays, strict=True):
            self._arrays.setdefault(value.index, array)

    def inputs(self) -> list[Array]:
        for value in self._graph.inputs:
            if value.index not in self._arrays:
                raise InputError(
                    f'the input "{printable(value.name)}" (tensor {value.index}) is missing. '
                    "Add it, or give the inputs separately."
                )
        return [self._arrays[value.index] for value in self._graph.inputs]

    def get(self, value: Value) -> Array | None:
        return self._arrays.get(value.index)


class DumpRun:
    """Judges each op whose operands and results were captured, on those very operands."""

    def __init__(self, dump: Dump, graph: Graph, reference: RunNode) -> None:
        self.collector = Collector()
        self._dump, self._subgraph, self._reference = dump, _subgraph(graph), reference
        self._shapes_are_fixed = True
        """Until an op such as UNIQUE, the device's shapes must be the reference's."""

    def add(self, call: RecordedCall) -> None:
        node = call.node
        self._shapes_are_fixed &= not any(UNKNOWN in value.shape for value in node.outputs)
        try:
            if node.subgraph != self._subgraph:
                raise Decline("a dump holds no tensors of control-flow bodies")
            results = [self._captured(value, "result") for value in _results(node)]
            self.collector.add_drift(call, [*results, *call.outputs[len(results) :]])
            inputs = list(call.inputs)
            for position, value in enumerate(node.inputs):
                if value and value.data is None and position not in node.options.state_operands:
                    inputs[position] = self._captured(value, "operand")
            right = self._right_results(node, inputs)
        except Decline as reason:
            self.collector.add_error(call, reason)
            return
        results += right[len(results) :]
        self.collector.add_results(
            RecordedCall(node, inputs, right), Judge(node, inputs, right), results
        )

    def _captured(self, value: Value, role: str) -> Array:
        array = self._dump.get(value)
        if array is None:
            raise Decline(f"its {role} is not in the dump")
        if array.shape == value.shape or UNKNOWN in value.shape:
            return array
        if self._shapes_are_fixed:
            raise InputError(
                f'the dump has the shape {list(array.shape)} for "{printable(value.name)}" (tensor '
                f"{value.index}), which is {value!r}. Is it of this model, and in its layout?"
            )
        raise Decline(f"its {role} has another shape than in the reference's run")

    def _right_results(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        try:
            return self._reference(node, inputs)
        except InputError as error:  # an earlier op on the device spoiled an index
            raise Decline(f"its operands in the dump are invalid: {error}") from None


def _subgraph(graph: Graph) -> int:
    return graph.nodes[0].subgraph if graph.nodes else 0


def _results(node: Node) -> Sequence[Value]:
    """The results that are tensors of their own in a file; updated state is not."""
    states = sum(node.inputs[position] is not None for position in node.options.state_operands)
    return node.outputs[: len(node.outputs) - states]


def _fed(node: Node, inputs: Sequence[Any]) -> list[tuple[Value, Array]]:
    return [(v, a) for v, a in zip(node.inputs, inputs, strict=True) if v and v.data is None]


def _values_by_key(graph: Graph) -> dict[str, Value]:
    """Each computed tensor under its name if no other has it, then under `12` and `#12`."""
    results = (value for node in graph.nodes for value in _results(node))
    values = [value for value in (*graph.inputs, *results) if value.kind != "resource"]
    uses = Counter(value.name for value in values)
    found = {value.name: value for value in values if value.name and uses[value.name] == 1}
    for value in values:
        found.setdefault(str(value.index), value)
        found.setdefault(f"#{value.index}", value)
    return found


def _fitted(key: str, value: Value, array: Array) -> Array:
    if array.ndim == 1 and array.size == value.size and not shape_fits(value, array.shape):
        array = array.reshape(value.shape)  # a buffer that was saved flat
    if array.dtype != value.dtype:
        raise InputError(
            f'"{printable(key)}" holds {array.dtype}, but the tensor is {value!r}. '
            "Capture it as the model stores it, without converting or dequantizing it."
        )
    return array
