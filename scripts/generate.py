"""Rewrite the files that follow from the op specs: they are listed in `GENERATED`."""

import inspect
import typing
from pathlib import Path
from typing import Any

from onert_core.c_abi import HEADER
from onert_core.c_abi.header import header
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.runtime.eager.calls import RESULT_KEYWORDS, eager_signature, function_name
from onert_core.spec.op import Op, option_types, signatures_by_dtype
from onert_core.spec.option_values import schema_enum
from onert_core.specs import builtin_specs

ROOT = Path(__file__).resolve().parent.parent
BACKENDS = ("cpu_numpy", "cpu_torch", "cpu_llvm")

STUB_HEAD = """\
# Generated from the op specs by scripts/generate.py, so that editors can see the signatures.
# fmt: off
# ruff: noqa: E501
from collections.abc import Callable, Sequence
from typing import Any, Literal

def __getattr__(name: str) -> Callable[..., Any]: ...
"""

FAMILIES_HEAD = """\
\"""The module that declares each op. Generated from the op specs by scripts/generate.py.\"""

"""

TABLE_HEAD = """\
# Supported ops

Generated from the registry by `scripts/generate.py`; a test keeps it current.
`onert-core ops -b NAME` shows the same for any backend.

- A backend's column gives the dtypes that it claims: all of the op's, or those listed. It may still
  decline a node, and `onert-core explain` then says why.
- The core itself runs control flow, variables and hash tables. Those ops need a model around them,
  so they have no eager function.
- The last column is what our kernels are tested against: LiteRT's reference kernels or, for the
  ops that LiteRT lacks, PyTorch's own modules. A dtype that LiteRT lacks is tested against its
  float32 kernel, on numbers that both types hold. No public runtime has the BCQ ops, so their
  arithmetic is tested, but the order of their bits is our assumption.

| Op | Dtypes | cpu_numpy | cpu_torch | cpu_llvm | Tested against |
|---|---|---|---|---|---|
"""


def stub() -> str:
    specs = [spec for spec in builtin_specs().values() if not spec.run_by_core]
    return STUB_HEAD + "".join(map(_stub_function, specs))


def families() -> str:
    modules = {name: spec.__module__.rpartition(".")[2] for name, spec in builtin_specs().items()}
    lines = "".join(f'    "{name}": "{module}",\n' for name, module in modules.items())
    return f"{FAMILIES_HEAD}FAMILIES = {{\n{lines}}}\n"


def support_table() -> str:
    backends = [registry.get_backend(name) for name in BACKENDS]
    return TABLE_HEAD + "".join(_table_row(spec, backends) for spec in builtin_specs().values())


def _stub_function(spec: type[Op]) -> str:
    parts, starred = [], False
    for name, parameter in eager_signature(spec).parameters.items():
        is_option = parameter.kind is parameter.KEYWORD_ONLY
        if is_option and not starred:
            parts.append("*")
        repeats = parameter.kind is parameter.VAR_POSITIONAL
        starred = starred or is_option or repeats
        hint = (
            _annotation(option_types(spec)[name])
            if is_option and name not in RESULT_KEYWORDS
            else "Any"
        )
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        parts.append(f"{'*' * repeats}{name}: {hint}{default}")
    summary = " ".join((inspect.getdoc(spec) or "").split("\n\n")[0].split())
    return f'def {function_name(spec.name)}({", ".join(parts)}) -> Any:\n    """{summary}"""\n'


def _annotation(hint: Any) -> str:
    if schema_enum(hint):
        hint = hint.__origin__
    if typing.get_origin(hint) is tuple:
        return f"Sequence[{_annotation(typing.get_args(hint)[0])}]"
    return hint.__name__ if isinstance(hint, type) else str(hint).removeprefix("typing.")


def _table_row(spec: type[Op], backends: list[Backend]) -> str:
    name = spec.name + "".join(f" (also `{alias}`)" for alias in spec.aliases)
    dtypes = list(signatures_by_dtype(spec))
    cells = ["", *["core"] * len(backends)]
    if not spec.run_by_core:
        claims = [[d for d in dtypes if backend.claims(spec.name, d)] for backend in backends]
        cells = [" ".join(dtypes), *("all" if c == dtypes else " ".join(c) or "-" for c in claims)]
    return f"| {' | '.join([name, *cells, spec.oracle])} |\n"


GENERATED = {
    ROOT / "onert_core/ops.pyi": stub,
    ROOT / "onert_core/specs/families.py": families,
    ROOT / "docs/ops.md": support_table,
    HEADER: header,
}

if __name__ == "__main__":
    for path, content in GENERATED.items():
        path.write_text(content())
