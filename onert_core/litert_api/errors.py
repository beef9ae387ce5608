"""Raise errors that are both an `oc.Error` and the built-in type that LiteRT raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from onert_core.util.errors import Error, InputError


def value_error(message: str) -> Error:
    return as_builtin(InputError(message), ValueError)


def runtime_error(message: str) -> Error:
    return as_builtin(InputError(message), RuntimeError)


@contextmanager
def raised_as(*builtins: type[Exception]) -> Iterator[None]:
    """Make each `oc.Error` from the block an instance of `builtins` too."""
    try:
        yield
    except Error as error:
        raise as_builtin(error, *builtins) from error.__cause__


def as_builtin(error: Error, *builtins: type[Exception]) -> Error:
    """A copy of `error` that keeps its class and fields, and is an instance of `builtins` too."""
    if isinstance(error, builtins):
        return error
    return _rebuild(type(error), builtins, error.args, vars(error)).with_traceback(
        error.__traceback__
    )


def _rebuild(
    kind: type, builtins: tuple[type, ...], args: tuple[Any, ...], fields: dict[str, Any]
) -> Error:
    combined = _combined(kind, builtins)
    error = combined.__new__(combined)
    error.args = args
    vars(error).update(fields)
    return error


@cache
def _combined(kind: type, builtins: tuple[type, ...]) -> type[Error]:
    def reduce(error: Error) -> tuple[Any, ...]:
        """Process pools pickle errors, and pickle cannot find this class by its name."""
        return _rebuild, (kind, builtins, error.args, vars(error))

    members = {"__reduce__": reduce, "__module__": kind.__module__}
    return type(kind.__name__, (kind, *builtins), members)
