"""The tensors of one subgraph, which an `Interpreter` and its signature runners share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.config import Settings
from onert_core.dtypes import STRING, Array, Shape
from onert_core.ir.graph import Graph, Value
from onert_core.litert_api.errors import as_builtin, raised_as, runtime_error, value_error
from onert_core.litert_api.shapes import infer_shapes
from onert_core.runtime.feeds import fit, shape_fits
from onert_core.runtime.session import Session
from onert_core.runtime.state import State, initial_contents
from onert_core.spec.nodes import within_limits
from onert_core.util.errors import Error, InputError, located


class Subgraph:
    """Holds the current shape and contents of each tensor, by its index in the file.

    A subgraph that only control flow calls is given an empty `graph`. It has its constants only.
    """

    def __init__(
        self,
        graph: Graph,
        tensors: Sequence[Value],
        settings: Settings,
        state: State,
        source: str,
        preserve_all_tensors: bool,
    ) -> None:
        self._inputs = [value.index for value in graph.inputs]
        self._variables = {value.index: value for value, _ in graph.state}
        if preserve_all_tensors:
            written = (value for node in graph.nodes for value in node.outputs)
            held = {*self._inputs, *self._variables}
            inner = (value for value in written if value.index not in held)
            graph = replace(graph, outputs=(*dict.fromkeys((*graph.outputs, *inner)),))
        self._graph, self._settings, self._state, self._source = graph, settings, state, source
        self._values = {value.index: value for value in (*tensors, *graph.inputs)}
        self._outputs = [value.index for value in graph.outputs]
        self._ends = {*self._inputs, *self._outputs}
        self._has_string_input = any(value.dtype == STRING for value in graph.inputs)
        self._arrays: dict[int, Array] = {}
        self._session: Session | None = None
        self._is_allocated = False
        self._inner_shapes_from: dict[Value, Value] | None = None
        """The inputs and variables as last allocated, until the inner shapes are worked out."""

    def __len__(self) -> int:
        return len(self._values)

    @property
    def has_unallocated_variables(self) -> bool:
        return bool(self._variables) and self._session is None

    def value(self, index: int) -> Value:
        """The tensor's description, with its current shape."""
        if index not in self._values:
            raise value_error(f"there is no tensor {index}: the subgraph has {len(self)} tensors.")
        if self._inner_shapes_from is not None and index not in self._ends:
            self._update_inner_shapes()
        return self._values[index]

    def resize(self, index: int, shape: Shape, strict: bool = False) -> None:
        """Any tensor but a constant may be resized. `allocate` recomputes the shapes of results."""
        if index not in self._values:
            raise runtime_error(f"there is no tensor {index}: the model has {len(self)} tensors.")
        value = self.value(index)
        pattern = value.shape_signature or value.shape
        if strict and not shape_fits(replace(value, shape=pattern), shape):
            raise runtime_error(f"with strict=True only the -1 axes of {[*pattern]} may change.")
        if shape == value.shape:
            return
        if value.data is not None:
            raise runtime_error(f"tensor {index} is a constant, so it cannot be resized.")
        if min(shape, default=0) < 0:
            raise runtime_error(f"the shape {list(shape)} has a negative size.")
        with raised_as(RuntimeError):
            within_limits(replace(value, shape=shape))
        self._set_shape(index, shape)
        self._is_allocated = False

    def allocate(self) -> None:
        """Prepare to run. After a resize this also resets the variable tensors, as LiteRT does."""
        if self._is_allocated:
            if self._has_string_input:  # LiteRT then allocates again at every call.
                self._reset_own_variables()
            return
        with raised_as(RuntimeError), located(self._source):
            try:
                self._reset_own_variables()
                if self._session is None:
                    self._session = Session(self._graph, self._settings, state=self._state)
                shapes = self._session.result_shapes([self._values[i].shape for i in self._inputs])
                for index in self._inputs:
                    if index not in self._arrays:
                        self._arrays[index] = _zeros(self._values[index])
            except MemoryError:
                raise InputError("there is not enough memory for tensors of this size.") from None
        for value, shape in shapes.items():
            self._set_shape(value.index, shape)
        sources = (*self._graph.inputs, *self._variables.values())
        self._inner_shapes_from = {value: self._values[value.index] for value in sources}
        self._is_allocated = True

    def reset_variables(self) -> None:
        """Reset the variable tensors, also in bodies. Resource variables keep their contents."""
        if self._session is not None:
            for body in self._graph.with_bodies():
                self._state.arrays |= {value: initial_contents(value) for value, _ in body.state}
            self._reset_own_variables()

    def invoke(self) -> None:
        if self._session is None or not self._is_allocated:
            raise runtime_error("the model is not ready: call allocate_tensors() before invoke().")
        arrays, values = self._arrays, self._values
        try:
            results = self._session.run([arrays[index] for index in self._inputs])
        except Error as error:
            error.locate(self._source)
            raise as_builtin(error, RuntimeError) from error.__cause__
        for index, array in zip(self._outputs, results):  # noqa: B905  (strict costs time here)
            if array.shape != values[index].shape:
                self._set_shape(index, array.shape)
            arrays[index] = array

    def write(self, index: int, given: Any) -> None:
        """Copy `given` into a tensor."""
        held = self._arrays.get(index) if index in self._inputs else None
        if (
            held is not None
            and type(given) is np.ndarray
            and given.shape == held.shape
            and given.dtype == held.dtype != STRING
            and not self._values[index].bits
        ):
            held[...] = given
            return
        value = self.value(index)
        if value.data is not None:
            raise value_error(f"tensor {index} is a constant, so it cannot be set.")
        with raised_as(ValueError), located(f"tensor {index}"):
            array = fit(replace(value, shape_signature=None), given)
        if value.dtype == STRING:  # LiteRT takes strings before allocate_tensors() too.
            self._arrays.setdefault(index, _zeros(value))
        if index in self._ends or index in self._variables:
            self.read(index)[...] = array
        else:  # The next run computes an inner tensor before anything reads it.
            self._require_memory(index)

    def read(self, index: int) -> Array:
        """The array that holds a tensor. Writing into it sets the tensor, unless it is constant."""
        if index in self._variables:
            self._require_memory(index)
            # The state's arrays may share memory with others, so the caller gets a new one.
            arrays, variable = self._state.arrays, self._variables[index]
            if arrays[variable] is not self._arrays.get(index):
                arrays[variable] = self._arrays[index] = arrays[variable].copy()
        if index in self._arrays:
            return self._arrays[index]
        value = self.value(index)
        if value.data is not None:
            return value.data
        self._require_memory(index)
        if index not in self._ends:
            raise value_error(
                f"tensor {index} is an inner result. To read it, make the Interpreter with "
                "experimental_preserve_all_tensors=True."
            )
        return self._arrays.setdefault(index, _zeros(value))

    def _require_memory(self, index: int) -> None:
        is_missing = not self._is_allocated and index not in self._arrays
        if is_missing and (self._values[index].size or index in self._variables):
            raise value_error(f"tensor {index} has no memory: call allocate_tensors() first.")

    def _reset_own_variables(self) -> None:
        for index, variable in self._variables.items():
            contents = initial_contents(self._values[index])
            self._state.arrays[variable] = self._arrays[index] = contents

    def _set_shape(self, index: int, shape: Shape) -> None:
        if shape != self._values[index].shape:
            self._values[index] = replace(self._values[index], shape=shape)
            self._arrays.pop(index, None)

    def _update_inner_shapes(self) -> None:
        """This is put off until a caller asks, because it takes about as long as planning."""
        given, self._inner_shapes_from = self._inner_shapes_from or {}, None
        for value, inferred in infer_shapes(self._graph, given).items():
            if value.index not in self._ends and value.index not in self._variables:
                self._set_shape(value.index, inferred.shape)


def _zeros(value: Value) -> Array:
    if value.dtype == STRING:
        return np.full(value.shape, b"", STRING)
    return np.zeros(value.shape, value.dtype)
