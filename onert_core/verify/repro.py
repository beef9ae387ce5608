"""Save a failure as a model of its own, with its inputs and a test that fails."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from onert_core.c_abi import HEADER
from onert_core.c_abi.structs import check_representable
from onert_core.dtypes import Array
from onert_core.formats import native_format, write_model
from onert_core.ir.graph import Graph, Value
from onert_core.judge.judgement import Judge
from onert_core.judge.real import run_definition
from onert_core.numerics import Declarations
from onert_core.runtime.declared import DUMP
from onert_core.util import versions
from onert_core.util.errors import Decline, InputError, Unsupported
from onert_core.util.files import write_atomically, write_npz
from onert_core.util.json_file import write_json
from onert_core.util.wording import printable
from onert_core.verify.repro_declarations import declaring_arguments
from onert_core.verify.vectors.c_header import case_header
from onert_core.verify.vectors.vector import Vector

_MOST_VALUES_IN_C = 1 << 20
_OTHER_ROUNDING = (
    "In the ONNX model, ties round to even. This file cannot say so, and the test misses a fault "
    "that depends on it."
)

_TEST = '''\
"""Fails for as long as the backend gets the model in this folder wrong."""

from pathlib import Path

import onert_core as oc

HERE = Path(__file__).parent
{comment}

def test_{name}():
    report = oc.diff(
        HERE / "model.{suffix}",
        [{backend!r}],
        reference={reference!r},
        inputs=HERE / "inputs.npz",{more}
    )
    assert report.passed, report.summary
'''

_DUMP_TEST = '''\
"""Fails until `inputs.npz` holds a right result. Run the model on the device to replace it."""

from pathlib import Path

import onert_core as oc

HERE = Path(__file__).parent
{comment}

def test_{name}():
    report = oc.diff(
        HERE / "model.{suffix}",
        dump=HERE / "inputs.npz",{more}
    )
    assert report.passed, report.summary
'''

_CONFORM_TEST = '''\
"""Fails for as long as the backend gets the model in this folder wrong."""

from pathlib import Path

from onert_core.testing import assert_conforms

HERE = Path(__file__).parent
{comment}

def test_{name}():
    assert_conforms(
        HERE / "model.{suffix}",
        HERE / "inputs.npz",
        {backend!r},
        reference={reference!r},{more}
    )
'''


def write_repro(
    folder: Path,
    graph: Graph,
    feeds: Sequence[Array],
    backend: str,
    reference: str = "cpu_numpy",
    summary: str = "",
    *,
    isolate: bool = False,
    declared: Declarations | None = None,
) -> Path:
    """Write the model in its native format, `inputs.npz`, `repro.json`, a pytest file and `case.h`.

    `feeds` has one array for each of the graph's inputs. A backend that may crash or hang must be
    run with `isolate`.
    """
    more = "\n        isolate=True," if isolate else ""
    more += _declaring(backend, declared, graph)
    fields = {"backend": backend, "reference": reference, "more": more}
    return _write(folder, graph, feeds, summary, _TEST, fields)


def write_conform_repro(
    folder: Path,
    graph: Graph,
    feeds: Sequence[Array],
    backend: str,
    reference: str,
    summary: str,
    timeout: float | None,
    declared: Declarations | None = None,
) -> Path:
    """Write a repro whose test checks as `conform` does, in a worker if there is a `timeout`."""
    more = f"\n        timeout={timeout:g}," if timeout else ""
    more += _declaring(backend, declared, graph)
    fields = {"backend": backend, "reference": reference, "more": more}
    return _write(folder, graph, feeds, summary, _CONFORM_TEST, fields)


def write_dump_repro(
    folder: Path,
    graph: Graph,
    tensors: Sequence[Array],
    summary: str,
    declared: Declarations | None = None,
) -> Path:
    """Write a repro of a captured result. `tensors` are the graph's inputs, then its outputs."""
    return _write(
        folder, graph, tensors, summary, _DUMP_TEST, {"more": _declaring(DUMP, declared, graph)}
    )


def folder_name(*parts: object) -> str:
    """A name that is safe as a folder and as a Python identifier, whatever the parts hold."""
    return re.sub(r"[^a-z0-9]+", "_", "_".join(map(str, parts)).lower()).strip("_")[:100]


def loses_its_rounding(graph: Graph) -> bool:
    """Whether an op rounds ties to even, as in an ONNX model, but its own file cannot say so."""
    scales = (value.quantization for node in graph.nodes for value in node.outputs)
    return native_format(graph) != "onnx" and any(one and one.ties_to_even for one in scales)


def _declaring(backend: str, declared: Declarations | None, graph: Graph) -> str:
    arguments = declaring_arguments(backend, declared, graph.nodes) if declared else {}
    return "".join(f"\n        {name}={value!r}," for name, value in arguments.items())


def _write(
    folder: Path,
    graph: Graph,
    arrays: Sequence[Array],
    summary: str,
    template: str,
    fields: dict[str, Any],
) -> Path:
    graph = _with_plain_names(graph)
    if loses_its_rounding(graph):
        summary += f"\n{_OTHER_ROUNDING}"
    suffix, name = native_format(graph), folder_name(folder.name)
    write_atomically(folder / f"model.{suffix}", write_model(graph))
    named = zip((*graph.inputs, *graph.outputs), arrays, strict=False)
    write_npz(folder / "inputs.npz", {value.name: array for value, array in named})
    about: dict[str, str | None] = {"model": f"model.{suffix}", "summary": summary}
    about |= {key: fields.get(key) for key in ("backend", "reference")}
    write_json(folder / "repro.json", about, versions.REPRO)
    lines = (part for line in summary.splitlines() for part in textwrap.wrap(printable(line), 96))
    comment = "".join(f"# {line}\n" for line in lines)
    test = template.format(name=name, suffix=suffix, comment=comment and f"\n{comment}", **fields)
    # pytest cannot collect two files of one name from plain folders.
    write_atomically(folder / f"test_{name}.py", test)
    write_c_header(folder, graph, arrays)
    return folder


def write_c_header(folder: Path, graph: Graph, arrays: Sequence[Array]) -> None:
    """Write the case of a single op as `case.h`, if C can describe it."""
    (folder / "case.h").unlink(missing_ok=True)  # That of an earlier repro is for another case.
    values = (value for node in graph.nodes for value in (*node.inputs, *node.outputs) if value)
    if len(graph.nodes) != 1 or sum(value.size for value in values) > _MOST_VALUES_IN_C:
        return
    name = folder_name(folder.name)
    (node,), given = graph.nodes, dict(zip(graph.inputs, arrays, strict=False))
    inputs = [value and given.get(value, value.data) for value in node.inputs]
    try:
        check_representable(node)
        expected = run_definition(node, inputs)
        header = case_header(Vector.of(Judge(node, inputs, expected), expected), name)
    except (Decline, Unsupported, InputError):
        return
    write_atomically(folder / "case.h", header)
    write_atomically(folder / HEADER.name, HEADER.read_bytes())


def _with_plain_names(graph: Graph) -> Graph:
    """A model's own names may be missing, repeated or hundreds of characters long."""
    ends = {"output": graph.outputs, "input": graph.inputs}
    renamed: dict[Any, Value] = {
        value: replace(value, name=f"{role}{position}", shape_signature=None)
        for role, values in ends.items()
        for position, value in enumerate(values)
    }

    def rename(values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(renamed.get(value, value) for value in values)

    nodes = (replace(n, inputs=rename(n.inputs), outputs=rename(n.outputs)) for n in graph.nodes)
    return Graph(tuple(nodes), rename(graph.inputs), rename(graph.outputs))
