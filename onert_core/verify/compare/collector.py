"""Gather the errors of two models over any number of inputs, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.verify.compare.causes import find_causes, real_range
from onert_core.verify.compare.effects import effect_of
from onert_core.verify.compare.findings import (
    Histogram,
    LayerFinding,
    OutputFinding,
    UnmatchedLayer,
)
from onert_core.verify.compare.measures import ErrorSums, finite, relative_error, typical_error
from onert_core.verify.compare.pair import LayerValues, ModelPair, PairInputs

MOST_MEASURED_LAYERS = 64
"""Measuring a layer's effect takes a run of the rest of the model."""

_MOST_KEPT_SAMPLES = 4
_MOST_CLASS_CHANGES = 5
_BINS = 48


class ErrorCollector:
    def __init__(self, pair: ModelPair) -> None:
        self.count = 0
        self._pair = pair
        self._local = defaultdict[Value, ErrorSums](ErrorSums)
        self._accumulated = defaultdict[Value, ErrorSums](ErrorSums)
        self._typical = defaultdict[Value, float](float)
        self._outputs = [ErrorSums() for _ in pair.outputs]
        self._agreements: list[int | None] = [0] * len(pair.outputs)
        self._changes: list[list[tuple[str, int, int]]] = [[] for _ in pair.outputs]
        self._worst_samples: list[tuple[float, PairInputs]] = []

    @property
    def worst_samples(self) -> list[PairInputs]:
        """The samples with the greatest error in the outputs. A large model keeps only one."""
        kept = 2 * MOST_MEASURED_LAYERS // max(len(self._local), 1)
        return [sample for _, sample in self._worst_samples[: max(kept, 1)]]

    def add(self, name: str, sample: PairInputs) -> None:
        self.count += 1
        for layer in self._pair.layers(sample):
            self._local[layer.value].add(layer.local, layer.expected)
            self._accumulated[layer.value].add(layer.accumulated, layer.original)
            self._typical[layer.value] += typical_error(layer.local, layer.expected)
        outputs = self._pair.output_values(sample)
        for position, (got, expected) in enumerate(outputs):
            self._outputs[position].add(got, expected)
            self._add_top_class(position, name, got, expected)
        error = max((relative_error(*both) for both in outputs), default=0.0)
        ranked = sorted([*self._worst_samples, (error, sample)], key=lambda item: -item[0])
        self._worst_samples = ranked[:_MOST_KEPT_SAMPLES]

    def layers(self) -> list[LayerFinding]:
        """One finding for each matched op, with the effect and the causes of the likely worst."""
        results = dict(self._worst_results())
        findings = {value: self._finding(node, value) for node, value in results.items()}
        suspects = sorted(findings, key=self._likely_harm, reverse=True)[:MOST_MEASURED_LAYERS]
        samples = self.worst_samples
        for sample in samples:
            for layer in self._pair.layers(sample):
                if layer.value in suspects:
                    found = findings[layer.value]
                    effect = effect_of(self._pair, layer, sample)
                    found.effect = (found.effect or 0.0) + effect / len(samples)
                    if effect and not found.causes:
                        found.causes = find_causes(layer, self._pair.counterparts(layer.node))
                        found.histogram = found.histogram or _histogram(layer)
        return list(findings.values())

    def unmatched(self) -> list[UnmatchedLayer]:
        return [
            UnmatchedLayer(node.index, node.op, _name(node, node.outputs[0]))
            for node in self._pair.b.nodes
            if node.outputs and self._local.keys().isdisjoint(node.outputs)
        ]

    def outputs(self) -> list[OutputFinding]:
        rows = zip(
            self._pair.b.outputs, self._outputs, self._agreements, self._changes, strict=True
        )
        return [
            OutputFinding(value.name, sums.relative, sums.sqnr, sums.cosine, agreed, changes)
            for value, sums, agreed, changes in rows
        ]

    def _add_top_class(self, position: int, name: str, got: Array, expected: Array) -> None:
        agreed = self._agreements[position]
        if agreed is None or got.size < 2 or got.size != max(got.shape) or got.dtype.kind != "f":
            self._agreements[position] = None
            return
        ours, theirs = int(got.argmax()), int(expected.argmax())
        self._agreements[position] = agreed + (ours == theirs)
        if ours != theirs and len(self._changes[position]) < _MOST_CLASS_CHANGES:
            self._changes[position].append((name, theirs, ours))

    def _worst_results(self) -> Iterator[tuple[Node, Value]]:
        for node in self._pair.b.nodes:
            if matched := [value for value in node.outputs if value in self._local]:
                yield node, max(matched, key=lambda value: self._local[value].relative)

    def _likely_harm(self, value: Value) -> float:
        return max(self._local[value].relative, self._typical[value] / self.count / 4)

    def _finding(self, node: Node, value: Value) -> LayerFinding:
        local, accumulated, match = (
            self._local[value],
            self._accumulated[value],
            self._pair.matches[value],
        )
        return LayerFinding(
            index=node.index,
            op=node.op,
            dtype=node.dtype,
            name=_name(node, value),
            counterpart=match.value.name,
            matched_by=match.by,
            local=local.relative,
            accumulated=accumulated.relative,
            sqnr=local.sqnr,
            cosine=local.cosine,
            accumulated_sqnr=accumulated.sqnr,
            accumulated_cosine=accumulated.cosine,
            steps=local.largest / value.scale if real_range(value) else None,
            effect=None if local.noise else 0.0,
        )


def _name(node: Node, value: Value) -> str:
    return node.name or value.name


def _histogram(layer: LayerValues) -> Histogram:
    ours, theirs = finite(layer.local), finite(layer.expected)
    edges = np.histogram_bin_edges(np.concatenate([ours, theirs]), _BINS)
    of_a, of_b = (np.histogram(values, edges)[0].tolist() for values in (theirs, ours))
    return Histogram(float(edges[0]), float(edges[-1]), of_a, of_b)
