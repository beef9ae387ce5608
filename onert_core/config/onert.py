"""onert's own settings, from the environment or an nnpackage's config file."""

import os
import warnings
from collections.abc import Mapping

from onert_core.config.select import Pattern, Rule
from onert_core.config.source import SettingsSource, backend_list, split_list
from onert_core.plugin import registry
from onert_core.util.errors import ConfigError, located
from onert_core.util.wording import near_miss, suggestion

_PREFIX = "OP_BACKEND_"
_KEYS = ("BACKENDS", "NUM_THREADS", f"{_PREFIX}ALLOPS", f"{_PREFIX}MAP")
_ONERT_ONLY_BACKENDS = ("acl_cl", "acl_neon", "ggml", "gpu_cl", "ruy", "train", "trix", "xnnpack")

# onert's names for ops, where they are more than the builtin name in another letter case.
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
    """onert has many settings that mean nothing here, so only a near miss is an error."""
    layer = _read(lines, name, shared=False)
    for key in lines:
        if key.upper() in _KEYS or key.upper().startswith(_PREFIX):
            continue
        known = [*_KEYS, _PREFIX + key.rpartition("_")[2]] if key.count("_") > 1 else _KEYS
        if meant := near_miss(key, known, 0.85):
            raise ConfigError(f'{name}: no setting is called "{key}". Did you mean "{meant}"?')
        layer.ignored.append(f"{key} in {name}: only onert has this setting.")
    return layer


def _read(variables: Mapping[str, str], origin: str, *, shared: bool) -> SettingsSource:
    """`shared` variables may be another program's, so what makes no sense is passed over."""
    layer = SettingsSource()
    for key, value in variables.items():
        name, source = key.upper(), f"{key} in {origin}"
        if not value.strip():
            continue
        if name == "BACKENDS":
            _read_backends(layer, value, source, shared)
        elif name == "NUM_THREADS":
            _read_threads(layer, value, source, shared)
        elif name.startswith(_PREFIX):
            with located(source):
                for pattern, backend in _assignments(key[len(_PREFIX) :], value):
                    _add_rule(layer, pattern, backend.strip(), source)
    return layer


def _read_backends(layer: SettingsSource, value: str, source: str, shared: bool) -> None:
    known, names = ["cpu", *registry.current().backends], split_list(value)
    ours = [name for name in names if name.lower() in known]
    for name in (name for name in names if name not in ours):
        layer.ignored.append(f'{source}: no backend is called "{name}". {suggestion(name, known)}')
        misspelt = near_miss(name, known, 0.8)
        if ours or misspelt or not shared or name.lower() in _ONERT_ONLY_BACKENDS:
            warnings.warn(f"{layer.ignored[-1]} It is skipped.", stacklevel=1)
    if ours and "backends" not in layer.values:
        layer.set("backends", ours, source)


def _read_threads(layer: SettingsSource, value: str, source: str, shared: bool) -> None:
    try:
        layer.set("threads", value, source)
    except ConfigError as error:
        if not shared and value not in ("-1", "0"):  # those mean onert's default
            raise
        layer.ignored.append(str(error))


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
    return [(Pattern.parse(f"@{index.strip()}"), backend) for index, _, backend in pairs]


def _ops_called(name: str) -> list[str]:
    groups = {op: op for op in registry.all_specs()} | _OPS
    squashed = {key.replace("_", "").lower(): ops for key, ops in groups.items()}
    if ops := squashed.get(name.replace("_", "").lower()):
        return ops.split()
    raise ConfigError(f'no op is called "{name}". {suggestion(name, groups)}')


def _add_rule(layer: SettingsSource, pattern: Pattern, backend: str, source: str) -> None:
    if (
        backend.lower() in _ONERT_ONLY_BACKENDS
        and backend.lower() not in registry.current().backends
    ):
        layer.ignored.append(f'{source}: "{backend}" is a backend that only onert has.')
        warnings.warn(f"{layer.ignored[-1]} The rule is skipped.", stacklevel=1)
    else:
        layer.rules.append(Rule(pattern, backend_list(backend), source))
