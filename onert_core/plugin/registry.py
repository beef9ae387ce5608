"""Find plugins when they are first needed. A broken plugin does not affect the others."""

import importlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import pluggy

from onert_core.accuracy import Contract
from onert_core.dtypes import KINDS
from onert_core.ir.op_id import OpId
from onert_core.plugin import hooks
from onert_core.plugin.backend import ANY_DTYPE, Backend
from onert_core.plugin.model_format import ModelFormat
from onert_core.spec.op import Op, signatures_by_dtype
from onert_core.specs import builtin_spec, builtin_specs
from onert_core.specs.families import FAMILIES
from onert_core.util.errors import ConfigError, Error, Unsupported, reason_of
from onert_core.util.locks import import_lock
from onert_core.util.wording import suggestion

_lock = import_lock()

EMULATION = "emulate:"
"""Before a backend's name, this names its emulation. `cpu_numpy`'s plugin adds the kernels."""

_OUR_DISTRIBUTION = "onert-core"
_BUNDLED_FORMATS = "onert_core.formats.bundled"

configured_backends: Callable[[], Mapping[str, Backend | ConfigError]] = dict
"""Gives the backends of the config file, by name. `onert_core.config` sets it."""


class Plugin(NamedTuple):
    name: str
    distribution: str
    version: str

    @property
    def is_bundled(self) -> bool:
        return self.distribution == _OUR_DISTRIBUTION

    def __str__(self) -> str:
        return f"{self.name} ({self.distribution} {self.version})"


class Broken(NamedTuple):
    plugin: Plugin
    reason: str


