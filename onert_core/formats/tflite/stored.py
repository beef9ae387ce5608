"""Facts as a file stores them, for tools that show a model. A `Graph` does not keep them."""

from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.tflite import fields, schema, sparsity
from onert_core.formats.tflite.table import Table


class StoredModel:
    """A view of a `.tflite` or `.circle` file that the reader has already validated."""

    def __init__(self, content: Array) -> None:
        self._root = Table.root(content)

    def signature_subgraphs(self) -> dict[str, int]:
        """The index of each signature's subgraph, by the signature's key."""
        field = fields.SignatureDef
        return {
            each.text(field.SIGNATURE_KEY): each.number(field.SUBGRAPH_INDEX, "I")
            for each in self._root.tables(fields.Model.SIGNATURE_DEFS)
        }

    def operator(self, index: int) -> tuple[str, list[int], list[int]]:
        """The name and the tensor indices of an op of subgraph 0. An omitted input is -1."""
        operator = self._subgraph(0).tables(fields.SubGraph.OPERATORS)[index]
        codes = self._root.tables(fields.Model.OPERATOR_CODES)
        code = codes[operator.number(fields.Operator.OPCODE_INDEX, "I")]
        name = schema.builtin_name(code)
        return (
            code.text(fields.OperatorCode.CUSTOM_CODE) if name == "CUSTOM" else name,
            list(operator.integers(fields.Operator.INPUTS)),
            list(operator.integers(fields.Operator.OUTPUTS)),
        )

    def sparsity_parameters(self, subgraph: int, index: int) -> dict[str, Any]:
        """A tensor's sparse layout under LiteRT's key names. It is empty for a dense tensor."""
        stored = sparsity.parameters(self._tensor(subgraph, index))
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
        tensor = self._tensor(subgraph, index)
        if sparsity.parameters(tensor) is None:
            return None
        buffer = self._root.tables(fields.Model.BUFFERS)[tensor.number(fields.Tensor.BUFFER, "I")]
        stored = buffer.array(fields.Buffer.DATA)
        return stored if stored.size else None

    def _subgraph(self, index: int) -> Table:
        return self._root.tables(fields.Model.SUBGRAPHS)[index]

    def _tensor(self, subgraph: int, index: int) -> Table:
        return self._subgraph(subgraph).tables(fields.SubGraph.TENSORS)[index]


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
