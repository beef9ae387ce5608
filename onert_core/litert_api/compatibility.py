"""LiteRT's names for choosing kernels. In onert-core, `backends=` makes that choice."""

import enum
from collections.abc import Mapping
from typing import NoReturn

from onert_core.litert_api.errors import as_builtin
from onert_core.util.errors import Unsupported


class OpResolverType(enum.Enum):
    """LiteRT's kernel sets. `Interpreter` accepts each one, and gives the same results for all."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> NoReturn:
    """Always raise, because a delegate needs LiteRT's own runtime.

    The error is both a `ValueError` and an `OSError`. LiteRT raises those when a delegate or its
    library is missing, so a program that then falls back to the CPU does so here too.

    >>> import onert_core as oc
    >>> try:
    ...     delegates = [oc.load_delegate("libedgetpu.so.1")]
    ... except ValueError:
    ...     delegates = []
    >>> delegates
    []
    """
    problem = f"the delegate {library} cannot be loaded without LiteRT: pass backends= instead."
    raise _NoDelegate(problem)


class _NoDelegate(Unsupported, ValueError, OSError):
    pass


def refuse(what: str, advice: str) -> NoReturn:
    raise as_builtin(Unsupported(f"LiteRT's {what} cannot be loaded: {advice}."), ValueError)
