"""Find the first module of a PyTorch model whose output its converted model does not give."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.runtime.feeds import bind
from onert_core.util import versions
from onert_core.util.errors import InputError, located
from onert_core.verify.compare.ends import fit_input
from onert_core.verify.compare.layouts import best_layout
from onert_core.verify.compare.measures import finite, is_numeric, relative_error
from onert_core.verify.compare.stepped import SteppedModel, from_real, to_real
from onert_core.verify.compare.torch_calls import ModuleCall, arrays_of, record_calls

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
    """The modules whose outputs the converted model gives, in the order in which they finish."""

    @property
    def module(self) -> str | None:
        return self.first.name if self.first else None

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


def compare_module(
    module: torch.nn.Module, model: SteppedModel, inputs: Any, limit: float | None
) -> ModuleReport:
    """The report of the first sample on which a module differs, or else of the last sample."""
    report = None
    for sample in _samples(inputs):
        report = ModuleReport(model.source, _FLOAT_LIMIT if limit is None else limit)
        converted = _ConvertedRun(model, sample)
        _judge_calls(record_calls(module, sample), converted, report)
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

    def holds_a_multiple_of(self, array: Array, limit: float) -> bool:
        unit = array / (_norm(array) or 1)
        return any(
            result.size == array.size and _error(result / (norm or 1), unit) <= limit
            for (_, result), norm in zip(self.results, self._norms, strict=True)
        )

    def named_after(self, call: ModuleCall, size: int) -> list[tuple[Node, Array]]:
        """The results of this size whose names put them in the module or in its children."""
        return [
            (node, result)
            for node, result in self.results
            if result.size == size and any(f"{call.scope}/" in s for s in self._scopes[node])
        ]


def _model_inputs(model: SteppedModel, sample: Any) -> list[Array]:
    given = arrays_of(sample)
    if isinstance(sample, Mapping) and set(sample) == {value.name for value in model.inputs}:
        given = [given[list(sample).index(value.name)] for value in model.inputs]
    if len(given) == len(model.inputs):
        for position, (value, array) in enumerate(zip(model.inputs, given, strict=True)):
            if fitted := fit_input(array.shape, value):
                given[position] = from_real(value, fitted[0].to_b(array, fitted[1]))
    return bind(model.inputs, given)


def _scopes(node: Node) -> list[str]:
    """The module paths in a node's name, without the packages of the modules' classes."""
    paths = filter(None, node.outputs[0].name.split(";"))
    return ["".join(f"/{part.rpartition('.')[2]}" for part in p.split("/")) + "/" for p in paths]


def _judge_calls(calls: Sequence[ModuleCall], run: _ConvertedRun, report: ModuleReport) -> None:
    limit = report.limit
    report.error = max(_output_error(output, calls[-1].outputs, report) for output in run.outputs)
    equal = {c: run.equal_to(c.outputs[0], limit) for c in calls if c.outputs and c.outputs[0].size}
    right = {call for call, found in equal.items() if found}
    for call, found in equal.items():
        output = call.outputs[0]
        if found:
            error, node = min(found, key=lambda pair: pair[0])
            report.modules.append(ModuleFinding(call.name, call.type, error, node.index))
        elif report.first is None and right.isdisjoint(call.callers()):
            named = run.named_after(call, output.size)
            if named and not _was_fused(output, named[-1][1], calls, run, limit):
                error, index = min((_error(result, output), node.index) for node, result in named)
                _blame(call, ModuleFinding(call.name, call.type, error, index), run, report)


def _was_fused(
    output: Array, named: Array, calls: Sequence[ModuleCall], run: _ConvertedRun, limit: float
) -> bool:
    """Whether the converter has merged a module with what follows it, so its output is gone.

    `named` is the last tensor that carries the module's name.
    """
    given = [array for call in calls for array in call.inputs if array.size == output.size]
    made = [array for call in calls for array in call.outputs if array.size == output.size]
    if any(_error(named, array) <= limit for array in (*given, *made)):
        return True
    # A factor that the caller applies, such as attention's, may be folded into the weights.
    goes_to_a_module = any(np.array_equal(output, array) for array in given)
    return not goes_to_a_module and run.holds_a_multiple_of(output, limit)


def _blame(
    call: ModuleCall, found: ModuleFinding, run: _ConvertedRun, report: ModuleReport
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
