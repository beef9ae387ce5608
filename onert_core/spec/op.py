"""How an op is declared. One declaration serves reading, selection, eager calls and testing."""

import inspect
import math
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeAlias,
    TypeVar,
    dataclass_transform,
)

import numpy as np

from onert_core.accuracy import Contract, Exact
from onert_core.draw import Draw
from onert_core.dtypes import QUANTIZED_KINDS, Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.op_id import OpId
from onert_core.ir.quantization import Quantization
from onert_core.spec.option_values import coerce
from onert_core.spec.signature import Signature, parse
from onert_core.util import flexbuffer
from onert_core.util.errors import ModelError
from onert_core.util.wording import suggestion

# An enum option lists its valid values, and then gives the name of its enum in the schema.
Activation: TypeAlias = Annotated[
    Literal["NONE", "RELU", "RELU_N1_TO_1", "RELU6"], "ActivationFunctionType"
]
Padding: TypeAlias = Annotated[Literal["SAME", "VALID"], "Padding"]
TensorType: TypeAlias = Annotated[str, "TensorType"]

Example: TypeAlias = tuple["Op", Sequence[Value | None]]
"""Options and operands that make a valid node."""

_T = TypeVar("_T")


class NeedsData(Exception):
    """A shape depends on a value that is not known yet. The runtime plans the rest later."""

    def __init__(self, value: Value) -> None:
        self.value = value


def known(value: Value) -> Array:
    """Return the data of an operand that decides a shape. Backends see it as a constant.

    >>> known(Value.of("int32", [2], data=np.array([4, 3]))).tolist()
    [4, 3]
    """
    if value.data is None:
        raise NeedsData(value)
    return value.data


def require(condition: object, problem: str) -> None:
    """Raise `ModelError` with `problem` as its message, unless the condition is true.

    >>> require(3 % 2 == 0, "the depth is 3, but must be even")
    Traceback (most recent call last):
    onert_core.util.errors.ModelError: the depth is 3, but must be even.
    """
    if not condition:
        raise ModelError(f"{problem}.")


def broadcast(*values: Value) -> Shape:
    """Return the shape that these values broadcast to, by NumPy's rules."""
    try:
        return np.broadcast_shapes(*(value.shape for value in values))
    except ValueError:
        shapes = " and ".join(str(list(value.shape)) for value in values)
        raise ModelError(
            f"the shapes {shapes} do not broadcast: from the last axis on, "
            "extents must be equal or 1."
        ) from None


