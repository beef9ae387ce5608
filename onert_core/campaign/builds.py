"""What a worker has installed. A stored result is reused only for the same build."""

import hashlib
import os
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from onert_core import config
from onert_core.campaign.file import Campaign
from onert_core.plugin import hooks, registry
from onert_core.plugin.backend import Backend
from onert_core.plugin.definition import DEFINITION
from onert_core.util.errors import Error, Unsupported
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.suite import Suite

_CODE_FILE = re.compile(r"\.(pyd?|dll|dylib|so(\.\d+)*)$")
_IMPORT = re.compile(rb"^\s*(?:from|import) +(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Build:
    versions: Mapping[str, str]
    """The versions of onert-core, the backend, the reference and the packages they import."""
    code: str
    """A digest of the core's and the plugins' code. It shows edits that keep the version."""
    settings: Mapping[str, Any]
    declared: tuple[str, ...] = ()
    """The backend's declarations."""

    def __str__(self) -> str:
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        return f"{versions}, code {self.code}" + "".join(
            f"; declared {line}" for line in self.declared
        )


@dataclass(frozen=True)
class Offer:
    """What a worker can do for one backend."""

    build: Build
    cells: Mapping[Cell, int]
    """The campaign's ops and dtypes, each with its number of cases."""


def our_version() -> str:
    return metadata.version("onert-core")


def find_offers(campaign: Campaign, drivers_version: str) -> dict[str, Offer | str]:
    """For each backend, this process's offer, or the reason why it has none."""
    offers: dict[str, Offer | str] = {}
    for backend in campaign.backends:
        try:
            if drivers_version != our_version():
                raise Unsupported(f"it has onert-core {our_version()}, not {drivers_version}.")
            offers[backend] = _offer(campaign, backend)
        except Error as error:
            offers[backend] = str(error)
    return offers


@cache
def cpu_name() -> str:
    with suppress(OSError):
        if named := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return named[1]
    from llvmlite import binding

    return f"{platform.machine()} {binding.get_host_cpu_name()}"


def _offer(campaign: Campaign, backend: str) -> Offer:
    suite = Suite(backend, **vars(campaign.judging))
    cases = campaign.cases if campaign.ops else 0
    wanted = campaign.ops or campaign.graphs
    cells = suite.plan(campaign.op_patterns, cases, campaign.graphs) if wanted else {}
    return Offer(_build(suite.backend, suite.reference), cells)


def _build(backend: Backend, reference: Backend) -> Build:
    versions, digests = {"onert-core": our_version()}, [_read_code("onert_core")[0]]
    for used in (backend, reference):
        if build := used.abilities and used.abilities.build_id():
            versions[f"{used.name} build"] = build
    providers = registry.current().providers  # A backend from a config file has no plugin.
    names = (backend.name.casefold(), reference.name.casefold(), DEFINITION)
    for plugin in filter(None, map(providers.get, names)):
        versions[plugin.distribution] = plugin.version
        for entry in metadata.entry_points(group=hooks.GROUP, name=plugin.name):
            digest, imported = _read_code(entry.module.partition(".")[0])
            digests.append(digest)
            versions |= imported
    resolved = config.resolve()
    settings = {"max_loop_turns": resolved.max_loop_turns, "isolate": list(resolved.isolate)}
    variables = (name for name in config.BACKEND_VARIABLES if "_CACHE_" not in name)
    settings |= {name: os.environ[name] for name in variables if os.environ.get(name)}
    code = hashlib.sha256("".join(digests).encode()).hexdigest()[:12]
    declared = tuple(one.as_toml() for one in backend.declarations)
    return Build(dict(sorted(versions.items())), code, settings, declared)


@cache  # a process keeps running the code that it imported, whatever is installed later
def _read_code(package: str) -> tuple[str, dict[str, str]]:
    """A digest of a package's code, and the versions of the distributions that it imports."""
    digest, imported = hashlib.sha256(), set[bytes]()
    for file in _code_files(package):
        content = file.read_bytes()
        digest.update(content)
        imported.update(_IMPORT.findall(content) if file.suffix == ".py" else ())
    providers = metadata.packages_distributions()
    names = {name for module in imported for name in providers.get(module.decode(), ())}
    return digest.hexdigest(), {name: metadata.version(name) for name in names}


def _code_files(package: str) -> Iterator[Path]:
    spec = find_spec(package)
    if spec and spec.submodule_search_locations:
        for folder in spec.submodule_search_locations:
            files = (path for path in Path(folder).rglob("*") if _CODE_FILE.search(path.name))
            yield from sorted(filter(Path.is_file, files))
    elif spec and spec.origin and Path(spec.origin).is_file():
        yield Path(spec.origin)
