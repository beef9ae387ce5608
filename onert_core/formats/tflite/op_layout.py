"""How a file stores each builtin op: its options table, and how many inputs it lists."""

from functools import cache

from onert_core.formats.tflite import schema
from onert_core.ir.graph import Node

OPTIONS_UNIONS = ("BuiltinOptions", "BuiltinOptions2")

# Most tables are named after their op, as ONE_HOT's OneHotOptions is. These are the others.
_OPS_BY_TABLE = {
    "Conv3DOptions": "CONV_3D_TRANSPOSE",
    "L2NormOptions": "L2_NORMALIZATION",
    "MaximumMinimumOptions": "MAXIMUM MINIMUM",
    "Pool2DOptions": "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
    "RandomOptions": "MULTINOMIAL RANDOM_STANDARD_NORMAL RANDOM_UNIFORM",
    "ReducerOptions": "MEAN SUM REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD",
    "SequenceRNNOptions": "UNIDIRECTIONAL_SEQUENCE_RNN",
}

# LiteRT counts the inputs of these ops, so a file lists even the omitted ones at the end.
_LIST_EVERY_INPUT = (
    *("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"),
    *("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN", "SVDF"),
)
_BASIC_LSTM_INPUTS = 5


@cache
def options_table(op: str) -> str | None:
    """Return the name of a builtin op's options table, or None if it has no table."""
    if op not in schema.codes("BuiltinOperator"):
        return None
    for table, ops in _OPS_BY_TABLE.items():
        if op in ops.split():
            return table
    wanted = op.replace("_", "").lower() + "options"
    tables = (table for union in OPTIONS_UNIONS for table in schema.codes(union))
    return next((table for table in tables if table.lower() == wanted), None)


def listed_inputs(node: Node) -> int:
    """Return how many of the node's inputs a file lists. It lists an omitted one as -1."""
    if node.op == "LSTM" and node.options.kernel_type == "BASIC":
        return _BASIC_LSTM_INPUTS
    if node.op in _LIST_EVERY_INPUT:
        return len(node.inputs)
    return max((i + 1 for i, value in enumerate(node.inputs) if value), default=0)
