"""Put into a repro's test what a backend's own code does not declare."""

from collections.abc import Sequence
from typing import Any

from onert_core.ir.graph import Node
from onert_core.numerics import Declarations
from onert_core.runtime.declared import EXACT
from onert_core.spec.pattern import Pattern


def declaring_arguments(
    backend: str, declarations: Declarations, nodes: Sequence[Node]
) -> dict[str, Any]:
    """The `exact` and `numerics` arguments with which these nodes are judged as they were.

    The plugin's own declarations are left out, so that the test follows a change in them.
    """
    if any(declaration.source == EXACT for declaration in declarations):
        return {"exact": True}
    table: dict[str, dict[str, Any]] = {}
    for position, node in enumerate(nodes):
        holding = declarations.for_node(node)
        # In a repro, a node has another index, no name, and no composite around it.
        kept = Pattern(node.op, node.dtype), Pattern(node.op), Pattern(None, node.dtype), Pattern()
        matching = set(Pattern.matching(node))
        for declaration in declarations:
            is_lost = declaration.source or declaration.pattern not in kept
            for keyword, value in declaration.keywords if declaration.pattern in matching else ():
                if is_lost and getattr(holding, keyword) == value:
                    keywords = table.setdefault(f"@{position}", {})
                    keywords[keyword] = declaration.plain_keywords[keyword]
    return {"numerics": {backend: table}} if table else {}