def positive_axis(axis: int, rank: int) -> int:
    """Check an axis, which may count from the end, and return its position from the start."""
    require(-rank <= axis < rank, f"axis {axis} is outside {-rank} to {rank - 1}")
    return int(axis) % rank


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Op:
    """The declaration of an op, also called its spec.

    The annotated fields of a subclass are the op's options, and an instance holds one value for
    each. The parameters of `infer` name the op's operands.
    """

    name: ClassVar[str]
    """The full name. An op of another domain has the domain in front, as in `ai.onnx.Add`."""
    aliases: ClassVar[tuple[str, ...]] = ()
    """Other custom codes under which a model file may hold this op."""
    version: ClassVar[int] = 1
    """The version of a node that no model file gave a version."""

    signatures: ClassVar[Sequence[str]]
    accuracy: ClassVar[Contract] = Exact()

    # These two are `Any` and not `int | None`, so that a kernel can index with them directly.
    dtype_operand: ClassVar[Any] = 0
    """The position of the input that gives a node its dtype. None means the first result."""
    weights_operand: ClassVar[Any] = None
    """The position of the weights. A float node with quantized weights has the dtype `hybrid`."""
    state_operands: ClassVar[tuple[int, ...]] = ()
    """The positions of the inputs that hold state. Their new values are the last results."""
    result_type_option: ClassVar[str | None] = None
    """The option that names the type of the last result."""
    body_options: ClassVar[tuple[str, ...]] = ()
    """The options that hold the index of a subgraph, or a tuple of such indices."""

    on_codes: ClassVar[bool] = False
    """True if the op only moves or compares quantized codes, so its results keep their scale."""
    core_axes: ClassVar[Any] = None
    """How many last axes the op works on, if it only broadcasts over the others: 0 if elementwise.

    The judge then bounds a large result in blocks. The op must have one result.
    """
    reads_data: ClassVar[bool] = True
    """False if the results depend only on the shapes of the inputs."""
    random: ClassVar[bool] = False
    oracle: ClassVar[str] = "LiteRT"
    """What our kernels are tested against. It is "PyTorch" for an op that LiteRT lacks."""
    default_cases: ClassVar[int] = 200
    """How many cases `conform` runs for each dtype. Ops with many fast paths need more."""
    may_repeat_operand: ClassVar[bool] = False
    """True if a test case stays valid when an operand replaces an earlier one of its type."""
    run_by_core: ClassVar[bool] = False
    """True for control flow and resources. The core runs these ops, and no backend does."""
    is_composite: ClassVar[bool] = False
    """True for a named op with a body. The core runs the body, unless a backend takes it whole."""
    builds_body: ClassVar[bool] = False
    """True for a composite whose body is not stored, but built for each set of inputs."""

    def __init__(self, **options: Any) -> None:
        fields = option_types(type(self))
        for key, value in options.items():
            if key not in fields:
                known_ones = suggestion(key, fields) if fields else "It has none."
                raise ModelError(f'{self.name} has no option "{key}". {known_ones}')
            self.__dict__[key] = coerce(key, value, fields[key])
        for key in fields:
            require(hasattr(self, key), f'{self.name} needs the option "{key}"')

    infer: ClassVar[Callable[..., Sequence[Shape]]]
    """`infer(self, x, y, ...)` checks operands and options, and gives each result's shape."""

    example: ClassVar[Callable[..., Example]]
    """The class method `example(cls, draw, x, y, ...)` draws a case for these operand kinds."""

    def completed(self, node: Node) -> Node:
        """Return the node with its options and its results made to agree.

        Some facts, such as the type of a result, can be given in either place.
        """
        return node

    def result_shapes(self, node: Node, inputs: Sequence[Any]) -> Sequence[Shape]:
        """Return `infer`'s shapes. Override this if the node's declared shapes also matter."""
        return self.infer(*inputs)

    def validate(self, node: Node) -> None:
        """Check what `infer` cannot see: the results' quantization, intermediates and bodies."""

    def contract(self, node: Node) -> Contract:
        """Return the contract that says how large an error this node's results may have."""
        return self.accuracy

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        """Return the quantization that the op requires for a result of this kind, if any."""
        if self.on_codes:
            return next((v.quantization for v in inputs if v and v.kind == kind), None)
        return None

    def complete_example(self, draw: Draw, node: Node) -> Node:
        """Add what an example node needs besides operands, such as bodies or intermediates."""
        return node

    def case_facts(self, node: Node) -> dict[str, Any]:
        """Name what kernels branch on besides options and kinds. An integer is an axis length.

        Test cases are chosen to cover the combinations of these facts.
        """
        main = node.outputs[0] if self.dtype_operand is None else node.inputs[self.dtype_operand]
        *outer, last = main.shape or (1,)
        return {"last_axis": last, "other_axes": math.prod(outer)}

    @classmethod
    def from_custom(cls, raw: bytes) -> Self:
        """Read a custom op's options. Override this if they are not a flexbuffer map."""
        fields = option_types(cls)
        return cls(**flexbuffer.read_map(raw, fields)) if fields else cls()

    def to_custom(self) -> bytes:
        """Write a custom op's options, so that `from_custom` can read them."""
        return flexbuffer.write_map(self.as_dict())

    @property
    def op_id(self) -> OpId:
        """The op's domain, name and version. Override this if the options decide them."""
        return _declared_id(type(self))

    @property
    def needs_body(self) -> bool:
        """Whether it `builds_body`, and has not done so yet."""
        return False

    def as_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in option_types(type(self))}

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self.as_dict() | changes)

    @classmethod
    def dtype_for(cls, inputs: Sequence[str | None], outputs: Sequence[str]) -> str:
        """Return the dtype of a node whose operands have these kinds."""
        position, weights = cls.dtype_operand, cls.weights_operand
        named = outputs[:1] if position is None else inputs[position : position + 1]
        kind = next(iter(named), None) or "none"
        if weights is not None and kind == "float32" and inputs[weights] in QUANTIZED_KINDS:
            return "hybrid"
        return kind

    if TYPE_CHECKING:
        # A kernel gets its options as an `Op`, and reads fields that only the subclass declares.
        def __getattr__(self, key: str) -> Any: ...

    def __setattr__(self, key: str, value: object) -> None:
        raise AttributeError("options are immutable: use replace()")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.as_dict() == self.as_dict()

    def __hash__(self) -> int:
        return hash((self.name, *self.as_dict().values()))

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.as_dict().items())})"


def _per_spec(function: Callable[[type[Op]], _T]) -> Callable[[type[Op]], _T]:
    """Apply `functools.cache`, whose type hints do not accept a class as an argument."""
    return typing.cast(Any, cache(function))


@_per_spec
def _declared_id(spec: type[Op]) -> OpId:
    return OpId.parse(spec.name, spec.version)


@_per_spec
def option_types(spec: type[Op]) -> Mapping[str, Any]:
    """Return the annotation of each option, by the option's name."""
    declared: dict[str, Any] = {}
    for base in reversed(spec.__mro__):
        if base not in Op.__mro__:
            declared |= inspect.get_annotations(base, eval_str=True)
    return {
        k: hint for k, hint in declared.items() if ClassVar not in (hint, typing.get_origin(hint))
    }


@_per_spec
def operands(spec: type[Op]) -> tuple[inspect.Parameter, ...]:
    return tuple(inspect.signature(spec.infer).parameters.values())[1:]


@_per_spec
def signatures_by_dtype(spec: type[Op]) -> Mapping[str, Sequence[Signature]]:
    """Return each of the op's dtypes, with the signatures that give a node that dtype."""
    found: dict[str, list[Signature]] = {}
    deciding = [p for p in (spec.dtype_operand, spec.weights_operand) if p is not None]
    for signature in map(parse, spec.signatures):
        results = signature.outputs[0].kinds if signature.outputs else ("none",)
        for inputs in signature.alternatives(*deciding):
            for dtype in dict.fromkeys(spec.dtype_for(inputs, [result]) for result in results):
                if signature not in found.setdefault(dtype, []):
                    found[dtype].append(signature)
    return found
