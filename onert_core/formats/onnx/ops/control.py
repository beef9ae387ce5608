"""If, Loop and Scan."""

from collections.abc import Mapping, Sequence
from typing import Any

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.source import Subgraph
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.op import require


def _result_kinds(subgraph: Subgraph) -> list[str]:
    return [value.kind for value in subgraph.graph.outputs]


def _branch_kinds(attributes: Mapping[str, Any], _: Sequence[Value | None]) -> list[str]:
    first, second = (_result_kinds(attributes[name]) for name in ("then_branch", "else_branch"))
    require(first == second, f"one branch gives ({', '.join(first)}), but not the other")
    return first


@converts("If", kinds=_branch_kinds)
def if_op(node: OnnxNode, condition: Symbol) -> list[Symbol]:
    """The body is built again for each outcome, so the branches may differ in rank."""
    branch = node["then_branch" if condition.number() else "else_branch"]
    return node.body.inline(branch.graph, [node.captured[name] for name in branch.captured])
