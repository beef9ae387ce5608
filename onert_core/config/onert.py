"""onert's own settings, from the environment or an nnpackage's config file."""

import os
import warnings
from collections.abc import Mapping

from onert_core.config.select import Rule, parse_key
from onert_core.config.source import SettingsSource, backend_list, split_list
from onert_core.plugin import registry
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import ConfigError, located
from onert_core.util.wording import near_miss, suggestion

_PREFIX = "OP_BACKEND_"
_KEYS = ("BACKENDS", "NUM_THREADS", f"{_PREFIX}ALLOPS", f"{_PREFIX}MAP")
_ONERT_ONLY_BACKENDS = split_list(
    "acl_cl acl_neon bcq builtin controlflow ggml gpu_cl ruy train trix xnnpack"
)
# Ops of onert's own graph that may have no counterpart here.
_ONERT_ONLY_OPS = split_list(
    "AddN BCQFullyConnected BCQGather BCQUnembedding Bulk ConvertFp16ToFp32 ConvertFp32ToFp16 "
    "Custom Einsum HashtableLookup Loss MatrixBandPart Permute StatelessRandomUniform"
)

# onert's names that differ from TFLite's by more than letter case and underscores.
_OPS = {
    "ArgMinMax": "ARG_MAX ARG_MIN",
    "BinaryArithmetic": "ADD DIV MUL SUB",
    "Comparison": "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL",
    "Concat": "CONCATENATION",
    "DetectionPostProcess": "TFLite_Detection_PostProcess",
    "ElementwiseActivation": "ELU GELU LEAKY_RELU LOGISTIC RELU RELU6 RELU_N1_TO_1 TANH",
    "ElementwiseBinary": "FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM",
    "ElementwiseUnary": (
        "ABS CAST COS DEQUANTIZE EXP FLOOR LOG LOGICAL_NOT NEG QUANTIZE "
        "ROUND RSQRT SIN SQRT SQUARE ZEROS_LIKE Erf"
    ),
    "FusedBatchNorm": "FusedBatchNormV3",
    "LSTM": "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "Pad": "PAD PADV2",
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D",
    "Reduce": "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_PROD SUM",
    "Reverse": "REVERSE_V2",
    "Select": "SELECT SELECT_V2",
}


def from_environment() -> SettingsSource:
    # Lower-case variables such as `backends` are a script's own, not onert's.
    variables = {key: value for key, value in os.environ.items() if key.split("_")[0].isupper()}
    return _read(variables, "the environment", shared=True)


def from_file(lines: Mapping[str, str], name: str) -> SettingsSource:
    """Read a config file. An unknown key is an error only if it looks like a misspelt one."""
    found = _read(lines, name, shared=False)
    for key in lines:
        if key.upper() in _KEYS or key.upper().startswith(_PREFIX):
            continue
        known = [*_KEYS, _PREFIX + key.rpartition("_")[2]] if key.count("_") > 1 else _KEYS
        if meant := near_miss(key, known, 0.85):
            raise ConfigError(f'{name}: no setting is called "{key}". Did you mean "{meant}"?')
        found.ignored.append(f"{key} in {name}: only onert has this setting.")
    return found


def _read(variables: Mapping[str, str], origin: str, *, shared: bool) -> SettingsSource:
    """If the variables are `shared` with other programs, no value of theirs is an error."""
    found = SettingsSource()
    for key, value in variables.items():
        name, source = key.upper(), f"{key} in {origin}"
        if not value.strip():
            continue
        if name == "BACKENDS":
            _read_backends(found, value, source, shared)
        elif name == "NUM_THREADS":
            _read_threads(found, value, source, shared)
        elif name.startswith(_PREFIX):
            _read_rules(found, key[len(_PREFIX) :], value, source, shared)
    return found


def _read_backends(found: SettingsSource, value: str, source: str, shared: bool) -> None:
    known, names = _our_backends(), split_list(value)
    ours = [name for name in names if name.lower() in known]
    for name in (name for name in names if name not in ours):
        note = f'{source}: no backend is called "{name}". {suggestion(name, known)}'
        _skip(found, note, warn=bool(ours) or not shared or _looks_like_a_backend(name))
    if ours and "backends" not in found.values:
        found.set("backends", ours, source)


def _read_threads(found: SettingsSource, value: str, source: str, shared: bool) -> None:
    try:
        found.set("threads", value, source)
    except ConfigError as error:
        if not shared and not value.removeprefix("-").isdecimal():  # onert takes any integer
            raise
        _skip(found, str(error), warn=not shared and int(value) > 0)  # -1 is onert's default


def _read_rules(found: SettingsSource, suffix: str, value: str, source: str, shared: bool) -> None:
    """Read the variable `OP_BACKEND_<suffix>`."""
    try:
        with located(source):
            assignments = _assignments(suffix, value)
            if not assignments:
                _skip(found, f'{source}: "{suffix}" is an op that only onert has.', warn=True)
            for pattern, backend in assignments:
                _add_rule(found, pattern, backend.strip(), source)
    except ConfigError as error:
        if not shared:
            raise
        names = split_list(value.replace("=", " "))
        _skip(found, str(error), warn=any(map(_looks_like_a_backend, names)))


def _assignments(suffix: str, value: str) -> list[tuple[Pattern, str]]:
    if suffix.upper() == "ALLOPS":
        return [(Pattern(), value)]
    if suffix.upper() != "MAP":
        return [(Pattern(op), value) for op in _ops_called(suffix)]
    pairs = [item.partition("=") for item in value.replace(",", ";").split(";") if item.strip()]
    if not all(index.strip().isdecimal() and backend.strip() for index, _, backend in pairs):
        raise ConfigError(
            f'expected op indices and backends, as in "0=cpu;3=cpu_torch", not "{value}".'
        )
    return [(parse_key(f"@{index.strip()}"), backend) for index, _, backend in pairs]


def _ops_called(name: str) -> list[str]:
    """Our ops for one of onert's op names. The list is empty if only onert has that op."""
    groups = dict.fromkeys(_ONERT_ONLY_OPS, "") | {op: op for op in registry.all_specs()} | _OPS
    by_plain_name = {key.replace("_", "").lower(): ops for key, ops in groups.items()}
    if (ops := by_plain_name.get(name.replace("_", "").lower())) is not None:
        return ops.split()
    raise ConfigError(f'no op is called "{name}". {suggestion(name, groups)}')


def _add_rule(found: SettingsSource, pattern: Pattern, backend: str, source: str) -> None:
    if backend.lower() in _ONERT_ONLY_BACKENDS and backend.lower() not in _our_backends():
        _skip(found, f'{source}: "{backend}" is a backend that only onert has.', warn=True)
    else:
        found.rules.append(Rule(pattern, backend_list(backend), source))


def _our_backends() -> list[str]:
    return ["cpu", *registry.current().backends]


def _looks_like_a_backend(name: str) -> bool:
    return near_miss(name, [*_our_backends(), *_ONERT_ONLY_BACKENDS], 0.8) is not None


def _skip(found: SettingsSource, note: str, *, warn: bool) -> None:
    """Record that a setting has no effect. Warn if it was probably meant for this program."""
    if note not in found.ignored:
        found.ignored.append(note)
        if warn:
            warnings.warn(f"{note} It is skipped.", stacklevel=1)
