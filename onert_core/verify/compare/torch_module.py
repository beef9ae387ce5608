"""Find the first module of a PyTorch model whose output its converted model does not give."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.runtime.feeds import bind
from onert_core.util import versions
from onert_core.util.errors import InputError, located, reason_of
from onert_core.verify.compare.ends import fit_input
from onert_core.verify.compare.layouts import best_layout
from onert_core.verify.compare.measures import finite, is_numeric, relative_error
from onert_core.verify.compare.stepped import SteppedModel, from_real, to_real

_FLOAT_LIMIT = 1e-4
"""Float32 rounding adds up to about 1e-6 in a deep network."""


@dataclass(frozen=True)
class ModuleFinding:
    name: str
    """As `named_modules()` gives it. The top module's is empty."""
    type: str
    error: float
    index: int
    """The op of the converted model whose result is nearest to the module's output."""


@dataclass
class ModuleReport:
    model: str
    limit: float
    error: float = 0.0
    """The relative error of the worst output."""
    first: ModuleFinding | None = None
    """The first module whose output differs."""
    seen_in: str | None = None
    """The child whose input differs, if the fault is in an op of `first` between its children."""
    modules: list[ModuleFinding] = field(default_factory=list)
    """Each module whose output the converted model holds, in the order in which they finish."""

    @property
    def module(self) -> str | None:
        return self.first and self.first.name

    @property
    def passed(self) -> bool:
        return self.first is None and self.error <= self.limit

    @property
    def summary(self) -> str:
        outputs = f"the outputs differ by {self.error:.3g}"
        if not self.first:
            return f"no module differs by over {self.limit:g}, and {outputs}"
        where = f", in an op before its child {self.seen_in}" if self.seen_in else ""
        return (
            f"{self.first.name or 'the top module'} ({self.first.type}) is the first module that "
            f"differs{where}: by {self.first.error:.3g} at op {self.first.index}; {outputs}"
        )

    def __str__(self) -> str:
        return self.summary

    def to_json(self) -> dict[str, Any]:
        headline = {"module": self.module, "passed": self.passed}
        return {"format": versions.REPORT, **headline, **asdict(self)}


@dataclass(eq=False)
class _ModuleCall:
    name: str
    type: str
    parent: "_ModuleCall | None"
    inputs: list[Array]
    outputs: list[Array] = field(default_factory=list)

    @property
    def scope(self) -> str:
        """The path that litert-torch puts in tensor names, such as `Block_0/Linear_dense`."""
        own = f"{self.type}_{self.name.rpartition('.')[2]}"
        return f"{self.parent.scope}/{own}" if self.parent else ""


def compare_module(
    module: torch.nn.Module, model: SteppedModel, inputs: Any, limit: float | None
) -> ModuleReport:
    """The report of the first sample on which a module differs, or else of the last sample."""
    report = None
    for sample in _samples(inputs):
        report = ModuleReport(model.source, _FLOAT_LIMIT if limit is None else limit)
        converted = _ConvertedRun(model, sample)
        _judge_calls(_record_calls(module, sample), converted, report)
        if not report.passed:
            break
    if report is None:
        raise InputError("give the module's arguments, as in inputs=(x, mask).")
    return report


def _samples(inputs: Any) -> Sequence[Any]:
    if hasattr(inputs, "shape"):
        return [[inputs]]
    if isinstance(inputs, Mapping):
        return [inputs]
    samples = list(inputs) if isinstance(inputs, list | tuple) else []
    return [samples] if samples and all(hasattr(item, "shape") for item in samples) else samples


def _record_calls(module: torch.nn.Module, sample: Any) -> list[_ModuleCall]:
    """Run in evaluation mode, and restore the modes, the buffers and the random state."""
    names = {child: name for name, child in module.named_modules()}
    running: list[_ModuleCall] = []
    finished: list[_ModuleCall] = []

    def before(child: torch.nn.Module, arguments: Any, keywords: Any) -> None:
        parent, given = running[-1] if running else None, list(_arrays((arguments, keywords)))
        running.append(_ModuleCall(names[child], type(child).__name__, parent, given))

    def after(child: torch.nn.Module, arguments: Any, result: Any) -> None:
        running[-1].outputs = list(_arrays(result))
        finished.append(running.pop())

    with ExitStack() as undo, torch.no_grad(), torch.random.fork_rng(devices=[]):
        for child in names:
            undo.callback(setattr, child, "training", child.training)
            undo.callback(child.register_forward_pre_hook(before, with_kwargs=True).remove)
            undo.callback(child.register_forward_hook(after).remove)
            child.training = False
            for key, buffer in child.named_buffers(recurse=False):
                undo.callback(setattr, child, key, buffer)
                setattr(child, key, buffer.clone())
        try:
            if isinstance(sample, Mapping):
                module(**{key: _as_tensor(item) for key, item in sample.items()})
            else:
                module(*map(_as_tensor, sample))
        except Exception as error:
            raise InputError(
                f"the module cannot run on these inputs: {reason_of(error)}"
            ) from error
    return finished


def _as_tensor(item: Any) -> torch.Tensor:
    """A copy, since a module may write into its arguments."""
    return item.clone() if isinstance(item, torch.Tensor) else torch.from_numpy(np.array(item))


