"""A replacement for LiteRT's Python `Interpreter`: a program switches by changing one import."""

import os
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.stride_tricks import as_strided

from onert_core import config
from onert_core.config.source import MAX_THREADS, SettingsSource
from onert_core.dtypes import STRING, Array
from onert_core.formats import read_model
from onert_core.formats.tflite.stored import StoredModel
from onert_core.ir.graph import Graph
from onert_core.litert_api.compatibility import OpResolverType, refuse
from onert_core.litert_api.details import scalar_type, tensor_details
from onert_core.litert_api.errors import as_builtin, raised_as, runtime_error, value_error
from onert_core.litert_api.signature_runner import SignatureRunner
from onert_core.litert_api.subgraph import Subgraph
from onert_core.plugin.backend import Backend
from onert_core.runtime.state import State
from onert_core.util.errors import Error, Unsupported
from onert_core.util.wording import printable


class Interpreter:
    """Runs a model through LiteRT's interface. Use it from one thread at a time.

    It takes LiteRT's arguments, and `backends`. The arguments that choose among LiteRT's own
    kernels have no effect: the results are always those of LiteRT's reference kernels.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: object = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        backends: Sequence[str | Backend] | None = None,
    ) -> None:
        # LiteRT's own enum is accepted too, so the name is compared.
        if getattr(experimental_op_resolver_type, "name", None) not in OpResolverType.__members__:
            raise value_error(f"{experimental_op_resolver_type!r} is not an oc.OpResolverType.")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise value_error(f"num_threads must be an int of at least 1, not {num_threads!r}.")
        source = model_path or model_content
        if not source or (model_path and model_content):
            raise value_error("give exactly one of model_path and model_content, and not empty.")
        if experimental_delegates:
            refuse("delegates", "pass backends= instead")
        try:
            model = read_model(source)
            if model.content is None:
                raise Unsupported("this model has no TFLite tensor indices: use oc.Runner.")
        except Unsupported as error:
            # LiteRT raises ValueError for an unknown built-in op, and RuntimeError for a custom op.
            raise as_builtin(error, ValueError, RuntimeError) from None
        except Error as error:
            raise as_builtin(error, ValueError) from None
        threads = num_threads and min(int(num_threads), MAX_THREADS)
        given = {"backends": backends, "threads": threads}
        with raised_as(ValueError):
            settings = config.resolve(SettingsSource.of(given, "the arguments"), model.settings)

        self._model, self._stored = model, StoredModel(model.content)
        self._signatures = self._stored.signature_subgraphs()
        graphs = {index: model.signatures[key].graph for key, index in self._signatures.items()}
        graphs[0] = model.main
        state, preserve, empty = State(), experimental_preserve_all_tensors, Graph((), (), ())
        self._subgraphs = [
            Subgraph(graphs.get(index, empty), tensors, settings, state, model.source, preserve)
            for index, tensors in enumerate(model.tensors)
        ]
        self._main = self._subgraphs[0]
        self._compress_zero_points = experimental_compress_quantization_zero_points
        self._views: WeakValueDictionary[int, Array] = WeakValueDictionary()

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compress_zero_points

    def allocate_tensors(self) -> None:
        """Prepare to run. After a resize, this resets the state of recurrent layers."""
        self._ensure_safe()
        self._main.allocate()

    def resize_tensor_input(self, input_index: int, tensor_size: Any, strict: bool = False) -> None:
        """Change a tensor's shape. With `strict`, only the axes that are marked -1 may change."""
        self._ensure_safe()
        sizes = np.array(tensor_size, np.int32)
        if sizes.ndim != 1:
            raise value_error(f"a shape is a list of sizes, not {tensor_size!r}.")
        self._main.resize(input_index, tuple(sizes.tolist()), strict)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copy `value` into an input or a variable tensor."""
        self._main.write(tensor_index, value)

    def invoke(self) -> None:
        self._ensure_safe()
        self._main.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of a tensor. A tensor of rank 0 gives a NumPy scalar, unless it is a string."""
        array = self._subgraph(subgraph_index).read(tensor_index)
        if not array.flags.writeable:  # Only a constant can be sparse.
            stored = self._stored.sparse_bytes(subgraph_index, tensor_index)
            array = array if stored is None else stored.view(array.dtype)
        return array.copy() if array.ndim or array.dtype == STRING else array[()]

    def tensor(self, tensor_index: int) -> Callable[[], Any]:
        """A function that gives a view of the tensor. Drop each view before the next `invoke`."""

        def view() -> Any:
            array = self._main.read(tensor_index)
            if not array.ndim or array.dtype == STRING:
                return array if array.dtype == STRING else array[()]
            # Slices of this view keep it alive. Slices of `array.view()` would refer to `array`.
            array = as_strided(array)
            self._views[id(array)] = array
            return array

        return view

    def reset_all_variables(self) -> None:
        """Reset the state of recurrent layers. As in LiteRT, resource variables are kept."""
        if self._main.has_unallocated_variables:
            raise runtime_error("call allocate_tensors() before reset_all_variables().")
        for subgraph in self._subgraphs:
            subgraph.reset_variables()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._get_tensor_details(value.index, 0) for value in self._model.main.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._get_tensor_details(value.index, 0) for value in self._model.main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        count = len(self._subgraph(subgraph_index))
        return [self._get_tensor_details(index, subgraph_index) for index in range(count)]

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: list(indices) for side, indices in ends.items()}
            for key, ends in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has exactly one signature."""
        keys = list(self._signatures)
        if signature_key is None and len(keys) != 1:
            advice = f"name one of {', '.join(keys)}" if keys else "use set_tensor() and invoke()"
            raise value_error(printable(f"the model has {len(keys)} signatures: {advice}."))
        return SignatureRunner(self, keys[0] if signature_key is None else signature_key)

    # LiteRT has the methods from here to `_ensure_safe` too, and tools call them by these names.

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        value = self._subgraph(subgraph_index).value(int(tensor_index))
        is_constant = value.data is not None
        sparse = (
            self._stored.sparsity_parameters(subgraph_index, value.index) if is_constant else {}
        )
        return tensor_details(value, sparse, self._compress_zero_points)

    def _get_op_details(self, op_index: int) -> dict[str, Any]:
        count, tensors = len(self._model.main.nodes), self._model.tensors[0]
        if not 0 <= op_index < count:
            raise value_error(f"there is no op {op_index}: the model has {count} ops.")
        name, inputs, outputs = self._stored.operator(int(op_index))
        return {
            "index": int(op_index),
            "op_name": name,
            "inputs": np.array(inputs, np.int32),
            "outputs": np.array(outputs, np.int32),
            "operand_types": [scalar_type(tensors[index]) for index in inputs if index != -1],
            "result_types": [scalar_type(tensors[index]) for index in outputs],
        }

    def _get_ops_details(self) -> list[dict[str, Any]]:
        return [self._get_op_details(index) for index in range(len(self._model.main.nodes))]

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {
                side: {name: ends[name].index for name in sorted(ends)}
                for side, ends in (("inputs", entry.inputs), ("outputs", entry.outputs))
            }
            for key, entry in self._model.signatures.items()
        }

    def _safe_to_run(self) -> bool:
        return not self._views

    def _ensure_safe(self) -> None:
        if self._views:
            raise runtime_error(
                "an array from tensor() is still in use, and this call would make it stale. "
                "Keep the function that tensor() returns, and call it each time."
            )

    def _subgraph(self, index: int) -> Subgraph:
        if not 0 <= index < len(self._subgraphs):
            raise value_error(
                f"there is no subgraph {index}: the model has {self.num_subgraphs()}."
            )
        return self._subgraphs[index]


class InterpreterWithCustomOps(Interpreter):
    """An `Interpreter`. Custom ops come from installed plugins, so it takes no registerers."""

    def __init__(
        self, custom_op_registerers: Sequence[object] | None = None, **kwargs: Any
    ) -> None:
        if custom_op_registerers:
            refuse("custom op registerers", "declare the ops in a plugin, see docs/custom-ops.md")
        super().__init__(**kwargs)
