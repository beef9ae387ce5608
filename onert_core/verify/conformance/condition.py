"""Conditions on the facts of a node, such as `stride_w == 2 and x.shape[1] == 1`.

The text is parsed with Python's grammar, but it is never run as Python.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from onert_core.util.errors import ConfigError

_Term: TypeAlias = Callable[[Mapping[str, Any]], Any]

_MOST_CHARACTERS = 500
_WORDS = {"true": True, "false": False}
_OPERATORS: Mapping[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    # `float` refuses lists and text, which `*` would repeat without a limit.
    ast.Add: lambda a, b: float(a) + float(b),
    ast.Sub: lambda a, b: float(a) - float(b),
    ast.Mult: lambda a, b: float(a) * float(b),
    ast.Div: lambda a, b: float(a) / float(b),
    ast.Mod: lambda a, b: float(a) % float(b),
}


class Condition:
    """A comparison is false for a node that lacks one of its facts, or one of its axes."""

    def __init__(self, text: str) -> None:
        self.names: set[str] = set()
        """The facts that it reads."""
        self._text = text
        if len(text) > _MOST_CHARACTERS:
            raise ConfigError(f"a condition may have {_MOST_CHARACTERS} characters. Split it.")
        try:
            self._holds = self._test(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError):
            example = 'padding == "SAME" and x.shape[1] > 4'
            raise ConfigError(f'"{text}" is not a condition. An example: {example}') from None

    def __call__(self, facts: Mapping[str, Any]) -> bool:
        try:
            return bool(self._holds(facts))
        except (TypeError, ValueError) as error:
            raise ConfigError(f'"{self._text}" mixes values of different types: {error}.') from None

    def _test(self, tree: ast.expr) -> _Term:
        term = self._term(tree)

        def test(facts: Mapping[str, Any]) -> bool:
            try:
                return bool(term(facts))
            except (LookupError, ArithmeticError):
                return False

        return test

    def _term(self, tree: ast.expr) -> _Term:
        match tree:
            case ast.Constant(value=int() | float() | str() as constant):
                return lambda facts: constant
            case ast.Name(id=word) if word in _WORDS:
                return lambda facts: _WORDS[word]
            case ast.Name() | ast.Attribute(value=ast.Name()):
                self.names.add(name := ast.unparse(tree))
                return operator.itemgetter(name)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return self._applied(lambda *values: values, *items)
            case ast.Subscript(value=items_of, slice=index):
                return self._applied(operator.getitem, items_of, index)
            case ast.BoolOp(op=joint, values=parts):
                join, tests = all if isinstance(joint, ast.And) else any, [*map(self._test, parts)]
                return lambda facts: join(test(facts) for test in tests)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return self._applied(_OPERATORS[type(sign)], operand)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return self._applied(_OPERATORS[type(sign)], left, right)
            case ast.Compare(ops=signs) if all(type(sign) in _OPERATORS for sign in signs):
                rows = zip(signs, [tree.left, *tree.comparators], tree.comparators, strict=False)
                links = [self._applied(_OPERATORS[type(sign)], a, b) for sign, a, b in rows]
                return lambda facts: all(link(facts) for link in links)
        raise ConfigError(
            f'a condition cannot hold "{ast.unparse(tree)}". It may hold facts, numbers, quoted '
            "text, lists, indices, + - * / %, comparisons, in, and, or, and not."
        )

    def _applied(self, function: Callable[..., Any], *operands: ast.expr) -> _Term:
        terms = list(map(self._term, operands))
        return lambda facts: function(*(term(facts) for term in terms))
