"""One declaration: a key that picks nodes, and what it says about them."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from onert_core.numerics.keywords import checked_keywords
from onert_core.numerics.rules import BUILT_IN, rule_name
from onert_core.numerics.scope import WINOGRAD_OPS, applies
from onert_core.spec.op import Op, signatures_by_dtype
from onert_core.spec.pattern import Pattern
from onert_core.specs import builtin_specs
from onert_core.util.errors import ConfigError, located
from onert_core.util.wording import near_miss, suggestion

_MEANT_FOR = {
    **dict.fromkeys(("precision", "accumulate"), ("float32 operands and results", "*:float32")),
    **dict.fromkeys(("algorithm", "tile"), (" and ".join(WINOGRAD_OPS), "CONV_2D:float32")),
    "rule": ("ops that round a quantized result", "*:qint8"),
    "max_error": ("float and quantized results", "LOGISTIC"),
}


class Declaration(NamedTuple):
    pattern: Pattern
    keywords: tuple[tuple[str, Any], ...]
    source: str = ""
    """The config file or setting that holds it. It is empty for the backend's own code."""

    @classmethod
    def parse(
        cls, key: Any, keywords: Any, source: str = "", other_ops: Collection[str] = ()
    ) -> "Declaration":
        """Check a key and its keywords. `other_ops` are valid names, even without a spec.

        Plugins declare while they are being discovered, so this does not ask the registry.
        """
        if not isinstance(key, str):
            raise ConfigError(f'a key is text, such as "CONV_2D:float32" or "*", not {key!r}.')
        specs = _defined_specs()
        with located(f'"{key}"'):
            pattern = Pattern.parse(key, lambda op: _find(op, specs, other_ops))
            if not isinstance(keywords, Mapping):
                example = '{ precision = "float16" }'
                raise ConfigError(f"expected keywords such as {example}, not {keywords!r}.")
            checked = checked_keywords(keywords)
            if pattern.op in specs or not pattern.names_an_op:
                matched = [specs[pattern.op]] if pattern.op else list(specs.values())
                for keyword, value in checked.items():
                    _check_meaning(pattern, matched, keyword, value)
        return cls(pattern, tuple(checked.items()), source)

    @property
    def plain_keywords(self) -> dict[str, Any]:
        """The keywords as JSON or TOML can hold them: a function or a backend by its name."""
        return {
            keyword: rule_name(value) if keyword == "rule" else getattr(value, "name", value)
            for keyword, value in self.keywords
        }

    def as_python(self) -> str:
        """The line that a plugin would hold."""
        pairs = (f"{keyword}={_quoted(value)}" for keyword, value in self.plain_keywords.items())
        return f"backend.declare({_quoted(str(self.pattern))}, {', '.join(pairs)})"

    def as_toml(self) -> str:
        """The line that a `[numerics.NAME]` table would hold."""
        pairs = (f"{keyword} = {_quoted(value)}" for keyword, value in self.plain_keywords.items())
        return f"{_quoted(str(self.pattern))} = {{ {', '.join(pairs)} }}"

    def __str__(self) -> str:
        return self.as_toml() + (f" (from {self.source})" if self.source else "")


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _defined_specs() -> dict[str, type[Op]]:
    """The built-in ops, and the custom ops whose classes exist so far, by name."""
    builtin = builtin_specs()
    specs = dict(builtin)
    for spec in _subclasses(Op):
        if "name" in vars(spec) and hasattr(spec, "signatures") and spec.name not in builtin:
            with suppress(ValueError):  # Another plugin's broken op must not break this one.
                signatures_by_dtype(spec)
                specs[spec.name] = spec
    return specs


def _subclasses(base: type[Op]) -> Iterator[type[Op]]:
    for spec in base.__subclasses__():
        yield spec
        yield from _subclasses(spec)


def _find(op: str, specs: Mapping[str, type[Op]], other_ops: Collection[str]) -> type[Op] | None:
    known = {alias: spec for spec in specs.values() for alias in spec.aliases} | dict(specs)
    if name := op if op in known else near_miss(op, known, likeness=1):
        return known[name]
    if op in other_ops or "." in op:  # A composite has no spec.
        return None
    raise ConfigError(f'no op is called "{op}". {suggestion(op, specs)}')


def _check_meaning(pattern: Pattern, specs: list[type[Op]], keyword: str, value: Any) -> None:
    """Refuse a keyword that would hold for none of the nodes that its key picks."""

    def means_something(value: Any) -> bool:
        return any(
            applies(keyword, value, spec, dtype, pattern.names_an_op)
            for spec in specs
            if pattern.op or not spec.is_composite
            for dtype in signatures_by_dtype(spec)
            if pattern.dtype in (None, dtype)
        )

    if means_something(value):
        return
    if keyword == "rule" and (others := [rule for rule in BUILT_IN if means_something(rule)]):
        choices = ", ".join(map(_quoted, others))
        raise ConfigError(f'it has no rule "{rule_name(value)}". Choose from {choices}.')
    meant_for, example = _MEANT_FOR[keyword]
    raise ConfigError(
        f'{keyword} has no meaning here. It is for {meant_for}, with a key such as "{example}".'
    )
