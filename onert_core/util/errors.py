"""Every error that onert-core raises."""

from typing import Any, Self


class Error(Exception):
    """The base of every error that onert-core raises.

    Code reads the fields below, and never the message. `str()` builds the message from them, as
    "model.tflite: op 3 (ADD) on npu: the reason".
    """

    places: tuple[str, ...] = ()
    """Where it happened, from the outside in: for example a file, and then a key of that file."""
    node: str | None = None
    """The op, or the run of ops, that the backend was working on."""
    backend: str | None = None
    """The name of the backend that failed."""
    _symptom = ""

    def __init__(self, *args: object, symptom: str = "") -> None:
        super().__init__(*args)
        self._symptom = symptom

    @property
    def reason(self) -> str:
        """What went wrong, without where."""
        return super().__str__()

    @property
    def symptom(self) -> str:
        """A short form of the reason that stays the same when shapes and values change."""
        return self._symptom or self.reason.partition("\n")[0]

    def locate(self, where: str) -> Self:
        """Add a place that contains the places known so far."""
        self.places = (where, *self.places)
        return self

    def without(self, *known: str) -> str:
        """The message, for a reader who already knows these places, or this node or backend."""
        text = self.reason
        if self.backend and self.backend not in known and self.node not in known:
            text = f"{self.node} on {self.backend}: {text}"
        for place in reversed(self.places):
            if place not in known and not text.startswith((f"{place}: ", f"{place} ")):
                text = f"{place}: {text}"
        return text

    def __str__(self) -> str:
        return self.without()


class ModelError(Error):
    """A model, or one op's operands and options, break the rules."""


class InputError(Error):
    """Data given to a model or an op cannot be used."""


class ConfigError(Error):
    """A setting is misspelt or malformed, or names something that does not exist."""


class Unsupported(Error):
    """The request is valid, but no installed and selected backend can run it."""


class Decline(Error):
    """Raised by a backend, with its reason, to pass a node on to the next backend."""


class BackendError(Error):
    """A backend raised an exception or returned something malformed."""


class Misbehaved(BackendError):
    """A backend returned the wrong shape or dtype, or changed memory that is not its own."""


class Crashed(BackendError):
    """An isolated backend's process died."""


class TimedOut(BackendError):
    """An isolated backend did not answer in time."""


class Mismatch(Error):
    """A checked result broke its op's accuracy contract. `judgement` has the details."""

    def __init__(self, message: str, judgement: Any = None) -> None:
        super().__init__(message)
        self.judgement = judgement


class located:
    """Add `where` to the places of any `Error` that the block raises.

    It is a class because it is entered for every node, and a generator takes four times as long.
    """

    __slots__ = ("_where",)

    def __init__(self, where: object) -> None:
        self._where = where

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, Error):
            error.locate(str(self._where))


def blame(error: BaseException, node: str, backend: str) -> Error:
    """The error to raise when `backend` raised `error` while it worked on `node`."""
    if isinstance(error, MemoryError):
        error = InputError("there is not enough memory for tensors of this size.")
    failure = as_error(error)
    if failure.backend != backend or failure.places:  # a worker may have named the node already
        line = _line_in_plugin(error)
        symptom = failure._symptom or (line and f"it raised {type(error).__name__}{line}")
        failure.args, failure._symptom = (str(failure),), symptom
        failure.places, failure.node, failure.backend = (), node, backend
    return failure


def as_error(error: BaseException) -> Error:
    """Our own error as it is, and any other exception of a backend as a `BackendError`."""
    if isinstance(error, Error):
        return error
    raised, line = f"it raised {type(error).__name__}", _line_in_plugin(error)
    failure = BackendError(f"{raised}: {error}{line}", symptom=raised + line)
    failure.__cause__ = error
    return failure


def picklable(error: Error) -> Error:
    """A copy for another process, which may be unable to import a plugin's own subclass."""
    ours = next(kind for kind in type(error).__mro__ if kind.__module__ == __name__)
    copy: Error = ours(error.reason)
    copy.places, copy.node, copy.backend = error.places, error.node, error.backend
    copy._symptom = error._symptom
    return copy


def reason_of(error: BaseException) -> str:
    """The message of our own error, or the type and the message of any other exception."""
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


def _line_in_plugin(error: BaseException) -> str:
    """The last line of the plugin's own package in the traceback, not that of a library it uses."""
    from traceback import walk_tb

    lines: dict[str, str] = {}
    for frame, line in walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("onert_core", "contextlib", "__main__"):
            lines[package] = f" (line {line} of {frame.f_globals.get('__name__')})"
    return next(iter(lines.values()), "")
