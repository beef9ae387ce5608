"""A stand-in for LiteRT's Python `Interpreter`, for programs that switch by a change of import."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core import config
from onert_core.config.source import SettingsSource
from onert_core.dtypes import STRING, Array, read_only
from onert_core.formats import read_model
from onert_core.ir.graph import Graph, Value
from onert_core.plugin.backend import Backend
from onert_core.runtime.feeds import bind, fit, shape_fits
from onert_core.runtime.runner import entry_point
from onert_core.runtime.session import Session
from onert_core.runtime.state import State
from onert_core.spec.nodes import within_limits
from onert_core.util.errors import ConfigError, InputError, ModelError, Unsupported, located


class UsageError(InputError, ValueError, RuntimeError):
    """Also the two built-in errors that programs written for LiteRT catch."""


class Interpreter:
    """Takes LiteRT's arguments, and `backends`. Those that choose among LiteRT's own kernels have
    no effect: results are always those of its reference kernels. Not for several threads.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: object = None,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        *,
        backends: Sequence[str | Backend] | None = None,
    ) -> None:
        source = model_content if model_path is None else model_path
        if source is None or (model_path is not None and model_content is not None):
            raise UsageError("give either model_path or model_content.")
        if experimental_delegates:
            raise Unsupported("LiteRT's delegates cannot be loaded: name backends= instead.")
        with _as_usage_error():
            self._model = read_model(source)
        threads = None if num_threads in (-1, 0) else num_threads
        arguments = SettingsSource.of({"backends": backends, "threads": threads}, "the arguments")
        self._settings = config.resolve(arguments, self._model.settings)
        self._graph = graph = self._model.main
        if experimental_preserve_all_tensors:
            written = (value for node in graph.nodes for value in node.outputs)
            self._graph = replace(graph, outputs=(*dict.fromkeys((*graph.outputs, *written)),))
        self._values = _by_index(self._model.tensors, graph)
        self._arrays: dict[int, Array] = {}
        self._state = State()
        self._session: Session | None = None

    def allocate_tensors(self) -> None:
        if self._session is not None:
            return
        with located(self._model.source):
            self._session = Session(self._graph, self._settings, state=self._state)
            shapes = [self._values[value.index].shape for value in self._graph.inputs]
            for value in self._graph.inputs:
                self._arrays.setdefault(value.index, _zeros(self._values[value.index]))
            for value, shape in self._session.result_shapes(shapes).items():
                self._values[value.index] = replace(self._values[value.index], shape=shape)

    def resize_tensor_input(self, input_index: int, tensor_size: Any, strict: bool = False) -> None:
        value, shape = self._input(input_index), tuple(map(int, tensor_size))
        if min(shape, default=0) < 0:
            raise UsageError(f"the shape {list(shape)} has a negative extent.")
        if strict and not shape_fits(self._declared_input(input_index), shape):
            allowed = list(value.shape_signature or value.shape)
            raise UsageError(f"with strict=True only the -1 axes of {allowed} can be resized.")
        if shape != value.shape:
            self._values[value.index] = within_limits(replace(value, shape=shape))
            self._arrays.pop(value.index, None)
            self._session = None

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        target = self._input(tensor_index)
        self._allocated("set_tensor")
        with _as_usage_error(), located(f"tensor {tensor_index}"):
            array = fit(replace(target, shape_signature=None), value)
        self._arrays[target.index][...] = array

    def invoke(self) -> None:
        session = self._allocated("invoke")
        with located(self._model.source):
            results = session.run([self._arrays[value.index] for value in self._graph.inputs])
        for value, array in zip(self._graph.outputs, results, strict=True):
            self._arrays[value.index] = array
            if array.shape != self._values[value.index].shape:
                self._values[value.index] = replace(self._values[value.index], shape=array.shape)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        if subgraph_index:
            raise Unsupported("only the tensors of subgraph 0 can be read.")
        return self._view(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor's current array, through which an input can be set."""
        return lambda: self._view(tensor_index)

    def reset_all_variables(self) -> None:
        if self._session is not None:
            self._session.reset()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [_details(self._values[value.index]) for value in self._model.main.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [_details(self._values[value.index]) for value in self._model.main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        if subgraph_index == 0:
            return [_details(value) for value in self._values.values()]
        if not 0 < subgraph_index < self.num_subgraphs():
            raise UsageError(f"there is no subgraph {subgraph_index} among {self.num_subgraphs()}.")
        return [_details(value) for value in self._model.tensors[subgraph_index]]

    def num_subgraphs(self) -> int:
        return len(self._model.tensors) or 1

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": sorted(entry.inputs), "outputs": sorted(entry.outputs)}
            for key, entry in sorted(self._model.signatures.items())
        }

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        keys = list(self._model.signatures)
        if signature_key is None and len(keys) != 1:
            raise UsageError(f"name one of the model's {len(keys)} signatures: {', '.join(keys)}.")
        key = keys[0] if signature_key is None else signature_key
        with _as_usage_error(), located(self._model.source):
            graph, inputs, outputs = entry_point(self._model, key)
            session = Session(graph, self._settings, state=self._state)
        return SignatureRunner(session, graph, inputs, outputs)

    def _allocated(self, action: str) -> Session:
        if self._session is None:
            raise UsageError(f"call allocate_tensors() before {action}().")
        return self._session

    def _value(self, index: int) -> Value:
        if index not in self._values:
            raise UsageError(f"there is no tensor {index}: the model has {len(self._values)}.")
        return self._values[index]

    def _declared_input(self, index: int) -> Value:
        for value in self._graph.inputs:
            if value.index == index:
                return value
        indices = [value.index for value in self._graph.inputs]
        raise UsageError(f"tensor {index} is no input. The inputs are {indices}.")

    def _input(self, index: int) -> Value:
        return self._values[self._declared_input(index).index]

    def _view(self, index: int) -> Array:
        value = self._value(index)
        if index in self._arrays:
            return self._arrays[index]
        if value.data is not None:
            return value.data
        self._allocated("get_tensor")
        for variable, _ in self._graph.state:
            if variable.index == index:
                return read_only(self._state.arrays[variable])
        if any(output.index == index for output in self._graph.outputs):
            return _zeros(value)
        raise UsageError(
            f"tensor {index} is kept only with experimental_preserve_all_tensors=True."
        )


class SignatureRunner:
    """Call it with arrays by name. Like LiteRT's, it resizes inputs to the arrays given."""

    def __init__(
        self, session: Session, graph: Graph, inputs: Sequence[Value], outputs: Sequence[Value]
    ) -> None:
        self._session, self._graph, self._inputs, self._outputs = session, graph, inputs, outputs

    def __call__(self, /, **arrays: Any) -> dict[str, Array]:
        resized = [
            replace(v, shape=np.shape(arrays.get(v.name, ())), shape_signature=None)
            for v in self._inputs
        ]
        with _as_usage_error():
            results = self._session.run(bind(resized, arrays))
        return {value.name: array for value, array in zip(self._outputs, results, strict=True)}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {a.name: _details(b) for a, b in zip(self._inputs, self._graph.inputs, strict=True)}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {
            a.name: _details(b) for a, b in zip(self._outputs, self._graph.outputs, strict=True)
        }


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except (InputError, ModelError, ConfigError) as error:
        raise UsageError(str(error)) from None


def _by_index(tensors: Sequence[Sequence[Value]], graph: Graph) -> dict[int, Value]:
    if not tensors:
        raise Unsupported("an nnpackage of several models has no tensor indices: use oc.Runner.")
    return {value.index: value for value in (*tensors[0], *graph.inputs)}


def _zeros(value: Value) -> Array:
    return np.full(value.shape, b"" if value.dtype == STRING else 0, value.dtype)


def _details(value: Value) -> dict[str, Any]:
    quantization = value.quantization
    per_tensor = quantization is not None and quantization.axis is None
    return {
        "name": value.name,
        "index": value.index,
        "shape": np.array(value.shape, np.int32),
        "shape_signature": np.array(value.shape_signature or value.shape, np.int32),
        "dtype": np.bytes_ if value.dtype == STRING else value.dtype.type,
        "quantization": (value.scale, value.zero_point) if per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": np.ravel(value.scale if quantization else []).astype(np.float32),
            "zero_points": np.ravel(value.zero_point if quantization else []).astype(np.int32),
            "quantized_dimension": (quantization and quantization.axis) or 0,
            "block_size": (quantization and quantization.block_size) or 0,
        },
        "sparsity_parameters": {},
    }
