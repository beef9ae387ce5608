"""What a comparison of two models found, as plain data."""

from dataclasses import asdict, dataclass, field
from typing import Any

from onert_core.util import versions
from onert_core.util.wording import counted

_NOTABLE_SHARE = 0.25


@dataclass(frozen=True)
class Cause:
    kind: str
    text: str


@dataclass(frozen=True)
class Histogram:
    """The values of one tensor in both models, over the same equal bins."""

    low: float
    high: float
    a: list[int]
    b: list[int]


@dataclass
class LayerFinding:
    """One op of model B. Errors are relative: the norm of the difference over that of A's value."""

    index: int
    op: str
    dtype: str
    name: str
    counterpart: str
    """The name of A's tensor."""
    matched_by: str
    local: float
    accumulated: float
    sqnr: float
    cosine: float
    accumulated_sqnr: float
    accumulated_cosine: float
    steps: float | None
    """The largest local error in steps of the result, if that is quantized."""
    effect: float | None = None
    """The error in the outputs from this layer alone, if it was measured."""
    causes: list[Cause] = field(default_factory=list)
    histogram: Histogram | None = None


@dataclass(frozen=True)
class UnmatchedLayer:
    index: int
    op: str
    name: str


@dataclass
class OutputFinding:
    name: str
    error: float
    sqnr: float
    cosine: float
    top_class_agrees: int | None
    """On how many inputs both models choose the same class, if the output scores classes."""
    class_changes: list[tuple[str, int, int]]
    """The first few inputs on which they do not: each one's name, A's class and B's."""


@dataclass(frozen=True)
class FloatLayers:
    """Layers that, left in float, bring the outputs within a target."""

    target: float
    error: float
    """The outputs' error with these layers in float, as simulated."""
    indices: list[int]
    quantizer: str
    """The usual quantizer of model A's format."""
    names: list[str]
    """How that quantizer names these layers."""

    @property
    def reached(self) -> bool:
        return self.error <= self.target


@dataclass
class CompareReport:
    model_a: str
    model_b: str
    samples: int
    layers: list[LayerFinding]
    unmatched: list[UnmatchedLayer]
    outputs: list[OutputFinding]
    limit: float | None = None
    float_layers: FloatLayers | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def error(self) -> float:
        """The relative error of the worst output."""
        return max((output.error for output in self.outputs), default=0.0)

    @property
    def ranked(self) -> list[LayerFinding]:
        """The layers that add any error, by their effect on the outputs."""
        inexact = (layer for layer in self.layers if layer.local > 0)
        return sorted(inexact, key=lambda layer: (-(layer.effect or 0), -layer.local))

    @property
    def worst(self) -> int | None:
        """The index of the op of model B that adds the most error, to its result or the outputs.

        A layer counts only if its effect on the outputs is near the greatest.
        """
        ranked = self.ranked
        if not ranked:
            return None
        least = (ranked[0].effect or 0) * _NOTABLE_SHARE
        notable = (layer for layer in ranked if (layer.effect or 0) >= least)
        return max(notable, key=lambda layer: max(layer.local, layer.effect or 0)).index

    def most_harmful(self, count: int) -> list[LayerFinding]:
        """The worst layer, and then the others by their effect."""
        worst = self.worst
        return sorted(self.ranked, key=lambda layer: layer.index != worst)[:count]

    @property
    def passed(self) -> bool:
        return self.limit is None or self.error <= self.limit

    @property
    def summary(self) -> str:
        text = f"the outputs differ by {self.error:.3g} on {counted(self.samples, 'input')}"
        if not self.passed:
            text += f", above the limit of {self.limit:g}"
        if (worst := self.worst) is not None:
            op = next(layer.op for layer in self.layers if layer.index == worst)
            text += f"; op {worst} ({op}) adds the most error"
        return text

    def __str__(self) -> str:
        return self.summary

    def to_json(self) -> dict[str, Any]:
        headline = {"worst": self.worst, "error": self.error, "passed": self.passed}
        return {"format": versions.REPORT, **headline, **asdict(self)}
