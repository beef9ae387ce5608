"""Check a node against ONNX's own definition of its op, and find the types of its results."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import onnx
from onnx.checker import ValidationError
from onnx.defs import OpSchema
from onnx.shape_inference import InferenceError

from onert_core.formats.onnx.names import DEFAULT_DOMAIN
from onert_core.formats.onnx.tensors import KINDS, code_of_kind, kind_of_code, named_type
from onert_core.ir.graph import Value
from onert_core.spec.op import require
from onert_core.util.errors import ModelError, Unsupported
from onert_core.util.wording import printable

OLDEST_OPSET, NEWEST_OPSET = 7, 29

_OPTIONAL = OpSchema.FormalParameterOption.Optional
_VARIADIC = OpSchema.FormalParameterOption.Variadic
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype", "stash_type")
_USUAL_TYPES = {
    "INT": "K N bits block_size accuracy_level axis opset channels_last transA transB hidden_size",
    "FLOAT": "alpha clip",
    "FLOATS": "activation_alpha activation_beta",
    "STRINGS": "activations",
}
"""The types of the attributes that we read from the ops of other domains."""


@lru_cache(maxsize=1024)
def find_schema(domain: str, op_type: str, opset: int) -> OpSchema | None:
    """The definition of an op of the default domain, as it stands in this opset."""
    if domain != DEFAULT_DOMAIN or not op_type.isidentifier():
        return None
    try:
        return onnx.defs.get_schema(op_type, opset)
    except onnx.defs.SchemaError:
        return None


def check_attributes(schema: OpSchema, node: onnx.NodeProto, only_shared: bool = False) -> None:
    """With `only_shared`, the node is of a related op, which may have more attributes."""
    declared, given = schema.attributes, {attribute.name for attribute in node.attribute}
    for attribute in node.attribute:
        name = printable(attribute.name)
        if only_shared and name not in declared:
            continue
        require(name in declared, f'version {schema.since_version} has no attribute "{name}"')
        wanted: Any = declared[name].type
        require(attribute.type == int(wanted), f'its attribute "{name}" must be {wanted.name}')
    for name, attribute in declared.items():
        require(name in given or not attribute.required, f'it lacks the attribute "{name}"')


def check_without_schema(convert: Callable[..., object], node: onnx.NodeProto) -> None:
    """Check a node of another domain against its converter's parameters."""
    for attribute in node.attribute:
        for wanted, names in _USUAL_TYPES.items():
            fits = attribute.type == onnx.AttributeProto.AttributeType.Value(wanted)
            if attribute.name in names.split():
                require(fits, f'its attribute "{attribute.name}" must be {wanted}')
    _, *parameters = inspect.signature(convert).parameters.values()
    if parameters[-1].kind is not inspect.Parameter.VAR_POSITIONAL:
        count, most = len(node.input), len(parameters)
        require(count <= most, f"it has {count} inputs, but may have at most {most}")
        for parameter, name in zip_longest(parameters, node.input):
            require(name or parameter.default is None, f'its input "{parameter.name}" is missing')


def default_attributes(schema: OpSchema) -> list[onnx.AttributeProto]:
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    return [default for default in defaults if default.name]


def bind_types(schema: OpSchema, inputs: Sequence[Value | None], results: int) -> dict[str, str]:
    """Check the operands' number and types. Returns the kind of each type variable, such as T."""
    for side, count, least, most in (
        ("inputs", len(inputs), schema.min_input, schema.max_input),
        ("outputs", results, schema.min_output, schema.max_output),
    ):
        require(count >= least, f"it has {count} {side}, but needs at least {least}")
        require(count <= most, f"it has {count} {side}, but may have at most {most}")
    bound: dict[str, str] = {}
    for formal, value in zip(_one_per_operand(schema.inputs, len(inputs)), inputs, strict=True):
        if value is None:
            require(formal.option == _OPTIONAL, f'its input "{formal.name}" is missing')
        elif formal.option != _VARIADIC or formal.is_homogeneous:
            kind = bound.get(formal.type_str)
            allowed = [kind] if kind else _allowed_kinds(formal)
            if value.kind not in allowed:
                raise ModelError(
                    f'its input "{formal.name}" is {value.kind}, '
                    f"but must be {' or '.join(allowed) or formal.type_str}."
                )
            bound[formal.type_str] = value.kind
    return bound


def result_kinds(
    schema: OpSchema, bound: Mapping[str, str], attributes: Mapping[str, Any], count: int
) -> list[str]:
    """A result has the type of an input, the only one allowed, or one that an attribute names."""

    def kind_of(formal: OpSchema.FormalParameter) -> str:
        if formal.type_str in bound:
            return bound[formal.type_str]
        if not (allowed := _allowed_kinds(formal)):
            raise Unsupported(f"results of type {formal.type_str} are not supported.")
        if len(allowed) == 1:
            return allowed[0]
        code = next((attributes[name] for name in _TYPE_ATTRIBUTES if attributes.get(name)), None)
        kind = kind_of_code(code) if code else next(iter(bound.values()), "float32")
        require(kind in allowed, f'its output "{formal.name}" cannot be {kind}')
        return kind

    return [kind_of(formal) for formal in _one_per_operand(schema.outputs, count)]


def has_function(schema: OpSchema) -> bool:
    """Whether ONNX defines this op in terms of other ops."""
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


def function_of(
    schema: Any, node: onnx.NodeProto, opset: int, inputs: Sequence[Value | None]
) -> onnx.FunctionProto:
    """ONNX's own definition of this node in terms of other ops."""
    fixed, varying = (
        schema.function_opset_versions,
        schema.context_dependent_function_opset_versions,
    )
    versions = [*fixed, *varying]
    version = max((v for v in versions if v <= opset), default=min(versions))
    if version in varying:
        types = [_type_proto(value).SerializeToString() for value in inputs]
        build = schema.get_context_dependent_function_with_opset_version
        try:
            raw = build(version, node.SerializeToString(), types)
        except (InferenceError, ValidationError, RuntimeError) as error:
            raise ModelError(f"ONNX rejects it: {printable(str(error))}") from None
    else:
        raw = schema.get_function_with_opset_version(version)
    function = onnx.FunctionProto.FromString(raw)
    require(function.node, f"ONNX does not define it for these attributes and {list(inputs)}")
    return function


def _type_proto(value: Value | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    return onnx.helper.make_tensor_type_proto(code_of_kind(value.kind), value.shape)


def _allowed_kinds(formal: OpSchema.FormalParameter) -> list[str]:
    names = {named_type(name[7:-1]) for name in formal.types if name.startswith("tensor(")}
    return [kind for kind in KINDS if kind in names]


def _one_per_operand(formals: Sequence[Any], count: int) -> list[Any]:
    """One parameter for each operand. The last one repeats."""
    return [formals[min(position, len(formals) - 1)] for position in range(count)]
