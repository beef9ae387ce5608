"""Run a model."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, Self

from onert_core import config
from onert_core.config.check import Check
from onert_core.config.source import SettingsSource
from onert_core.dtypes import STRING, Array
from onert_core.formats import ModelSource, read_model
from onert_core.ir.graph import Graph, Model, Value
from onert_core.plugin.backend import Backend
from onert_core.runtime.carry import Carry
from onert_core.runtime.feeds import bind
from onert_core.runtime.placement import Placement
from onert_core.runtime.session import Session
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import ConfigError, Error, InputError, located
from onert_core.util.locks import fork_safe
from onert_core.util.wording import printable, suggestion

_ARGUMENTS = "the arguments"


class Runner:
    """A model, placed on backends and ready to run. Threads may share it, but run one at a time.

    `model` is a path (`.tflite`, `.circle`, `.onnx` or an nnpackage) or bytes. A setting that is
    not given comes from `oc.use`, the environment or the config file.

    `carry` maps output names to input names. Those tensors stay inside from one run to the next,
    and start as zeros. They are left out of `inputs`, `outputs` and the results.
    """

    def __init__(
        self,
        model: ModelSource,
        backends: Sequence[str | Backend] | str | None = None,
        select: Mapping[str, str | Backend] | Sequence[str] | None = None,
        check: str | Backend | Check | bool | None = None,
        threads: int | None = None,
        signature: str | None = None,
        *,
        isolate: Sequence[str] | None = None,
        carry: Mapping[str, str] | None = None,
    ) -> None:
        given = {"backends": backends, "select": select, "check": check, "threads": threads}
        arguments = SettingsSource.of(given | {"isolate": isolate}, _ARGUMENTS)
        opened = read_model(model)
        settings = config.resolve(arguments, opened.settings)
        self._source = opened.source
        with located(self._source):
            self._carry = Carry.of(carry, *entry_point(opened, signature))
            graph, carried = self._carry.graph, self._carry.slots.values()
            _check_node_rules(graph, settings)
            self._session: Session | None = Session(graph, settings, carried=carried)
        self.inputs, self.outputs = self._carry.inputs, self._carry.outputs
        self.signatures = tuple(opened.signatures)
        self._lock = fork_safe(threading.Lock())
        plain = all(value.dtype != STRING and not value.bits for value in self.inputs)
        self._direct = self._session.checked_direct() if plain else None
        self._names = list(dict.fromkeys(value.name for value in self.inputs))

    @property
    def placement(self) -> list[Placement]:
        """Each op's backend and the reason for it. The ops of control-flow bodies come last."""
        return self._open_session().placements

    def run(self, inputs: Sequence[Any] | Mapping[str, Any]) -> list[Array]:
        """Run on a list of arrays, or a dict of them by name. The caller owns the results.

        A dict may also hold carried inputs. They are copied, and replace what the Runner holds.
        """
        # The smallest models run in microseconds. So arrays that need no conversion go straight
        # to the compiled code, and only the others go through `bind`.
        if (direct := self._direct) is not None:
            arrays = inputs if type(inputs) is list else self._listed(inputs)
            try:
                with self._lock:
                    results = direct(*arrays)
            except Exception as error:
                raise self._blame(error)  # noqa: B904  (blame sets the cause)
            if results is not None:
                return results
        with located(self._source), self._lock:
            try:
                session, (others, contents) = self._open_session(), self._carry.split(inputs)
                bound = bind(self.inputs, others)
                session.state.arrays.update(contents.items())
                return session.run(bound)
            except MemoryError:
                raise InputError("there is not enough memory for tensors of this size.") from None

    def carried(self) -> dict[str, Array]:
        """Copies of the carried tensors as the next run will get them, by their input names."""
        with self._lock:
            held = self._open_session().state.arrays
            return {name: held[slot].copy() for name, slot in self._carry.slots.items()}

    def reset(self) -> None:
        """Reset all state: carried tensors, recurrent layers, variables and hash tables."""
        with located(self._source), self._lock:
            self._open_session().reset()

    def close(self) -> None:
        """Free the compiled code and the weights now, without waiting for garbage collection."""
        with self._lock:
            self._session = self._direct = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise Error("a Runner cannot be pickled or copied. Make a new one in each process.")

    def __repr__(self) -> str:
        return f"<Runner of {self._source}: {self.inputs} -> {self.outputs}>"

    def _listed(self, inputs: Any) -> Sequence[Any]:
        """The arrays of a tuple or a dict, in order. Other types give `[None]`, so `bind` runs."""
        if type(inputs) is tuple:
            return inputs
        if type(inputs) is dict and len(inputs) == len(self._names):
            return [inputs.get(name) for name in self._names]
        return [None]

    def _open_session(self) -> Session:
        if self._session is None:
            raise Error("this Runner is closed. Make a new one.")
        return self._session

    def _blame(self, error: Exception) -> Error:
        step = self._open_session().step
        assert step is not None
        failure = step.blame(error)
        failure.locate(self._source)
        return failure


def entry_point(model: Model, signature: str | None) -> tuple[Graph, list[Value], list[Value]]:
    """The graph of a signature, and its inputs and outputs under the signature's names."""
    if signature is None:
        return model.main, list(model.main.inputs), list(model.main.outputs)
    if not isinstance(signature, str) or signature not in model.signatures:
        known = suggestion(str(signature), model.signatures) if model.signatures else "It has none."
        raise ConfigError(printable(f'it has no signature called "{signature}". {known}'))
    entry = model.signatures[signature]
    inputs = dict(entry.inputs)
    inputs |= {value.name: value for value in entry.graph.inputs if value not in inputs.values()}
    graph = replace(entry.graph, inputs=(*inputs.values(),), outputs=(*entry.outputs.values(),))
    return graph, _renamed(inputs), _renamed(entry.outputs)


def _renamed(values: Mapping[str, Value]) -> list[Value]:
    return [replace(value, name=name) for name, value in values.items()]


def _check_node_rules(graph: Graph, settings: config.Settings) -> None:
    """Report selection rules that name a node or a composite which the model does not have."""
    rules = [rule for group in settings.rules for rule in group if rule.depends_on_model]
    nodes = [node for part in graph.with_bodies() for node in part.nodes] if rules else []
    matched = {found._replace(dtype=None) for node in nodes for found in Pattern.matching(node)}
    if any(node.options.builds_body for node in nodes):  # The ops of its body are not known yet.
        matched |= {r.pattern for r in rules if r.pattern.node and r.pattern.node[0]}
    for rule in (rule for rule in rules if rule.pattern._replace(dtype=None) not in matched):
        problem = f'the rule "{rule.pattern}" from {rule.source} names no op of this model'
        if rule.pattern.node:
            problem += f", whose ops are numbered from 0 to {len(graph.nodes) - 1}."
        elif others := {str(found) for found in matched if found.name or "." in (found.op or "")}:
            problem += f". {printable(suggestion(str(rule.pattern), sorted(others)))}"
        else:
            problem += ", which has no composites and no named nodes."
        if rule.source == _ARGUMENTS:
            raise ConfigError(problem)
        # This is only a warning, because a config file may be meant for another model.
        warnings.warn(problem, stacklevel=3)
