"""Read and check a campaign file."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from onert_core.config.file import read_toml
from onert_core.config.numerics import Numerics
from onert_core.config.source import split_list
from onert_core.inputs import Preparation
from onert_core.inputs.preparation import PIXEL_SCALINGS, Resize
from onert_core.plugin.definition import DEFINITION
from onert_core.util.errors import ConfigError, located
from onert_core.util.tables import Readers, plain_key, read_flag, read_table
from onert_core.util.versions import CAMPAIGN_FILE, check_format
from onert_core.util.wording import suggestion

_ALL_OPS = "all"
_GOES_WITH = {"inputs": "models", "cases": "ops"}


@dataclass(frozen=True)
class JudgeSettings:
    """The arguments that every task passes to `diff` or `conform`."""

    reference: str = DEFINITION
    isolate: bool = False
    timeout: float | None = None
    exact: bool = False
    numerics: Numerics | None = None


@dataclass(frozen=True)
class Campaign:
    file: Path
    backends: tuple[str, ...]
    out: Path
    judging: JudgeSettings
    preparation: Preparation
    models: tuple[str, ...] = ()
    inputs: int | Path = 1
    ops: tuple[str, ...] = ()
    cases: int | None = None
    """None stands for each op's own default, as in `conform`."""
    graphs: int = 0
    seed: int = 0
    task_timeout: float = 1800.0

    @property
    def op_patterns(self) -> tuple[str, ...] | None:
        """The `ops` argument of `conform`. None means every op that a backend claims."""
        return None if _ALL_OPS in map(str.casefold, self.ops) else self.ops

    @property
    def task_files(self) -> Path:
        """The folder that holds each task's page and repros."""
        return self.out / "tasks"


def read_campaign(file: Path) -> Campaign:
    """Paths in the file are relative to its folder."""
    values = _read_values(file)
    for key, example in (("backends", '["litert"]'), ("out", '"results"')):
        if key not in values:
            raise ConfigError(f'{file}: "{key}" is missing. Add a line such as {key} = {example}.')
    for key, other in _GOES_WITH.items():
        if key in values and other not in values:
            raise ConfigError(f'{file}: "{key}" has no effect without "{other}". Add "{other}".')
    if not any(map(values.get, ("models", "ops", "graphs"))):
        raise ConfigError(f'{file} names no work. Add models = ["zoo/*.tflite"] or ops = "all".')
    inputs = values.get("inputs")
    if isinstance(inputs, str) and inputs.isdecimal() and not (file.parent / inputs).is_dir():
        with located(file), located("inputs"):
            values["inputs"] = _whole(1)(inputs)
    for key in ("out", "inputs"):
        if isinstance(values.get(key), str):
            values[key] = file.parent / values[key]
    if pixels := values.pop("pixels", None):
        if "mean" in values or "std" in values:
            raise ConfigError(f'{file}: "pixels" stands for "mean" and "std". Remove one of them.')
        values["mean"], values["std"], _ = PIXEL_SCALINGS[pixels]
    judging, preparation = _take(JudgeSettings, values), _take(Preparation, values)
    return Campaign(file, judging=judging, preparation=preparation, **values)


def _read_values(file: Path) -> dict[str, Any]:
    table = read_toml(file)
    check_format(table.pop("format", CAMPAIGN_FILE), CAMPAIGN_FILE, file)
    with located(file):
        for typed, value in table.items():
            if isinstance(value, dict) and plain_key(typed) != "numerics":
                raise ConfigError(
                    f"a campaign's only tables are [numerics.NAME]. Remove the line [{typed}]."
                )
        return read_table(table, _READERS)


def _take(kind: type[Any], values: dict[str, Any]) -> Any:
    return kind(**{f.name: values.pop(f.name) for f in fields(kind) if f.name in values})


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() for item in items):
        raise ConfigError(f"expected text in quotes, or a list of texts, not {value!r}.")
    return [item.strip() for item in items]


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name for item in _texts(value) for name in split_list(item))


def _backends(value: Any) -> tuple[str, ...]:
    """The names are not looked up here, because only the workers need the backends."""
    if names := tuple(dict.fromkeys(map(str.casefold, _names(value)))):
        return names
    raise ConfigError("the list is empty. `onert-core backends` lists those installed.")


def _paths(value: Any) -> tuple[str, ...]:
    texts = _texts(value)
    if mangled := [text for text in texts if any(char < " " for char in text)]:
        raise ConfigError(f"{mangled[0]!r} holds a backslash escape. Write paths with /.")
    paths = (text.replace("\\", "/") for text in texts)
    return tuple(str(Path.home()) + p[1:] if p.split("/")[0] == "~" else p for p in paths)


def _one(read: Callable[[Any], tuple[str, ...]]) -> Callable[[Any], str]:
    def read_one(value: Any) -> str:
        if len(items := read(value)) != 1:
            raise ConfigError(f"expected just one, not {value!r}.")
        return items[0]

    return read_one


def _number(value: Any) -> float:
    try:
        if not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ConfigError(f"expected a number, not {value!r}.")


def _whole(least: int, most: int = 10**15) -> Callable[[Any], int]:
    def read_whole(value: Any) -> int:
        if not ((number := _number(value)).is_integer() and least <= number <= most):
            raise ConfigError(f"expected a whole number from {least} to {most:,}, not {value!r}.")
        return int(number)

    return read_whole


def _seconds(value: Any) -> float:
    if not 0 < (seconds := _number(value)) < 1e6:
        raise ConfigError(f"expected seconds, above 0 and below a million, not {value!r}.")
    return seconds


def _numbers(value: Any) -> tuple[float, ...]:
    return tuple(map(_number, value if isinstance(value, list) else [value]))


def _inputs(value: Any) -> int | str:
    return _one(_paths)(value) if isinstance(value, str | list) else _whole(1)(value)


def _choice(modes: tuple[str, ...]) -> Callable[[Any], str]:
    def read_choice(value: Any) -> str:
        if (mode := _one(_names)(value).lower()) not in modes:
            raise ConfigError(f'no mode is called "{mode}". {suggestion(mode, modes)}')
        return mode

    return read_choice


_READERS: Readers = {
    "backends": _backends,
    "out": _one(_paths),
    "models": _paths,
    "inputs": _inputs,
    "ops": _names,
    "cases": _whole(1),
    "graphs": _whole(0),
    "seed": _whole(0),
    "reference": _one(_backends),
    "exact": read_flag,
    "numerics": lambda tables: tables,  # The workers check them, since they have the plugins.
    "isolate": read_flag,
    "timeout": _seconds,
    "task_timeout": _seconds,
    "resize": _choice(get_args(Resize)),
    "pixels": _choice(tuple(PIXEL_SCALINGS)),
    "mean": _numbers,
    "std": _numbers,
    "quantize": read_flag,
    "sample_rate": _whole(1, 10**6),
}
