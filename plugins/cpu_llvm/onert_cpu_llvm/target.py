"""The instruction sets that code is generated for, and the choice among them."""

import functools
import os
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from onert_core import Error

CAP_VARIABLE = "ONERT_CORE_ISA"
_EMULATED = "-emulated"
_CACHE_SIZE_FILE = Path("/sys/devices/system/cpu/cpu0/cache/index2/size")
_PROCESSORS_FILE = Path("/proc/cpuinfo")
_PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "stepping", "flags", "Features", "CPU ")


@dataclass(frozen=True)
class Target:
    """What a generator may assume about the processor."""

    name: str
    family: str
    """`x86` or `arm` where that family's own intrinsics may be emitted, else `portable`."""
    vector_bytes: int
    registers: int
    needs: tuple[str, ...] = ()
    """The LLVM features that this instruction set requires."""
    byte_dot: str | None = None
    """The input type of its four-byte dot product, if any: `unsigned` or `signed`."""
    fused_multiply_add: bool = True
    triple: str = ""
    cpu: str = ""
    """The processor to schedule for. It enables no instruction that `features` does not."""
    features: str = ""
    cache_bytes: int = 512 << 10
    """The size of one core's second-level cache."""

    @property
    def lanes(self) -> int:
        """The number of 32-bit values in a vector register."""
        return self.vector_bytes // 4

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def has_avx512(self) -> bool:
        """Whether code may use AVX-512's own instructions, such as masked loads."""
        return self.family == "x86" and self.vector_bytes == 64

    @property
    def has_rounding_modes(self) -> bool:
        """Whether each float instruction can choose how it rounds."""
        return self.has_avx512

    @property
    def splits_vectors(self) -> bool:
        """Whether a full vector takes as long as its two halves, as with AVX-512 on Zen 4."""
        return self.cpu == "znver4" and self.vector_bytes == 64

    def has(self, feature: str) -> bool:
        """Whether code may use this LLVM feature, which may be an optional one."""
        return f"+{feature}" in self.features.split(",")

    def machine(self, opt: int = 2, *, jit: bool = True) -> Any:
        """A new LLVM code generator for this target."""
        llvm = _llvm()
        _initialize_llvm(foreign=self.triple != llvm.get_process_triple())
        return llvm.Target.from_triple(self.triple).create_target_machine(
            self.cpu, self.features, opt=opt, reloc="pic", codemodel="small", jit=jit
        )


_AVX2 = ("avx", "avx2", "fma", "f16c", "bmi", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")

# Best first.
_SETS = (
    Target("avx512vnni", "x86", 64, 32, (*_AVX512, "avx512vnni"), "unsigned"),
    Target("avx512", "x86", 64, 32, _AVX512),
    Target("avxvnni", "x86", 32, 16, (*_AVX2, "avxvnni"), "unsigned"),
    Target("avx2", "x86", 32, 16, _AVX2),
    Target("neon", "arm", 16, 32, ("neon", "dotprod"), "signed"),
    Target("plain", "portable", 16, 16, fused_multiply_add=False),
)
NAMES = tuple(target.name for target in _SETS)
_TRIPLES = {"x86": "x86_64-unknown-linux-gnu", "arm": "aarch64-unknown-linux-gnu"}


def host_target(cap: str | None = None) -> Target:
    """The best instruction set of this processor, but not above `cap` or `ONERT_CORE_ISA`.

    A name that ends in `-emulated` gives that set's lanes, tiles and packing on any processor.
    Portable IR replaces its special instructions. That is slow, and meant for tests.
    """
    return _host_target(_chosen(cap))


def host_identity(cap: str | None = None) -> str:
    """A text that differs whenever `host_target` does. On Linux it is found without LLVM."""
    if processor := _host_processor():
        return f"{_chosen(cap)} {processor}"
    return repr(host_target(cap))


def runnable_names() -> list[str]:
    """The instruction sets that this processor runs natively, best first."""
    return [target.name for target in _SETS if _host_runs(target)]


def foreign_target(name: str, family: str | None = None) -> Target:
    """A target for cross-compiling. Its code can be generated here, but perhaps not run.

    `family` chooses the processor for the portable instruction set.
    """
    target = _named(name)
    triple = _TRIPLES.get(family or target.family) or _llvm().get_process_triple()
    return replace(target, triple=triple, features=_enabling(target.needs))


@functools.cache
def _host_target(cap: str) -> Target:
    if cap.endswith(_EMULATED):
        host, model = _host_target(NAMES[0]), _named(cap.removesuffix(_EMULATED))
        return replace(
            host,
            name=cap,
            family="portable",
            vector_bytes=model.vector_bytes,
            registers=model.registers,
            byte_dot=model.byte_dot,
        )
    best = next(target for target in _SETS if _host_runs(target))
    target = next(target for target in _SETS[_SETS.index(_named(cap)) :] if _host_runs(target))
    target = replace(
        target,
        triple=_llvm().get_process_triple(),
        features=_enabling(target.needs),
        cache_bytes=_host_cache_bytes() or target.cache_bytes,
    )
    if target.name != best.name or not target.needs:
        return target
    # A processor's name implies features that a hypervisor may have hidden, so list them all.
    features = _llvm().get_host_cpu_features().flatten()
    return replace(target, cpu=_llvm().get_host_cpu_name(), features=features)


def _chosen(cap: str | None) -> str:
    return (cap or os.environ.get(CAP_VARIABLE) or NAMES[0]).strip().lower()


def _named(name: str) -> Target:
    if name not in NAMES:
        raise Error(
            f'{CAP_VARIABLE}: no instruction set is called "{name}". Use one of {", ".join(NAMES)}.'
        )
    return _SETS[NAMES.index(name)]


def _enabling(features: tuple[str, ...]) -> str:
    return ",".join(f"+{feature}" for feature in features)


def _host_runs(target: Target) -> bool:
    return _host_features().issuperset(target.needs)


def _host_cache_bytes() -> int | None:
    try:
        return int(_CACHE_SIZE_FILE.read_text().strip().removesuffix("K")) << 10
    except (OSError, ValueError):
        return None


@functools.cache
def _host_processor() -> str | None:
    """The processor as the kernel describes it, and as NumPy finds it. An emulator may differ."""
    try:
        with _PROCESSORS_FILE.open() as file:
            first = list(takewhile(str.strip, file))
    except OSError:
        return None
    lines = [line for line in first if line.startswith(_PROCESSOR_FIELDS)]
    features = getattr(np._core._multiarray_umath, "__cpu_features__", None)  # type: ignore[attr-defined]
    return repr((lines, features, _host_cache_bytes())) if lines and features else None


@functools.cache
def _host_features() -> frozenset[str]:
    try:
        return frozenset(name for name, on in _llvm().get_host_cpu_features().items() if on)
    except RuntimeError:  # LLVM cannot read them on every operating system
        return frozenset()


@functools.cache
def _initialize_llvm(*, foreign: bool) -> None:
    llvm = _llvm()
    if foreign:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    else:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()


def _llvm() -> Any:
    """A start from the cache does not need LLVM, which takes about 50 MiB."""
    import llvmlite.binding

    return llvmlite.binding
