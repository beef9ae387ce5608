"""The functions in `oc.ops`. Each call runs a graph of one node, whose plan is cached."""

import inspect
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from onert_core.config import Settings
from onert_core.dtypes import KINDS, STRING, Array, plain_kind
from onert_core.ir.graph import Graph, Node
from onert_core.ir.quantization import Quantization
from onert_core.ir.tensor import Tensor, as_array
from onert_core.runtime import scope
from onert_core.runtime.eager import arguments as eager_types
from onert_core.runtime.session import Session
from onert_core.spec.nodes import make_node, pad_operands
from onert_core.spec.op import NeedsData, Op, operands, option_types
from onert_core.spec.signature import parse
from onert_core.util.errors import InputError, ModelError, located
from onert_core.util.locks import fork_safe
from onert_core.util.recent import Recent, contents_key
from onert_core.util.wording import suggestion

RESULT_KEYWORDS = ("out_scale", "out_zero_point", "out_dtype")
_PLANS_PER_CALL = 64
_NUMBERS = (int, float, np.number, np.bool_)


def function_name(op: str) -> str:
    return op.lower()


def make_function(spec: type[Op]) -> Callable[..., Any]:
    """The Python function for an op. It caches plans by the shapes, types and options given."""
    active, outermost = scope.active.get, scope.outermost
    signature = eager_signature(spec)
    operand_names = {parameter.name for parameter in operands(spec)}

    def call(*arguments: Any, **keywords: Any) -> Any:
        key: tuple[Any, ...] = (spec,)
        if keywords:
            if not operand_names.isdisjoint(keywords):
                arguments, keywords = _bind(spec, signature, arguments, keywords)
            key += (*keywords, *map(_option_key, keywords.values()))
        for argument in arguments:
            if type(argument) is ndarray and argument.flags.carray:
                key += (argument.shape, argument.dtype)
            else:
                key += (_argument_key(argument),)
        current = active() or outermost()
        planned = current.plans.get(key)
        if planned is None:
            with located(spec.name):
                planned = _PreparedCall(spec, arguments, keywords, current.settings)
            current.plans.remember(key, planned)
        return planned.run(*arguments)

    call.__name__ = call.__qualname__ = function_name(spec.name)
    call.__module__, call.__doc__ = "onert_core.ops", spec.__doc__
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def eager_signature(spec: type[Op]) -> inspect.Signature:
    """The operands come in the file format's order. Options and the result's type are keywords."""
    empty, keyword = inspect.Parameter.empty, inspect.Parameter.KEYWORD_ONLY
    shapes = [parse(text) for text in spec.signatures]
    parameters, may_omit = [], True
    for position, operand in reversed(list(enumerate(operands(spec)))):
        optional = any(position >= len(s.inputs) or s.inputs[position].optional for s in shapes)
        may_omit = may_omit and optional and operand.kind is not operand.VAR_POSITIONAL
        parameters.append(operand.replace(annotation=empty, default=None if may_omit else empty))
    parameters.reverse()
    defaults = {key: getattr(spec, key, empty) for key in option_types(spec)}
    defaults |= dict.fromkeys(RESULT_KEYWORDS)
    parameters += [inspect.Parameter(key, keyword, default=v) for key, v in defaults.items()]
    return inspect.Signature(parameters)


