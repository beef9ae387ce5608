"""What several tests need: other runtimes, shared files, small models and the command line."""

import contextlib
import importlib.util
import io
import os
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import write_model
from onert_core.plugin import registry
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import run_node
from onert_core.spec.nodes import make_node

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def needs(module):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"{module} is not installed")


def shared_file(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path


def litert_results(case):
    """What LiteRT's reference kernels give for a case, or None if they cannot run it."""
    needs("ai_edge_litert")
    try:
        return run_node(resolve("litert:reference"), case.node, case.arrays)
    except (oc.Decline, oc.BackendError):
        return None


def fed(kind, shape, name="", **fields):
    return replace(oc.Value.of(kind, shape, name=name), **fields)


def constant(data, kind="float32"):
    return oc.Value.of(kind, np.shape(data), data=np.asarray(data))


def node(op, *inputs, **options):
    return make_node(registry.find_spec(op)(**options), inputs)


def model_bytes(nodes, inputs=None, outputs=None):
    cut = oc.Graph.cut(nodes)
    graph = oc.Graph(cut.nodes, tuple(inputs or cut.inputs), tuple(outputs or cut.outputs))
    return write_model(graph)


def add_then_maximum(shape=(1, 4)):
    """A model of max(x + 1, 2)."""
    add = node("ADD", fed("float32", shape, "x"), constant(1))
    return model_bytes([add, node("MAXIMUM", *add.outputs, constant(2))])


@dataclass
class Finished:
    status: int
    out: str
    err: str


def command(*arguments):
    """Run `onert-core` in this process."""
    from onert_core.cli import main

    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.dict(os.environ),
    ):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Finished(status, out.getvalue(), err.getvalue())
