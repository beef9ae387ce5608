"""All the declarations of one backend, and which of them hold for a node."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from onert_core.ir.graph import Node
from onert_core.numerics.arithmetic import STANDARD, Arithmetic
from onert_core.numerics.declaration import Declaration
from onert_core.numerics.keywords import checked_keywords, contradict
from onert_core.numerics.scope import applies, applies_to_node
from onert_core.spec.op import Op
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import ConfigError, located


class Declarations:
    """Declarations in groups, the strongest first. Within a group, a more specific key is stronger.

    Each keyword comes from the strongest declaration that has it, unless it contradicts a keyword
    of a stronger one. The object is immutable.
    """

    def __init__(self, groups: Iterable[Iterable[Declaration]] = ()) -> None:
        self._groups = [merged for group in groups if (merged := _by_pattern(group))]

    def __iter__(self) -> Iterator[Declaration]:
        return (declaration for group in self._groups for declaration in group.values())

    def __bool__(self) -> bool:
        return bool(self._groups)

    def adding(self, more: Iterable[Declaration]) -> "Declarations":
        """These declarations and more, as one group. Raises `ConfigError` if two contradict."""
        return Declarations([[*self, *more]])

    def overridden_by(self, groups: Iterable[Iterable[Declaration]]) -> "Declarations":
        return Declarations([*groups, *(group.values() for group in self._groups)])

    def for_node(self, node: Node) -> Arithmetic:
        if not self._groups:
            return STANDARD
        found = self._keywords(list(Pattern.matching(node)), type(node.options), node.dtype)
        return Arithmetic(**{key: found[key] for key in found if applies_to_node(key, node)})

    def for_op(self, spec: type[Op], dtype: str) -> Arithmetic:
        """What holds for every node of this op and dtype, such as a generated one."""
        patterns = Pattern(spec.name, dtype), Pattern(spec.name), Pattern(None, dtype), Pattern()
        return Arithmetic(**self._keywords(patterns, spec, dtype))

    def _keywords(self, patterns: Sequence[Pattern], spec: type[Op], dtype: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for group in self._groups:
            for pattern in filter(group.__contains__, patterns):
                for keyword, value in group[pattern].keywords:
                    is_free = not any(contradict(keyword, taken) for taken in found)
                    if is_free and applies(keyword, value, spec, dtype, pattern.names_an_op):
                        found.setdefault(keyword, value)
        return found


def _by_pattern(group: Iterable[Declaration]) -> dict[Pattern, Declaration]:
    """Merge the declarations that have the same key."""
    merged: dict[Pattern, Declaration] = {}
    for new in group:
        old = merged.setdefault(new.pattern, new)
        if old is new:
            continue
        with located(f'"{new.pattern}"'):
            for keyword, value in new.plain_keywords.items():
                if (earlier := old.plain_keywords.get(keyword, value)) != value:
                    raise ConfigError(
                        f"{keyword} is declared as {earlier!r} and as {value!r}. Remove one."
                    )
            keywords = checked_keywords(dict(new.keywords) | dict(old.keywords))
        merged[new.pattern] = old._replace(keywords=tuple(keywords.items()))
    return merged
