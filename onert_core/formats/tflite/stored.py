"""Facts as a file stores them, for tools that show a model. A `Graph` does not keep them."""

from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.tflite import schema, sparsity


class StoredModel:
    """A view of a `.tflite` or `.circle` file that the reader has already validated."""

    def __init__(self, content: Array) -> None:
        self._root = schema.module("Model").Model.GetRootAs(content.data)

    def signature_subgraphs(self) -> dict[str, int]:
        """The index of each signature's subgraph, by the signature's key."""
        signatures = map(self._root.SignatureDefs, range(self._root.SignatureDefsLength()))
        return {schema.text(each.SignatureKey()): each.SubgraphIndex() for each in signatures}

    def operator(self, index: int) -> tuple[str, list[int], list[int]]:
        """The name and the tensor indices of an op of subgraph 0. An omitted input is -1."""
        operator = self._root.Subgraphs(0).Operators(index)
        code = self._root.OperatorCodes(operator.OpcodeIndex())
        name = schema.builtin_name(code)
        return (
            schema.text(code.CustomCode()) if name == "CUSTOM" else name,
            schema.integers(operator.InputsAsNumpy()),
            schema.integers(operator.OutputsAsNumpy()),
        )

    def sparsity_parameters(self, subgraph: int, index: int) -> dict[str, Any]:
        """A tensor's sparse layout under LiteRT's key names. It is empty for a dense tensor."""
        stored = self._root.Subgraphs(subgraph).Tensors(index).Sparsity()
        if stored is None:
            return {}
        return {
            "traversal_order": np.array(schema.integers(stored.TraversalOrderAsNumpy()), np.int32),
            "block_map": np.array(schema.integers(stored.BlockMapAsNumpy()), np.int32),
            "dim_metadata": [
                _level(stored.DimMetadata(level)) for level in range(stored.DimMetadataLength())
            ],
        }

    def sparse_bytes(self, subgraph: int, index: int) -> Array | None:
        """The stored values of a sparse constant, without its zeros. None for other tensors."""
        tensor = self._root.Subgraphs(subgraph).Tensors(index)
        buffer = tensor.Sparsity() and self._root.Buffers(tensor.Buffer())
        return buffer.DataAsNumpy() if buffer and buffer.DataLength() else None


def _level(level: Any) -> dict[str, Any]:
    if sparsity.is_dense(level):
        return {"format": level.Format(), "dense_size": level.DenseSize()}
    segments = sparsity.index_vector(level.ArraySegmentsType(), level.ArraySegments())
    indices = sparsity.index_vector(level.ArrayIndicesType(), level.ArrayIndices())
    return {
        "format": level.Format(),
        "array_segments": segments.astype(np.int32),
        "array_indices": indices.astype(np.int32),
    }
