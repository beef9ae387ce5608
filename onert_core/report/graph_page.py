"""A model's graph as one HTML page, which can be searched and zoomed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fast_sugiyama import from_edges

from onert_core.ir.graph import Value
from onert_core.measure.summary import ModelSummary, OpSummary
from onert_core.report.graph_colours import Mark
from onert_core.report.html import render
from onert_core.report.summary_terminal import described, totals
from onert_core.util.names import name_tail, short_names

Edge: TypeAlias = tuple[int, int]

_COLUMN, _ROW = 230, 76
"""The distances between boxes, in pixels."""
_LONGEST_DRAWN_EDGE = 40
"""In rows. A longer edge, such as that of an attention mask, shows when one end is selected."""
_LONGEST_LABEL = 30


@dataclass
class Box:
    title: str
    label: str
    details: list[str]
    tone: str = "declined"
    x: int = 0
    y: int = 0


def graph_page(title: str, summary: ModelSummary, marks: Mapping[int, Mark]) -> str:
    nodes = [op.node for op in summary.ops]
    results = [value for node in nodes for value in node.outputs]
    names = short_names([*(v.name for v in (*summary.inputs, *results)), *(n.name for n in nodes)])
    boxes = [_op_box(op, names, marks.get(op.node.index)) for op in summary.ops]
    sources = {value: position for position, node in enumerate(nodes) for value in node.outputs}
    for value in summary.inputs:
        sources[value] = len(boxes)
        boxes.append(_end_box("input", value, names))
    edges = [(sources[v], end) for end, n in enumerate(nodes) for v in n.inputs if v in sources]
    for value in filter(sources.__contains__, summary.outputs):
        edges.append((sources[value], len(boxes)))
        boxes.append(_end_box("output", value, names))
    edges = [edge for edge in dict.fromkeys(edges) if edge[0] != edge[1]]
    _arrange(boxes, edges)
    return render(
        "graph.html",
        title=title,
        totals=list(totals(summary)),
        boxes=boxes,
        edges=edges,
        longest=_LONGEST_DRAWN_EDGE * _ROW,
    )


def _op_box(op: OpSummary, names: Mapping[str, str], mark: Mark | None) -> Box:
    node = op.node
    name = node.name or (node.outputs[0].name if node.outputs else "")
    details = [mark.text] if mark else []
    details += [names.get(name, name), str(node.options)[:500]]
    for noun, values in (("input", node.inputs), ("result", node.outputs)):
        details += [
            f"{noun} {position}: {described(value)}{', constant' if value.is_constant else ''}"
            for position, value in enumerate(values)
            if value
        ]
    if op.macs:
        details.append(f"{op.macs:,} MACs")
    if name != names.get(name, name):
        details.append(name)
    label = names.get(name) or (repr(node.outputs[0]) if node.outputs else "")
    tone = mark.tone if mark else "declined"
    return Box(f"{node.index} {node.op}", name_tail(label, _LONGEST_LABEL), details, tone)


def _end_box(noun: str, value: Value, names: Mapping[str, str]) -> Box:
    label = name_tail(names.get(value.name, ""), _LONGEST_LABEL)
    return Box(f"{noun} {list(value.shape)}", label, [value.name, described(value)], "end")


def _arrange(boxes: Sequence[Box], edges: Sequence[Edge]) -> None:
    """The library orders each connected part in rows. Here the parts go side by side."""
    # These options spare the passes that take over ten seconds on an LLM.
    layouts = from_edges(edges, dummy_vertices=False, transpose=False, check_layout=False)
    parts = [{int(position): place for position, place in part[0]} for part in layouts]
    placed = {position for part in parts for position in part}
    parts += [{position: (0, 0)} for position in range(len(boxes)) if position not in placed]
    left = 0
    for part in sorted(parts, key=len, reverse=True):
        rows = defaultdict[float, list[int]](list)
        for position in sorted(part, key=part.__getitem__):
            rows[part[position][1]].append(position)
        width = max(map(len, rows.values())) * _COLUMN
        for row, height in enumerate(sorted(rows, reverse=True)):
            start = left + (width - len(rows[height]) * _COLUMN) // 2
            for column, position in enumerate(rows[height]):
                boxes[position].x, boxes[position].y = start + column * _COLUMN, row * _ROW
        left += width