class _PreparedCall:
    """Runs the calls of an op that have the same shapes, types and options.

    If the result's shape depends on an operand's data, as in RESHAPE, that operand is made a
    constant. Each different value of it then gets its own plan.
    """

    def __init__(
        self,
        spec: type[Op],
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        settings: Settings,
    ) -> None:
        self._options = spec(**{k: v for k, v in keywords.items() if k not in RESULT_KEYWORDS})
        self._result = _result_type(spec, keywords)
        self._settings = settings
        self._values = eager_types.describe(spec, arguments)
        self._dtypes = [value and value.dtype for value in self._values]
        self._constants: list[int] = []
        self._plans = Recent[Callable[..., Any]](_PLANS_PER_CALL)
        plan = self._plan(arguments, self._arrays(arguments))
        to_convert = [
            position
            for position, given in enumerate(arguments)
            if position in self._constants or not _is_canonical(given, self._dtypes[position])
        ]
        self.run = self._convert_and_run if to_convert else plan
        if to_convert and all(isinstance(arguments[position], _NUMBERS) for position in to_convert):
            self.run = self._with_cached_numbers(to_convert)

    def _convert_and_run(self, *arguments: Any) -> Any:
        plan, arrays = self._prepare(arguments)
        return plan(*[arrays[position] for position in self._fed])

    def _with_cached_numbers(self, positions: Sequence[int]) -> Callable[..., Any]:
        """Reuse the last conversion of Python numbers, since it takes longer than a small op."""
        last: tuple[Any, Any, Any] = (), None, {}

        def run(*arguments: Any) -> Any:
            nonlocal last
            numbers, plan, converted = last
            for position in positions:
                if plan is None or arguments[position] is not numbers[position]:
                    plan, arrays = self._prepare(arguments)
                    converted = {each: arrays[each] for each in positions}
                    last = {each: arguments[each] for each in positions}, plan, converted
                    break
            return plan(*[converted[i] if i in converted else arguments[i] for i in self._fed])

        return run

    def _prepare(self, arguments: Sequence[Any]) -> tuple[Callable[..., Any], list[Any]]:
        arrays = self._arrays(arguments)
        plan = self._plans.get(tuple([contents_key(arrays[i]) for i in self._constants]))
        if plan is None:
            with located(self._options.name):
                plan = self._plan(arguments, arrays)
        return plan, arrays

    def _arrays(self, arguments: Sequence[Any]) -> list[Any]:
        return [
            None if given is None else eager_types.to_array(given, dtype)
            for given, dtype in zip(arguments, self._dtypes, strict=True)
        ]

    def _plan(self, arguments: Sequence[Any], arrays: Sequence[Any]) -> Callable[..., Any]:
        node = self._node(arrays)
        self._fed = [i for i, value in enumerate(node.inputs) if value and value.data is None]
        graph = Graph((node,), tuple(node.inputs[i] for i in self._fed), node.outputs)
        wrappers = [eager_types.wrapper(arguments, value) for value in node.outputs]
        plan = _as_function(Session(graph, self._settings, eager=True), wrappers, node)
        return self._plans.remember(tuple(contents_key(arrays[i]) for i in self._constants), plan)

    def _node(self, arrays: Sequence[Any]) -> Node:
        while True:
            inputs = [
                value.holding(arrays[i].copy()) if value and i in self._constants else value
                for i, value in enumerate(self._values)
            ]
            try:
                node = make_node(
                    self._options, pad_operands(type(self._options), inputs), *self._result
                )
                return replace(node, index=-1)
            except NeedsData as missing:
                self._constants.append(inputs.index(missing.value))


def _is_canonical(given: Any, dtype: Any) -> bool:
    return type(given) is ndarray and given.flags.carray and given.dtype == dtype != STRING


def _as_function(session: Session, wrappers: Sequence[Any], node: Node) -> Callable[..., Any]:
    lock, direct, step = fork_safe(threading.Lock()), session.direct, session.step
    several = len(wrappers) != 1 or any(
        slot.repeats for slot in parse(node.options.signatures[0]).outputs
    )
    plain = not several and wrappers[0] is None

    def run(*arrays: Array) -> Any:
        with lock:
            if direct is None or step is None:
                results: Sequence[Array] = session.run(arrays)
            else:
                try:
                    results = direct(*arrays)
                except Exception as error:
                    raise step.blame(error)  # noqa: B904  (blame sets the cause)
        if plain:
            return results[0]
        wrapped = [
            wrap(item) if wrap else item for wrap, item in zip(wrappers, results, strict=True)
        ]
        return tuple(wrapped) if several else wrapped[0]

    return run


def _result_type(
    spec: type[Op], keywords: Mapping[str, Any]
) -> tuple[list[str] | None, Quantization | None]:
    scale, zero_point, dtype = (keywords.get(key) for key in RESULT_KEYWORDS)
    quantization = None
    if scale is not None:
        quantization = Quantization.of(scale, 0 if zero_point is None else zero_point)
    elif zero_point is not None:
        raise ModelError("out_zero_point needs out_scale too.")
    if dtype is None:
        return None, quantization
    try:
        kind = dtype if dtype in KINDS else np.dtype(dtype).name
    except TypeError:
        raise ModelError(f'no dtype is called "{dtype}". {suggestion(str(dtype), KINDS)}') from None
    quantized = f"q{plain_kind(kind)}"
    return [quantized if quantization and quantized in KINDS else kind], quantization


def _bind(
    spec: type[Op], signature: inspect.Signature, arguments: Sequence[Any], keywords: Any
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Move operands that were given by name to their positions."""
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{function_name(spec.name)}{signature}: {error}.") from None
    options = {key: value for key, value in keywords.items() if key not in _names(spec)}
    bound.apply_defaults()
    return bound.args, options


def _names(spec: type[Op]) -> list[str]:
    return [parameter.name for parameter in operands(spec)]


def _argument_key(argument: Any) -> object:
    if argument is None or isinstance(argument, _NUMBERS):
        return type(argument)
    array = as_array(argument)
    quantization = argument.quantization if isinstance(argument, Tensor) else None
    return type(argument), array.shape, array.dtype, quantization and quantization.key


def _option_key(value: Any) -> Hashable:
    return value if isinstance(value, int | float | str | type) else repr(value)
