"""Turn pairs of a graph's outputs and inputs into state, for a Runner's `carry`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Value
from onert_core.runtime.feeds import fit, shape_fits
from onert_core.util.errors import ConfigError, located
from onert_core.util.wording import printable, suggestion


class Carry(NamedTuple):
    """A graph whose carried tensors are state, and the inputs and outputs that remain."""

    graph: Graph
    inputs: list[Value]
    outputs: list[Value]
    slots: Mapping[str, Value]
    """The graph's value for each carried input, by the input's name."""

    @classmethod
    def of(
        cls, names: Any, graph: Graph, inputs: Sequence[Value], outputs: Sequence[Value]
    ) -> "Carry":
        """`inputs` and `outputs` are the graph's, under the names that the user sees."""
        if names is None:
            return cls(graph, list(inputs), list(outputs), {})
        if not isinstance(names, Mapping):
            raise ConfigError('carry must be a dict, as in {"output name": "input name"}.')
        sources: dict[int, int] = {}
        for output_name, input_name in names.items():
            source = _position(outputs, output_name, "output")
            target = _position(inputs, input_name, "input")
            if sources.setdefault(target, source) != source:
                raise ConfigError(printable(f'carry sends two outputs to "{input_name}".'))
            _require_fit(outputs[source], inputs[target])
        fed = [n for n in range(len(inputs)) if n not in sources]
        given = sorted(set(range(len(outputs))) - set(sources.values()))
        pairs = [(graph.inputs[target], graph.outputs[n]) for target, n in sources.items()]
        inner = replace(
            graph,
            inputs=tuple(graph.inputs[n] for n in fed),
            outputs=tuple(graph.outputs[n] for n in given),
            state=(*graph.state, *pairs),
        )
        slots = {inputs[n].name: graph.inputs[n] for n in sources}
        return cls(inner, [inputs[n] for n in fed], [outputs[n] for n in given], slots)

    def split(self, given: Any) -> tuple[Any, dict[Value, Array]]:
        """Take the carried inputs out of a dict of inputs. Return the rest, and copies of those."""
        if not self.slots or not isinstance(given, Mapping):
            return given, {}
        contents = {}
        for name in self.slots.keys() & given.keys():
            with located(f'input "{printable(name)}"'):
                contents[self.slots[name]] = fit(self.slots[name], given[name]).copy()
        return {name: item for name, item in given.items() if name not in self.slots}, contents


def _position(values: Sequence[Value], name: object, side: str) -> int:
    names = [value.name for value in values]
    if name not in names:
        advice = suggestion(str(name), names)
        raise ConfigError(printable(f'carry names no {side} of the model: "{name}". {advice}'))
    if len({value.index for value in values if value.name == name}) > 1:
        raise ConfigError(printable(f'carry is ambiguous: several {side}s are called "{name}".'))
    return names.index(str(name))


def _require_fit(source: Value, target: Value) -> None:
    pair = printable(f'carry cannot send "{source.name}" to "{target.name}"')
    if source.kind != target.kind or not _may_fit(source, target):
        raise ConfigError(f"{pair}: the output is {source!r}, but the input is {target!r}.")
    if source.encoding != target.encoding:
        raise ConfigError(f"{pair}: their scales or zero points differ.")


def _may_fit(source: Value, target: Value) -> bool:
    """An output with a resizable axis shows its true shape only in a run."""
    return source.shape_signature is not None or shape_fits(target, source.shape)