def _arrays(item: Any) -> Iterator[Array]:
    """A copy of each tensor in a nest of tuples, lists and mappings."""
    if isinstance(item, torch.Tensor):
        tensor = item.detach().cpu()
        yield (tensor.float() if tensor.is_floating_point() else tensor).numpy().copy()
    elif isinstance(item, list | tuple | Mapping):
        for part in item.values() if isinstance(item, Mapping) else item:
            yield from _arrays(part)


class _ConvertedRun:
    """Every tensor of one run of the converted model."""

    def __init__(self, model: SteppedModel, sample: Any) -> None:
        with located(model.source):
            tensors = model.record(_model_inputs(model, sample))
        reals = {value: to_real(value, array) for value, array in tensors.items()}
        self.outputs = [reals[value] for value in model.graph.outputs]
        self.results = [
            (node, reals[value])
            for node in model.nodes
            for value in node.outputs
            if is_numeric(reals[value])
        ]
        self._inputs = [reals[value] for value in model.graph.inputs]
        self._norms = [_norm(array) for _, array in self.results]
        self._scopes = {node: _scopes(node) for node in model.nodes if node.outputs}

    def equal_to(self, array: Array, limit: float) -> list[tuple[float, Node]]:
        """The ops that give these values in some layout, with their errors."""
        norm = _norm(array)
        found = (
            (_error(result, array), node)
            for (node, result), other in zip(self.results, self._norms, strict=True)
            if result.size == array.size and abs(other - norm) <= limit * norm
        )
        return [(error, node) for error, node in found if error <= limit]

    def holds(self, array: Array, limit: float) -> bool:
        given = (item for item in self._inputs if item.size == array.size)
        return any(_error(item, array) <= limit for item in given) or bool(
            self.equal_to(array, limit)
        )

    def named_after(self, call: _ModuleCall, size: int) -> list[tuple[Node, Array]]:
        """The results of this size whose names put them in the module or in its children."""
        return [
            (node, result)
            for node, result in self.results
            if result.size == size and any(f"{call.scope}/" in s for s in self._scopes[node])
        ]


def _model_inputs(model: SteppedModel, sample: Any) -> list[Array]:
    given = [np.asarray(array) for array in _arrays([_as_tensor(item) for item in _values(sample)])]
    if isinstance(sample, Mapping) and set(sample) == {value.name for value in model.inputs}:
        given = [given[list(sample).index(value.name)] for value in model.inputs]
    if len(given) == len(model.inputs):
        for position, (value, array) in enumerate(zip(model.inputs, given, strict=True)):
            if fitted := fit_input(array.shape, value):
                given[position] = from_real(value, fitted[0].to_b(array, fitted[1]))
    return bind(model.inputs, given)


def _values(sample: Any) -> Sequence[Any]:
    return list(sample.values() if isinstance(sample, Mapping) else sample)


def _scopes(node: Node) -> list[str]:
    """The module paths in a node's name, without the packages of the modules' classes."""
    paths = filter(None, node.outputs[0].name.split(";"))
    return ["".join(f"/{part.rpartition('.')[2]}" for part in p.split("/")) + "/" for p in paths]


def _judge_calls(calls: Sequence[_ModuleCall], run: _ConvertedRun, report: ModuleReport) -> None:
    limit = report.limit
    seen = [array for call in calls for array in (*call.inputs, *call.outputs)]
    report.error = max(_output_error(output, calls[-1].outputs, report) for output in run.outputs)
    for call in calls:
        for output in (array for array in call.outputs[:1] if array.size):
            if equal := run.equal_to(output, limit):
                error, node = min(equal, key=lambda pair: pair[0])
                report.modules.append(ModuleFinding(call.name, call.type, error, node.index))
                continue
            named = run.named_after(call, output.size)
            # A fused op gives a later module's output in place of this one's.
            later = (array for array in seen if array.size == output.size)
            if not named or any(_error(named[-1][1], array) <= limit for array in later):
                continue
            error, index = min((_error(result, output), node.index) for node, result in named)
            report.modules.append(ModuleFinding(call.name, call.type, error, index))
            if report.first is None:
                _blame(call, report.modules[-1], run, report)


def _blame(
    call: _ModuleCall, found: ModuleFinding, run: _ConvertedRun, report: ModuleReport
) -> None:
    """If the module's input differs already, the fault is in an op of the module that calls it."""
    given = [array for array in call.inputs[:1] if array.dtype.kind == "f"]
    if call.parent and given and not run.holds(given[0], report.limit):
        report.first = ModuleFinding(call.parent.name, call.parent.type, found.error, found.index)
        report.seen_in = call.name
    else:
        report.first = found


def _output_error(output: Array, expected: Sequence[Array], report: ModuleReport) -> float:
    errors = [_error(output, array) for array in expected if array.size == output.size]
    if not errors:
        shapes = ", ".join(str(list(array.shape)) for array in expected) or "no tensor"
        raise InputError(
            f"the outputs do not correspond: {report.model} gives {list(output.shape)}, but the "
            f"module gives {shapes}. Give the module from which the model was converted."
        )
    return min(errors)


def _error(got: Array, expected: Array) -> float:
    """The relative error in the best layout. An estimate serves where it is plainly large."""
    estimate, layout = best_layout(got, expected)
    return estimate if estimate > 0.5 else relative_error(got, layout.to_b(expected, got.shape))


def _norm(array: Array) -> float:
    return float(np.linalg.norm(finite(array)))
