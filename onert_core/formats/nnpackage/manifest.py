"""Parse an nnpackage's `MANIFEST` and config files."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from onert_core.spec.op import require
from onert_core.util.errors import ModelError, Unsupported
from onert_core.util.files import syntax_problem
from onert_core.util.wording import near_miss, printable

MANIFEST = "metadata/MANIFEST"

_KEYS = (
    *("major-version", "minor-version", "patch-version", "models", "model-types", "configs"),
    *("pkg-inputs", "pkg-outputs", "model-connect"),
)


class Endpoint(NamedTuple):
    model: int
    subgraph: int
    position: int

    def __str__(self) -> str:
        return ":".join(map(str, self))


@dataclass(frozen=True)
class Manifest:
    models: list[str]
    configs: list[str]
    inputs: list[Endpoint]
    outputs: list[Endpoint]
    edges: list[tuple[Endpoint, Endpoint]]


def parse_manifest(text: str) -> Manifest:
    try:
        stored = json.loads(text, object_pairs_hook=_table)
    except (ValueError, RecursionError) as error:
        advice = "JSON takes double quotes, and no comments or trailing commas."
        raise ModelError(f"it is not valid JSON: {syntax_problem(text, error, advice)}") from None
    require(isinstance(stored, dict), 'it must be a JSON object with a "models" list')
    for key in stored.keys() - set(_KEYS):  # Other tools may add keys of their own.
        if nearest := near_miss(key, _KEYS, 0.75):
            raise ModelError(f'no key is called "{printable(key)}". Did you mean "{nearest}"?')
    if (major := str(stored.get("major-version", 1)).strip()) not in ("0", "1"):
        raise Unsupported(f'its major-version is "{printable(major)}", but only 1 can be read.')
    models, kinds = _strings(stored, "models"), _strings(stored, "model-types")
    require(models, 'it names no model. Add "models": ["model.tflite"]')
    inputs, outputs = _endpoints(stored, "pkg-inputs"), _endpoints(stored, "pkg-outputs")
    edges = _edges(stored)
    if not (inputs or outputs or edges):  # The first model is the default, and the only one to run.
        models, kinds = models[:1], kinds[:1]
    for kind in kinds:
        if kind.lower() not in ("tflite", "circle"):
            raise Unsupported(
                f'models of type "{printable(kind)}" cannot be run: only tflite and circle.'
            )
    return Manifest(models, _strings(stored, "configs"), inputs, outputs, edges)


def parse_config(text: str) -> dict[str, str]:
    settings = {}
    for number, line in enumerate(text.splitlines(), 1):
        if content := line.partition("#")[0].strip():
            key, equals, value = content.partition("=")
            require(
                equals, f"line {number} is not of the form key=value: `{printable(content[:60])}`"
            )
            settings[key.strip()] = value.strip().strip("\"'")
    return settings


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower().replace("_", "-")
        require(table.setdefault(name, value) == value, f'it gives "{printable(key)}" twice')
    return table


def _strings(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key) or []
    items = [value] if isinstance(value, str) else value
    require(
        isinstance(items, list) and all(isinstance(item, str) for item in items),
        f'"{key}" must be a list of strings, not {json.dumps(value)[:60]}',
    )
    return [item.strip() for item in items if item.strip()]


def _endpoints(table: Mapping[str, Any], key: str) -> list[Endpoint]:
    texts = _strings(table, key)
    for text in texts:
        require(
            re.fullmatch(r"[0-9]{1,9}( *: *[0-9]{1,9}){2}", text),
            f'"{printable(text)}" in "{key}" is not of the form model:subgraph:index',
        )
    return [Endpoint(*map(int, text.split(":"))) for text in texts]


def _edges(table: Mapping[str, Any]) -> list[tuple[Endpoint, Endpoint]]:
    links = table.get("model-connect") or []
    require(
        isinstance(links, list)
        and all(isinstance(link, dict) and link.keys() == {"from", "to"} for link in links),
        '"model-connect" must be a list of {"from": "0:0:0", "to": ["1:0:0"]}',
    )
    return [
        (a, b) for link in links for a in _endpoints(link, "from") for b in _endpoints(link, "to")
    ]
