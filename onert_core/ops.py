"""One function per op: its name in lower case, its inputs in order, its options as keywords.

`out_scale`, `out_zero_point` and `out_dtype` set the result's type where the inputs leave it open.
"""

from collections.abc import Callable
from typing import Any

from onert_core.plugin import registry
from onert_core.runtime.eager.calls import function_name, make_function
from onert_core.spec.op import Op
from onert_core.util.errors import Unsupported
from onert_core.util.wording import suggestion


class _NoSuchOp(Unsupported, AttributeError):
    pass


def _specs() -> dict[str, type[Op]]:
    specs: dict[str, type[Op]] = {}
    for name, spec in registry.all_specs().items():
        if not spec.run_by_core:  # Builtins come first, so a custom `Add` cannot replace `add`.
            specs.setdefault(function_name(name), spec)
    return specs


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("_"):
        raise AttributeError(name)
    specs = _specs()
    if name not in specs:
        if registry.has_spec(name.upper()) and name.islower():
            raise _NoSuchOp(f"{name.upper()} needs a model around it: run one with oc.Runner.")
        raise _NoSuchOp(f'no op is called "{name}". {suggestion(name, specs)}')
    function = globals()[name] = make_function(specs[name])
    return function


def __dir__() -> list[str]:
    return sorted(_specs())
