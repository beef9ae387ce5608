"""`oc.compare`: find the layer that a quantizer or a converter spoilt."""

import sys
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

from onert_core.formats import ModelSource, read_model
from onert_core.inputs import Preparation
from onert_core.ir.graph import Model
from onert_core.util.errors import ConfigError, InputError
from onert_core.verify.compare.collector import MOST_MEASURED_LAYERS, ErrorCollector
from onert_core.verify.compare.effects import find_float_layers
from onert_core.verify.compare.exclusions import quantizer_name, quantizer_of
from onert_core.verify.compare.findings import CompareReport, FloatLayers
from onert_core.verify.compare.pair import ModelPair
from onert_core.verify.compare.samples import Inputs, SampleReader
from onert_core.verify.compare.stepped import SteppedModel

if TYPE_CHECKING:
    import torch

    from onert_core.verify.compare.torch_module import ModuleReport


@overload
def compare(
    a: ModelSource,
    b: ModelSource,
    inputs: Inputs = None,
    *,
    limit: float | None = None,
    target: float | None = None,
    seed: int = 0,
    signature: str | None = None,
) -> CompareReport: ...
@overload
def compare(
    a: "torch.nn.Module",
    b: ModelSource,
    inputs: Any,
    *,
    limit: float | None = None,
    signature: str | None = None,
) -> "ModuleReport": ...
def compare(
    a: Any,
    b: ModelSource,
    inputs: Any = None,
    *,
    limit: float | None = None,
    target: float | None = None,
    seed: int = 0,
    signature: str | None = None,
) -> "CompareReport | ModuleReport":
    """Compare model `b` with `a`, layer by layer. `a` is a model, or a `torch.nn.Module`.

    `inputs` holds samples as `Runner.run` takes them, or files and folders, or is a count of random
    samples. The report has passed if the relative error is within `limit`. With `target`, it lists
    layers that, left in float, bring the error within that.

    >>> import onert_core as oc
    >>> from onert_core.demo import MODEL
    >>> oc.compare(MODEL, MODEL).error
    0.0
    """
    for name, bound in (("limit", limit), ("target", target)):
        if bound is not None and not 0 <= bound < float("inf"):
            raise ConfigError(f"{name} is a relative error, such as 0.05. It cannot be {bound}.")
    torch = sys.modules.get("torch")
    if torch and isinstance(a, torch.nn.Module):
        from onert_core.verify.compare.torch_module import compare_module

        if target is not None:
            raise ConfigError("target needs two model files. Give the float model's file as `a`.")
        return compare_module(a, SteppedModel(read_model(b), signature), inputs, limit)
    report = compare_models(read_model(a), read_model(b), inputs, target, seed, signature)
    report.limit = limit
    return report


def compare_models(
    a: Model,
    b: Model,
    inputs: Inputs,
    target: float | None,
    seed: int,
    signature: str | None,
    preparation: Preparation | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> CompareReport:
    first = SteppedModel(a, signature_for(a, b, signature))
    second = SteppedModel(b, signature_for(b, a, signature))
    reader = SampleReader(first, second, preparation or Preparation())
    samples = reader.read(inputs, seed)
    if (opening := next(samples, None)) is None:
        raise InputError("a comparison needs at least one input.")
    pair = ModelPair(first, second, opening[1])
    collector = ErrorCollector(pair)
    for name, sample in chain([opening], samples):
        collector.add(name, sample)
        progress(collector.count)
    layers, unmatched, outputs = collector.layers(), collector.unmatched(), collector.outputs()
    report = CompareReport(a.source, b.source, collector.count, layers, unmatched, outputs)
    report.notes += reader.notes
    if any(layer.effect is None for layer in layers):
        report.notes.append(
            f"Effects were measured for the {MOST_MEASURED_LAYERS} layers that err most."
        )
    if target is not None:
        nodes, error = find_float_layers(pair, collector.worst_samples, target)
        names = dict.fromkeys(quantizer_name(n) for node in nodes for n in pair.counterparts(node))
        indices = [node.index for node in nodes]
        report.float_layers = FloatLayers(target, error, indices, quantizer_of(a), list(names))
    return report


def signature_for(model: Model, other: Model, signature: str | None) -> str | None:
    """A model without signatures can be compared with one signature of the other."""
    return None if other.signatures and not model.signatures else signature
