"""Random numbers. They follow ONNX's distributions, but are not ONNX Runtime's numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.op import require


def _seeds(node: OnnxNode) -> dict[str, int]:
    """Our ops pick a seed of their own if both of these are 0."""
    seed = node.get("seed")
    return {} if seed is None else {"seed": int(np.float32(seed).view(np.uint32)), "seed2": 1}


def _uniform(node: OnnxNode, shape: Sequence[int]) -> Symbol:
    return node.body.op("RANDOM_UNIFORM", shape, **_seeds(node))


@converts("RandomUniform", "RandomUniformLike")
def uniform(node: OnnxNode, like: Symbol | None = None) -> Symbol:
    numbers = _uniform(node, like.shape if like else node["shape"])
    return numbers * (node["high"] - node["low"]) + node["low"]


@converts("RandomNormal", "RandomNormalLike")
def normal(node: OnnxNode, like: Symbol | None = None) -> Symbol:
    shape = like.shape if like else node["shape"]
    numbers = node.body.op("RANDOM_STANDARD_NORMAL", shape, **_seeds(node))
    return numbers * node["scale"] + node["mean"]


@converts("Bernoulli")
def bernoulli(node: OnnxNode, chance: Symbol) -> Symbol:
    return _uniform(node, chance.shape) < chance.cast("float32")


@converts("Multinomial")
def multinomial(node: OnnxNode, logits: Symbol) -> Symbol:
    return node.body.op("MULTINOMIAL", logits.cast("float32"), node["sample_size"], **_seeds(node))


def _dropout_kinds(attributes: Mapping[str, Any], inputs: Sequence[Value | None]) -> list[str]:
    """The mask is bool. Before opset 10 its type is unclear, and exporters leave it unused."""
    assert inputs[0] is not None
    return [inputs[0].kind, "bool"]


@converts("Dropout", kinds=_dropout_kinds)
def dropout(
    node: OnnxNode, x: Symbol, ratio: Symbol | None = None, training: Symbol | None = None
) -> list[Symbol]:
    share = (ratio.number() if ratio else 0.5) if training and training.number() else 0
    if not share:
        return [x, node.body.full(x.shape if node.wants(1) else (), True, "bool")]
    require(0 < share < 1, f"its ratio is {share}, but must be at least 0 and below 1")
    kept = _uniform(node, x.shape) >= share
    return [kept.where(x / (1 - share), 0), kept]
