"""Read the JSON report of `diff` or `compare`, to colour a model's graph by it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onert_core.ir.graph import Graph
from onert_core.judge import Verdict
from onert_core.util import versions
from onert_core.util.errors import InputError
from onert_core.util.files import reading

_ERROR_TONES = ((0.1, "wrong"), (0.02, "unspecified"), (1e-5, "rounding"), (0.0, "identical"))


@dataclass(frozen=True)
class Mark:
    tone: str
    """A verdict, which names a colour in the style sheet."""
    text: str


def read_marks(path: Path, graph: Graph) -> dict[int, Mark]:
    """A mark for each op of the graph that the report has judged, by its index."""
    ops = {(node.subgraph, node.index): node.op for node in graph.nodes}
    subgraph = next((node.subgraph for node in graph.nodes), 0)
    marks: dict[int, Mark] = {}
    with reading(path, "a JSON report of diff or compare"):
        report = json.loads(path.read_bytes())
        if not isinstance(report, dict) or report.keys().isdisjoint(("layers", "backends")):
            raise ValueError("it has neither layers nor backends")
        versions.check_format(report.get("format"), versions.REPORT, path)
        for entry, mark in _from_compare(report) if "layers" in report else _from_diff(report):
            if entry.get("subgraph", subgraph) != subgraph or entry.get("origin"):
                continue
            if ops.get((subgraph, entry["index"])) != entry["op"]:
                raise InputError(
                    f"{path} is about another model: its op {entry['index']} is {entry['op']}. "
                    "Show the model that was judged, which for compare is MODEL_B."
                )
            marks[entry["index"]] = mark
    return marks


def _from_compare(report: Mapping[str, Any]) -> Iterator[tuple[Mapping[str, Any], Mark]]:
    for layer in report["layers"]:
        error = max(layer["local"], layer["effect"] or 0)
        tone = next(tone for least, tone in _ERROR_TONES if error >= least)
        text = f"local error {layer['local']:.2g}, accumulated {layer['accumulated']:.2g}"
        causes = "".join(f"; {cause['kind']}: {cause['text']}" for cause in layer["causes"])
        yield layer, Mark(tone, text + causes)


def _from_diff(report: Mapping[str, Any]) -> Iterator[tuple[Mapping[str, Any], Mark]]:
    """The most severe verdicts come last, so that they decide an op's colour."""
    found = [(name, op) for name, backend in report["backends"].items() for op in backend["ops"]]
    for name, op in sorted(found, key=lambda pair: Verdict(pair[1]["verdict"]).severity):
        yield op, Mark(op["verdict"], f"{name}: {op['verdict']}. {op['summary']}")
