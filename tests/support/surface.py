"""The public API as lines of text. `python tests/support/surface.py` prints them."""

import dataclasses
import importlib
import inspect

import typer

import onert_core as oc
from onert_core import cli
from onert_core.plugin import hooks
from onert_core.spec.op import option_types
from onert_core.specs import builtin_specs

NAMES = {
    "onert_core": oc.__all__,
    "onert_core.testing": ["assert_conforms", "conformance_suite"],
    "onert_core.formats": [
        "Model",
        "ModelFile",
        "ModelFormat",
        "native_format",
        "read_model",
        "write_model",
    ],
    "onert_core.spec": ["LstmGate", "LstmLayer", "known", "require", "source_folders"],
    "onert_core.accuracy": ["Accumulated", "Contract", "Exact", "Rounded"],
    "onert_core.params": [
        "Params",
        "activation_range",
        "pads",
        "params_of",
        "quantize_multiplier",
        "requantize",
    ],
    "onert_core.draw": ["Draw"],
    "onert_core.dtypes": ["code_range", "is_float"],
}

# What a kernel may read of `node.options`, beside the options: for every op, and for some.
DECLARED = ["dtype_operand", "weights_operand", "state_operands", "replace"]
HELPERS = [
    "axes",
    "bias_operand",
    "channel_axis",
    "dilations",
    "gate_scale",
    "layers",
    "ranges",
    "reduced_axes",
    "rescaled",
    "strides",
    "terms",
    "time_axis",
    "window",
]


def helpers():
    """Each op's name and spec, with each published helper that it has."""
    for op, spec in builtin_specs().items():
        for name in HELPERS:
            if hasattr(spec, name) and name not in option_types(spec):
                yield op, spec, name


def surface():
    lines = []
    for module, names in NAMES.items():
        for name in names:
            lines += _described(f"{module}.{name}", getattr(importlib.import_module(module), name))
    for name in ("register_backends", "register_kernels", "register_ops", "register_formats"):
        lines.append(f"hook {name}{_parameters(getattr(hooks, name))}")
    for name in dir(oc.ops):
        lines.append(f"onert_core.ops.{name}{_parameters(getattr(oc.ops, name), _RESULT_KEYWORDS)}")
    for op, spec, name in helpers():
        lines += _described(f"{op} options.{name}", getattr(spec, name))
    for name, command in typer.main.get_command(cli.app).commands.items():
        flags = (flag for p in command.params for flag in (*p.opts, *p.secondary_opts))
        lines += [f"onert-core {name}", *(f"onert-core {name} {flag}" for flag in flags)]
    return lines


_RESULT_KEYWORDS = ("out_scale", "out_zero_point", "out_dtype")


def _described(name, thing):
    if inspect.isfunction(getattr(thing, "__wrapped__", thing)):
        return [name + _parameters(thing)]
    if not inspect.isclass(thing) or not thing.__module__.startswith("onert_core"):
        return [name]
    if issubclass(thing, Exception):
        return [f"{name} < {thing.__base__.__name__}"]
    fields = [f.name for f in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    lines = [name + (_parameters(thing) if "__init__" in vars(thing) else "")]
    inherited = dir(thing) if thing is oc.Compiler else ()
    for member in sorted({*fields, *vars(thing), *inherited}):
        found = getattr(thing, member, None)
        if not member.startswith("_"):
            is_method = inspect.isroutine(found) and callable(found)
            lines.append(f"{name}.{member}{_parameters(found) if is_method else ''}")
    return lines


def _parameters(function, hidden=()):
    signature = inspect.signature(function)
    parameters = [
        p.replace(
            annotation=p.empty,
            default=... if callable(p.default) and p.default is not p.empty else p.default,
        )
        for p in signature.parameters.values()
        if p.name not in ("self", *hidden)
    ]
    return str(inspect.Signature(parameters))


if __name__ == "__main__":
    print("\n".join(surface()))
