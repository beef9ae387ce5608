"""Control flow, variables and hash tables. The core runs these itself."""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar

from onert_core.dtypes import KINDS, Shape, plain_kind
from onert_core.ir.graph import Graph, Node, Value
from onert_core.ir.op_id import OpId
from onert_core.spec.op import Op, TensorType, require
from onert_core.specs import builtin
from onert_core.util import flexbuffer
from onert_core.util.errors import ModelError
from onert_core.util.wording import printable

_ANY = "|".join(KINDS)


class _RunByCore(Op):
    run_by_core = True


class _Calling(_RunByCore):
    """The shapes of the results are those that the body gives when it runs."""

    def infer(self, *arguments: Value) -> list[Shape]:
        return []

    def validate(self, node: Node) -> None:
        for body in node.bodies:
            _require_fit(body, node.inputs, node.outputs)


class _Branching(_Calling):
    def infer(self, selector: Value, *arguments: Value) -> list[Shape]:  # type: ignore[override]
        require(selector.size == 1, f"it branches on {selector!r}, which is not one value")
        return []

    def validate(self, node: Node) -> None:
        require(node.bodies, "it has no branch")
        for body in node.bodies:
            _require_fit(body, node.inputs[1:], node.outputs)


def _require_fit(body: Graph, inputs: Sequence[Any], outputs: Sequence[Value]) -> None:
    for side, ours, theirs in (("takes", inputs, body.inputs), ("gives", outputs, body.outputs)):
        expected, found = ([plain_kind(value.kind) for value in end] for end in (ours, theirs))
        require(
            expected == found,
            f"its subgraph {side} ({', '.join(found)}), not ({', '.join(expected)})",
        )


@builtin("IF")
class If(_Branching):
    """Run one of two subgraphs on the arguments."""

    then_subgraph_index: int = 0
    else_subgraph_index: int = 0

    signatures = (f"bool {_ANY}* -> {_ANY}*",)
    body_options = ("then_subgraph_index", "else_subgraph_index")


@builtin("STABLEHLO_CASE")
class StablehloCase(_Branching):
    """Run the subgraph that an index picks, or the last one if it is out of range."""

    branch_subgraph_indices: tuple[int, ...] = ()

    signatures = (f"i32 {_ANY}* -> {_ANY}*",)
    body_options = ("branch_subgraph_indices",)


@builtin("WHILE")
class While(_Calling):
    """Run the body on its own results for as long as the condition holds for them."""

    cond_subgraph_index: int = 0
    body_subgraph_index: int = 0

    signatures = (f"{_ANY}* -> {_ANY}*",)
    body_options = ("cond_subgraph_index", "body_subgraph_index")

    def validate(self, node: Node) -> None:
        condition, body = node.bodies
        _require_fit(condition, node.inputs, [Value.of("bool", ())])
        _require_fit(body, node.inputs, node.inputs)
        _require_fit(body, node.inputs, node.outputs)


@builtin("CALL")
class Call(_Calling):
    """Run a subgraph."""

    subgraph: int = 0

    signatures = (f"{_ANY}* -> {_ANY}*",)
    body_options = ("subgraph",)
    oracle = "PyTorch"


class Composite(_Calling):
    """A named op whose one body says what it computes, in our own ops.

    A format's composite subclasses this, and overrides `op_id` and `attributes`.
    """

    is_composite = True
    signatures = (f"{_ANY}* -> {_ANY}*",)

    @property
    def attributes(self) -> Mapping[str, Any]:
        """The named op's own options, such as `{"epsilon": 1e-6}`."""
        return {}

    def with_body(self, node: Node, inputs: Sequence[Value]) -> Node:
        """Override this if `builds_body`: return the node with a body that fits only these inputs.

        Its options no longer need a body. It may raise `NeedsData` for one of the inputs. Until
        then, `node.bodies` holds only the subgraphs that the file gives the node, if any.
        """
        return node

    def folding_error(self, inputs: Sequence[Any]) -> Any:
        """How far its first result may move if constants that the body folds are rounded otherwise.

        It is None if the body folds no inexact op, or else an array for these input arrays.
        """
        return None


@lru_cache(maxsize=256)
def _composite_id(name: str, version: int) -> OpId:
    named = OpId.parse(printable(name), version)
    # Without a domain, a composite called ADD would be taken for our own ADD.
    return named if named.domain else named._replace(domain="composite")


@builtin("STABLEHLO_COMPOSITE")
class StablehloComposite(Composite):
    """A named op such as `odml.rms_norm`, with a subgraph that computes it."""

    composite_name: str = ""
    composite_version: int = 0
    decomposition_subgraph_index: int = 0
    composite_attributes: bytes = b""

    body_options = ("decomposition_subgraph_index",)

    @property
    def op_id(self) -> OpId:
        return _composite_id(self.composite_name, self.composite_version)

    @property
    def attributes(self) -> Mapping[str, Any]:
        try:
            return flexbuffer.read_map(self.composite_attributes)
        except (ArithmeticError, LookupError, TypeError, ValueError, RecursionError, struct.error):
            raise ModelError("its attributes are not a valid flexbuffer map.") from None


@builtin("CALL_ONCE")
class CallOnce(_Calling):
    """Run a subgraph that sets up variables and tables, unless it has run already."""

    init_subgraph_index: int = 0

    signatures = ("->",)
    body_options = ("init_subgraph_index",)


@builtin("VAR_HANDLE")
class VarHandle(_RunByCore):
    """The handle of the variable with this name."""

    container: str = ""
    shared_name: str = ""

    signatures = ("-> resource",)

    def infer(self) -> list[Shape]:
        return [()]


@builtin("READ_VARIABLE")
class ReadVariable(_RunByCore):
    """What was last assigned to a variable."""

    signatures = (f"resource -> {_ANY}",)
    dtype_operand: ClassVar[int | None] = None

    def infer(self, handle: Value) -> list[Shape]:
        return []


@builtin("ASSIGN_VARIABLE")
class AssignVariable(_RunByCore):
    """Store a tensor in a variable, where it stays between runs."""

    signatures = (f"resource {_ANY} ->",)
    dtype_operand = 1

    def infer(self, handle: Value, value: Value) -> list[Shape]:
        return []


@builtin("HASHTABLE")
class Hashtable(_RunByCore):
    """The handle of the table with this number."""

    table_id: int = 0
    key_dtype: TensorType = "INT64"
    value_dtype: TensorType = "STRING"

    signatures = ("-> resource",)

    def infer(self) -> list[Shape]:
        return [(1,)]


@builtin("HASHTABLE_IMPORT")
class HashtableImport(_RunByCore):
    """Fill a table, unless it has been filled already. If a key repeats, the first wins."""

    signatures = ("resource i64 string ->", "resource string i64 ->")
    dtype_operand = 1

    def infer(self, table: Value, keys: Value, values: Value) -> list[Shape]:
        require(keys.shape == values.shape, f"the keys are {keys!r} but the values {values!r}")
        return []


@builtin("HASHTABLE_FIND")
class HashtableFind(_RunByCore):
    """Each key's value in a table, or the default."""

    signatures = ("resource i64 string -> string", "resource string i64 -> i64")
    dtype_operand = 1

    def infer(self, table: Value, keys: Value, default: Value) -> list[Shape]:
        require(default.size >= 1, "the default value is empty")
        return [keys.shape]


@builtin("HASHTABLE_SIZE")
class HashtableSize(_RunByCore):
    """The number of keys in a table."""

    signatures = ("resource -> i64",)

    def infer(self, table: Value) -> list[Shape]:
        return [(1,)]
