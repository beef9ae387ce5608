"""LiteRT's `SignatureRunner`, which calls one of a model's signatures by name."""

from typing import TYPE_CHECKING, Any

import numpy as np

from onert_core.litert_api.errors import value_error
from onert_core.util.wording import printable, suggestion

if TYPE_CHECKING:
    from onert_core.litert_api.interpreter import Interpreter


class SignatureRunner:
    """Runs one signature on its interpreter's tensors and state. Call it with arrays by name."""

    def __init__(
        self, interpreter: "Interpreter | None" = None, signature_key: str | None = None
    ) -> None:
        if interpreter is None:
            raise value_error("a SignatureRunner needs an Interpreter.")
        signatures = interpreter._get_full_signature_list()
        if signature_key not in signatures:
            known = suggestion(str(signature_key), signatures) if signatures else "It has none."
            raise value_error(printable(f'the model has no signature "{signature_key}". {known}'))
        self._interpreter = interpreter
        self._inputs, self._outputs = signatures[signature_key].values()
        self._subgraph_index = interpreter._signatures[signature_key]

    def __call__(self, /, **arrays: Any) -> dict[str, Any]:
        """Resize the inputs to fit `arrays`, and run. A new shape resets recurrent layers."""
        if arrays.keys() != self._inputs.keys():
            expected, given = list(self._inputs), list(arrays)
            raise value_error(printable(f"expected the inputs {expected}, but got {given}."))
        subgraph = self._interpreter._subgraphs[self._subgraph_index]
        for name, array in arrays.items():
            subgraph.resize(self._inputs[name], tuple(np.shape(array)))
        subgraph.allocate()
        for name, array in arrays.items():
            subgraph.write(self._inputs[name], array)
        subgraph.invoke()
        read = self._interpreter.get_tensor
        return {name: read(i, self._subgraph_index) for name, i in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return self._details(self._outputs)

    def _details(self, indices: dict[str, int]) -> dict[str, dict[str, Any]]:
        describe = self._interpreter._get_tensor_details
        return {name: describe(index, self._subgraph_index) for name, index in indices.items()}
