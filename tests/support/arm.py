"""Run cpu_llvm's code for 64-bit Arm under qemu, as a backend. No cross toolchain is needed."""

import shutil
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import onert_core as oc
from onert_cpu_llvm.buffer import SLACK
from onert_cpu_llvm.building import build
from onert_cpu_llvm.compiler import LlvmCompiler
from onert_cpu_llvm.emit import I64, U8, Module, Pointer, as_expr, call_void, loop, ret, statement
from onert_cpu_llvm.native.codegen import compile_module
from onert_cpu_llvm.native.objects import elf_sections, elf_symbols
from onert_cpu_llvm.target import foreign_target

QEMU = shutil.which("qemu-aarch64") or shutil.which("qemu-aarch64-static")

_BASE, _HEADERS = 0x400000, 128
_ORDERS = _BASE + _HEADERS  # the calls' address and number, and then the span to print
_WRITE, _EXIT = 64, 93
_SYSTEM_CALL = struct.pack("<3I", 0xAA0303E8, 0xD4000001, 0xD65F03C0)  # mov x8, x3; svc 0; ret
_RELOCATIONS = 4
_PAGE, _CALLS = 275, (282, 283)
_LOW_BITS_SHIFT = {277: 0, 278: 0, 284: 1, 285: 2, 286: 3, 299: 4}


def backend(name):
    """The set `neon`, or `plain` as it is on an Arm processor without dot products."""
    emulated = oc.Backend(f"{name}_under_qemu")
    emulated.compiler = _Emulated(foreign_target(name, "arm"))
    return emulated


class _Emulated(LlvmCompiler):
    def __init__(self, target):
        self._target = target

    def compile(self, graph, hints):
        program = build(graph, self._target, oc.Hints())
        return lambda *inputs: _run(program, self._target, graph, inputs)


def _run(program, target, graph, inputs):
    image, schedule = _Image(), program.schedule
    image.symbols["system_call"] = image.add(_SYSTEM_CALL)
    image.link([_launcher(target), *program.objects])
    scratch = image.add(bytes(schedule.scratch_size))
    regions = [
        *map(image.add, (program.constants, bytes(schedule.arena_size))),
        *map(image.add, (bytes(16 * len(schedule.faults)), *inputs)),
    ]
    weights = [image.add(data) for data in program.weights.values()]
    results = [image.add(np.zeros(value.shape, value.dtype)) for value in graph.outputs]
    regions += [*results, *reversed(weights)]
    calls = []
    for call in schedule.calls:
        pointers = image.add(np.int64([regions[n] + offset for n, offset in call.pointers]))
        calls.append([image.symbols[call.function], pointers, scratch, call.work])
    table = image.add(np.int64(calls))
    struct.pack_into("<4Q", image.data, _HEADERS, table, len(calls), results[0], table - results[0])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program")
        path.write_bytes(image.executable())
        path.chmod(0o700)
        printed = subprocess.run([QEMU, path], capture_output=True, check=True, timeout=120).stdout
    return [
        np.frombuffer(printed, v.dtype, v.size, address - results[0]).reshape(v.shape).copy()
        for v, address in zip(graph.outputs, results, strict=True)
    ]


@cache
def _launcher(target):
    module = Module(target)
    with module.function("memcpy", Pointer(U8), Pointer(U8), I64, returns=I64) as (
        to,
        source,
        size,
    ):
        with loop(size) as position:
            to[position] = source[position]
        ret(to.address)
    with module.function("_start"):
        orders = Pointer.at(as_expr(_ORDERS), I64)
        with loop(orders[1]) as number:
            call = Pointer.at(orders[0], I64) + 4 * number
            function, pointers, scratch = (Pointer.at(call[n]) for n in range(3))
            statement(f"call void {function.name}({pointers}, {scratch}, i64 0, {call[3]})")
        call_void("system_call", as_expr(1), orders[2], orders[3], as_expr(_WRITE))
        call_void("system_call", *map(as_expr, (0, 0, 0, _EXIT)))
    return compile_module(module)


class _Image:
    """A static ELF file of one segment. There is no C library: its functions lie at address 0."""

    def __init__(self):
        self.data, self.symbols = bytearray(2 * _HEADERS), {}

    def add(self, content):
        start = len(self.data)
        self.data += content if isinstance(content, bytes) else content.tobytes()
        self.data += bytes(SLACK + -len(self.data) % 64)
        return _BASE + start

    def link(self, objects):
        fixes = [fix for code in objects for fix in self._load(code)]
        for place, kind, name, address, addend in fixes:
            self._relocate(place, kind, (address or self.symbols.get(name, 0)) + addend)

    def executable(self):
        fields = 2, 183, 1, self.symbols["_start"], 64, 0, 0, 64, 56, 1, 0, 0, 0
        segment = 1, 7, 0, _BASE, _BASE, len(self.data), len(self.data), 4096
        struct.pack_into("<16s2HI3QI6H2I6Q", self.data, 0, b"\x7fELF\2\1\1", *fields, *segment)
        return self.data

    def _load(self, code):
        """Place an object file whole, note its symbols, and give its relocations."""
        base, sections = self.add(code), elf_sections(code)
        symbols = [
            (name, 0 < section < len(sections) and base + sections[section].offset + offset)
            for name, section, offset in elf_symbols(code)
        ]
        self.symbols |= {name: address for name, address in symbols if address}
        return [
            (base + sections[patched].offset + offset, kind, *symbols[symbol], addend)
            for section_kind, _, at, size, _, patched, _ in sections
            if section_kind == _RELOCATIONS
            for offset, kind, symbol, addend in struct.iter_unpack("<Q2Iq", code[at : at + size])
        ]

    def _relocate(self, place, kind, address):
        if kind == _PAGE:
            pages = (address >> 12) - (place >> 12)
            bits = (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5
        elif kind in _CALLS:
            bits = address - place >> 2 & 0x3FFFFFF
        else:
            bits = (address & 0xFFF) >> _LOW_BITS_SHIFT[kind] << 10
        (instruction,) = struct.unpack_from("<I", self.data, place - _BASE)
        struct.pack_into("<I", self.data, place - _BASE, instruction | bits)
