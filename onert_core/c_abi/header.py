"""Rewrite the parts of `onert_core.h` that follow from the specs and from `Params`."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise

from onert_core.c_abi import HEADER, structs
from onert_core.params import Params
from onert_core.spec.op import Op, option_types
from onert_core.spec.option_values import schema_enum

_GENERATED = re.compile(r"(/\* Generated: (\w+)\. [^\n]*\n).*?(/\* End of generated)", re.DOTALL)


def header() -> str:
    """The header's text, with its generated parts brought up to date."""
    parts = {"types": _types(), "params": _params(), "options": _options()}
    return _GENERATED.sub(lambda old: old[1] + parts[old[2]] + old[3], HEADER.read_text("utf-8"))


def _types() -> str:
    return _enum([f"OC_{name.upper()}" for name in structs.TYPES])


def _params() -> str:
    (declaration,) = ast.parse(inspect.getsource(Params)).body
    assert isinstance(declaration, ast.ClassDef)
    c_types = {field.name: f"{field.c_type} " for field in structs.param_fields(Params())}
    lines = []
    for line, following in pairwise([*declaration.body, None]):
        if isinstance(line, ast.AnnAssign):
            name = ast.unparse(line.target)
            if isinstance(following, ast.Expr):
                lines.append(f"    /* {ast.literal_eval(following.value)} */\n")
            lines.append(f"    {c_types.get(name, 'const int32_t *')}{name};\n")
    return "".join(lines)


def _options() -> str:
    checksum = f"#define OC_LAYOUT 0x{structs.layout_checksum():08X}u\n\n"
    enums = (
        _enum([f"{_prefix(name)}{value.upper()}" for value in values])
        for name, values in structs.enums().items()
    )
    return "\n".join([checksum + "".join(enums), *map(_struct, structs.specs_with_options())])


def _struct(spec: type[Op]) -> str:
    lines = []
    for name, hint in option_types(spec).items():
        enum = schema_enum(hint)
        remark = "a type, as OC_INT32" if enum == "TensorType" else enum and f"{_prefix(enum)}..."
        remark = "0 or 1" if hint is bool else remark
        comment = f" /* {remark} */" if remark else ""
        lines.append(f"    {structs.c_type_of(hint)} {name};{comment}\n")
    return f"typedef struct {{\n{''.join(lines)}}} {structs.options_struct(spec)};\n"


def _prefix(enum: str) -> str:
    """`ActivationFunctionType` gives `OC_ACTIVATION_`."""
    short = re.sub("Function|Type|Mode|FullyConnectedOptions", "", enum).replace("RoPE", "Rope")
    return f"OC_{re.sub(r'(?<=.)(?=[A-Z][a-z])', '_', short).upper()}_"


def _enum(names: list[str]) -> str:
    lines = textwrap.fill(", ".join(names), 100, initial_indent="    ", subsequent_indent="    ")
    return f"enum {{\n{lines}\n}};\n"
