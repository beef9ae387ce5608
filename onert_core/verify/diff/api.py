"""Compare backends on a model, op by op."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from onert_core import config
from onert_core.config.numerics import Numerics
from onert_core.dtypes import Array
from onert_core.formats import ModelSource, read_model
from onert_core.inputs import Preparation, load_inputs, random_inputs
from onert_core.ir.graph import Graph, Model, Value
from onert_core.ir.metadata import InputMetadata
from onert_core.plugin.backend import Backend
from onert_core.plugin.definition import DEFINITION
from onert_core.runtime.declared import DUMP, exactly, with_declarations
from onert_core.runtime.feeds import bind
from onert_core.runtime.runner import entry_point
from onert_core.util.errors import ConfigError, InputError, located
from onert_core.util.files import read_npz
from onert_core.util.wording import counted
from onert_core.verify.backends import judging_settings, resolve_backends
from onert_core.verify.diff.dump import DumpSource, read_dumps
from onert_core.verify.diff.dump_outputs import has_state
from onert_core.verify.diff.session import DiffSession
from onert_core.verify.findings import DiffReport

FilePath: TypeAlias = str | os.PathLike[str]
Sample: TypeAlias = Sequence[Any] | Mapping[str, Any] | FilePath
"""What `Runner.run` takes, or a file that holds it."""

_SAMPLES_WITH_STATE = 3
"""The first run of a recurrent model multiplies its state's weights by zeros."""


def diff(
    model: ModelSource,
    backends: Sequence[str | Backend] | str = (),
    *,
    reference: str | Backend = DEFINITION,
    inputs: Sequence[Sample] | FilePath | int | None = None,
    stream: bool | None = None,
    seed: int = 0,
    signature: str | None = None,
    dump: DumpSource | Sequence[DumpSource] | None = None,
    repro: FilePath | None = None,
    isolate: bool | Sequence[str] = False,
    timeout: float | None = None,
    exact: bool = False,
    numerics: Numerics | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> DiffReport:
    """Judge every op of each backend alone, on the reference's inputs, by its accuracy contract.

    `inputs` is a list of samples, each as `Runner.run` takes it or in a file, or else a count of
    seeded random ones. `dump` holds tensors captured elsewhere, which are judged like a backend:
    a mapping, an `.npz` file or a folder, or a list of those with one for each run.
    Each failure is saved under the folder `repro`. `isolate` names the backends to run in a worker
    process; True, or a `timeout` in seconds, means all. `progress` is told how many ops are done,
    and how many there are.

    With `exact`, every result must have the reference's bits. `numerics` holds declarations by
    backend and key, as `[numerics.NAME]` does in a config file.

    `stream` says whether the model's state carries from one sample to the next. By default it
    does for arrays and random samples, while each file starts from fresh state.

    >>> import onert_core as oc
    >>> from onert_core.demo import MODEL
    >>> oc.diff(MODEL, ["cpu_llvm"]).passed
    True
    """
    named = [backends] if isinstance(backends, str | Backend) else backends
    if not named and dump is None:
        raise ConfigError("there is nothing to compare: name a backend, or give a dump.")
    under_test, trusted = resolve_backends(named, reference, isolate, timeout, exact, numerics)

    opened = read_model(model)
    with located(opened.source):
        graph, declared, outputs = entry_point(opened, signature)
    dumps = [] if dump is None else read_dumps(dump, graph)
    if dumps and inputs is None:
        with located("the dump"):
            samples = [bind(declared, captured.inputs()) for captured in dumps]
    else:
        samples = _samples(opened, graph, declared, inputs, seed)
    if dumps and len(samples) != len(dumps):
        raise InputError(
            f"the dump holds {counted(len(dumps), 'run')}, so it cannot be judged on "
            f"{counted(len(samples), 'input')}. Give one input for each run."
        )
    for captured, sample in zip(dumps, samples, strict=False):
        captured.assume_inputs(sample)

    if stream is None:
        given = inputs if isinstance(inputs, list | tuple) else [inputs]
        stream = not any(isinstance(sample, str | os.PathLike) for sample in given)

    with located(opened.source):
        turns = config.resolve().max_loop_turns
        of_dumps = with_declarations(Backend(DUMP), judging_settings(numerics)).declarations
        of_dumps = exactly(of_dumps, trusted) if exact else of_dumps
        session = DiffSession(
            graph, trusted, under_test, dumps, samples, progress, turns, stream, of_dumps
        )
        report = session.run(opened.source, outputs, None if repro is None else Path(repro))
    if under_test and not stream and has_state(graph):
        report.notes.append(
            "Each input started from fresh state. Use --stream to test state that carries over."
        )
    covered = set(graph.with_bodies())
    others = [name for name, entry in opened.signatures.items() if entry.graph not in covered]
    if others and signature is None:
        report.notes.append(f"Not compared: the signatures {', '.join(others)}. Use --signature.")
    return report


def default_samples(graph: Graph) -> int:
    """How many random samples a diff takes, unless it is told."""
    return _SAMPLES_WITH_STATE if has_state(graph) else 1


def _samples(
    model: Model,
    graph: Graph,
    declared: Sequence[Value],
    inputs: Sequence[Sample] | FilePath | int | None,
    seed: int,
) -> list[list[Array]]:
    if inputs is None:
        inputs = default_samples(graph)
    if isinstance(inputs, int):
        inputs = [random_inputs(declared, seed + offset, graph) for offset in range(inputs)]
    elif isinstance(inputs, str | os.PathLike | Mapping):
        inputs = [inputs]
    if not len(inputs):
        raise InputError("a diff needs at least one input.")
    if not all(isinstance(item, list | tuple | Mapping | str | os.PathLike) for item in inputs):
        raise InputError("inputs is a list of samples, each a list of arrays: inputs=[[x], [y]].")
    metadata = model.metadata_of(graph.inputs)
    return [arrays for sample in inputs for arrays in _runs(declared, metadata, sample)]


def _runs(
    declared: Sequence[Value], metadata: Sequence[InputMetadata], sample: Sample
) -> list[list[Array]]:
    if isinstance(sample, str | os.PathLike):
        if not declared and not read_npz(sample):  # the repro of an op on constants
            return [[]]
        how = Preparation(guess_scaling=True)
        return load_inputs(declared, [os.fspath(sample)], how, metadata).runs
    return [bind(declared, sample)]