class Registry:
    def __init__(self) -> None:
        self.backends: dict[str, Backend] = {}
        self.providers: dict[str, Plugin] = {}
        """The plugin that registered each backend."""
        self.unchanged: dict[Backend, Backend] = {}
        """A copy of each loaded backend's kernels, from before other plugins could change them."""
        self.formats: dict[str, ModelFormat] = {}
        self.broken: list[Broken] = []
        self._specs: dict[str, type[Op]] = {}
        self._aliases: dict[str, type[Op]] = {}
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        self._plugins: dict[str, Plugin] = {}
        self._loaded: dict[Backend, str | None] = {}

    @property
    def specs(self) -> dict[str, type[Op]]:
        """All ops, by name. Asking for them imports every family of built-in ops."""
        with _lock:
            if not self._specs:
                self._specs = dict(builtin_specs())
            return self._specs

    @property
    def aliases(self) -> dict[str, type[Op]]:
        """If two ops have the same alias, the one that was registered first gets it."""
        with _lock:
            if not self._aliases:
                specs = reversed(self.specs.values())
                self._aliases = {alias: spec for spec in specs for alias in spec.aliases}
            return self._aliases

    def discover(self) -> None:
        from importlib.metadata import entry_points

        formats = Plugin("formats", _OUR_DISTRIBUTION, "bundled")
        self.add(formats, importlib.import_module(_BUNDLED_FORMATS))
        entries = entry_points(group=hooks.GROUP)
        # Reading metadata is slow, and most plugins are of one distribution.
        about = {dist: dist.metadata for dist in {entry.dist for entry in entries} if dist}
        found = []
        for entry in entries:
            metadata = about[entry.dist] if entry.dist else {"Name": "?", "Version": "?"}
            found.append((Plugin(entry.name, metadata["Name"], metadata["Version"]), entry))
        # Ours come first, so that another plugin cannot take a bundled backend's name.
        found.sort(key=lambda pair: (not pair[0].is_bundled, str(pair[0])))
        for plugin, entry in found:
            with self._guarded(plugin):
                self.add(plugin, entry.load())

    def add(self, plugin: Plugin, namespace: object) -> None:
        key = str(plugin)
        if earlier := self._manager.get_name(namespace):
            raise Error(f"its module is also that of {earlier}. Uninstall one of the two.")
        self._manager.register(namespace, key)
        self._plugins[key] = plugin
        offered: list[Any] = []
        formats: list[Any] = []
        try:
            self._manager.check_pending()
            if not self._manager.get_hookcallers(namespace):
                raise Error("it implements no hook. Mark register_backends with @oc.hookimpl.")
            self._call("register_ops", key, register=offered.append)
            self._call("register_backends", key, register=offered.append)
            self._call("register_formats", key, register=formats.append)
        except BaseException:
            self._manager.unregister(namespace)
            raise
        for item in offered:
            with self._guarded(plugin):
                (self._add_backend if isinstance(item, Backend) else self._add_spec)(plugin, item)
        for item in formats:
            with self._guarded(plugin):
                self._add_format(item)

    def find(self, name: str) -> Backend:
        """Return the backend of this name, in any letter case. Do not load its kernels."""
        if backend := self.backends.get(name.strip().casefold()):
            return backend
        if name.strip().casefold().startswith(EMULATION):
            original = self.find(name.strip()[len(EMULATION) :]).name
            key, about = EMULATION + original.casefold(), f"cpu_numpy with {original}'s arithmetic"
            self.providers[key] = self.providers["cpu_numpy"]
            return self.backends.setdefault(key, Backend(EMULATION + original, about))
        configured = configured_backends()
        if found := configured.get(name.strip().casefold()):
            if isinstance(found, ConfigError):
                raise found
            return found
        for broken in self.broken:
            if broken.plugin.name.casefold() == name.casefold():
                raise Unsupported(f"the plugin {broken.plugin} is broken: {broken.reason}")
        raise ConfigError(
            f'no backend is called "{name}". {suggestion(name, [*self.backends, *configured])} '
            "`onert-core backends` lists those installed."
        )

    def load(self, backend: Backend) -> Backend:
        """Let every plugin add kernels to `backend`, once."""
        with _lock:
            if backend not in self._loaded:
                self._loaded[backend] = self._register_kernels(backend)
        if problem := self._loaded[backend]:
            raise Unsupported(problem).locate(f"the backend {backend.name} cannot be used")
        return backend

    def warn_of_unknown_ops(self, backend: Backend) -> None:
        """Warn of kernels for unknown ops. The plugin that declares the op may be missing."""
        for op in sorted(backend.kernels.keys() - FAMILIES.keys()):
            if op in self.specs or OpId.parse(op).domain:  # A composite needs no declaration.
                continue
            problem = f'{backend.name} has a kernel for "{op}", which is not a known op.'
            warnings.warn(f"{problem} {suggestion(op, self.specs)}", stacklevel=1)

    def _register_kernels(self, backend: Backend) -> str | None:
        provider = self.providers.get(backend.name.casefold())
        # The provider goes first, so that other plugins can replace its kernels.
        for key, plugin in sorted(self._plugins.items(), key=lambda item: item[1] != provider):
            try:
                self._call("register_kernels", key, backend=backend)
            except (Exception, SystemExit) as error:
                if plugin == provider:
                    return reason_of(error)
                self.broken.append(Broken(plugin, reason_of(error)))
            if plugin == provider:
                self.unchanged[backend] = _with_kernels_of(backend)
        self.warn_of_unknown_ops(backend)
        return self._misspelt_dtype(backend)

    def _misspelt_dtype(self, backend: Backend) -> str | None:
        for op, by_dtype in backend.kernels.items():
            for dtype in by_dtype.keys() - {ANY_DTYPE, "hybrid", "none", *KINDS}:
                valid = signatures_by_dtype(self.specs[op]) if op in self.specs else KINDS
                return f'its {op} kernel names the dtype "{dtype}". {suggestion(dtype, valid)}'
        return None

    def _add_backend(self, plugin: Plugin, backend: Backend) -> None:
        name = backend.name.casefold()
        if name in self.backends:
            raise Error(f'the backend name "{backend.name}" is taken by {self.providers[name]}.')
        self.backends[name], self.providers[name] = backend, plugin

    def _add_format(self, model_format: Any) -> None:
        if not isinstance(model_format, ModelFormat):
            raise Error(f"it registers {model_format!r}, which is not a ModelFormat.")
        if model_format.name in self.formats:
            raise Error(f'the format name "{model_format.name}" is taken.')
        self.formats[model_format.name] = model_format

    def _add_spec(self, plugin: Plugin, spec: Any) -> None:
        if not (isinstance(spec, type) and issubclass(spec, Op)):
            raise Error(f"it registers {spec!r}, which is not an oc.Backend or an oc.Op class.")
        for required in ("name", "signatures", "infer"):
            if not hasattr(spec, required):
                raise Error(f"its op {spec.__name__} has no `{required}`.")
        for listed in ("signatures", "aliases"):
            if isinstance(text := getattr(spec, listed), str):
                raise Error(f'the `{listed}` of its op {spec.name} must be a tuple: ("{text}",).')
        if not isinstance(spec.accuracy, Contract):
            raise Error(f"the `accuracy` of its op {spec.name} must be an instance of a contract.")
        if spec.name in self.specs or spec.name in self.aliases:
            raise Error(f'the op name "{spec.name}" is taken.')
        signatures_by_dtype(spec)
        self.specs[spec.name] = spec
        self._aliases = dict.fromkeys(spec.aliases, spec) | self.aliases

    def _call(self, hook: str, key: str, **arguments: object) -> None:
        """Call the hook of one plugin only, so that a failure is blamed on the right plugin."""
        others = [plugin for name, plugin in self._manager.list_name_plugin() if name != key]
        self._manager.subset_hook_caller(hook, others)(**arguments)

    @contextmanager
    def _guarded(self, plugin: Plugin) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.broken.append(Broken(plugin, reason_of(error)))


def _with_kernels_of(backend: Backend) -> Backend:
    copy = Backend(backend.name)
    for op, by_dtype in backend.kernels.items():
        for dtype, configure in by_dtype.items():
            copy.kernel(op, dtypes=[dtype])(configure)
    return copy


@cache
def _discovered() -> Registry:
    registry = Registry()
    registry.discover()
    return registry


def current() -> Registry:
    with _lock:
        return _discovered()


def get_backend(name: str) -> Backend:
    """Return the backend of this name, with its kernels loaded."""
    return current().load(current().find(name))


def all_specs() -> Mapping[str, type[Op]]:
    return current().specs


def has_spec(name: str) -> bool:
    return name in FAMILIES or name in current().specs or name in current().aliases


def find_spec(name: str) -> type[Op]:
    """Return the op with this full name or alias.

    An exact match comes first, and then a match in another letter case. The domain is part of the
    full name, so `add` finds `ADD` and never `ai.onnx.Add`.
    """
    if name in FAMILIES:
        with _lock:
            return builtin_spec(name)
    registry = current()
    if spec := registry.specs.get(name) or registry.aliases.get(name):
        return spec
    for known, spec in (registry.specs | registry.aliases).items():
        if known.casefold() == name.strip().casefold():
            return spec
    raise ConfigError(f'no op is called "{name}". {suggestion(name, registry.specs)}')
