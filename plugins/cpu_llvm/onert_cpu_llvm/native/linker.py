"""Load object files into this process.

Objects for x86-64 Linux need only two kinds of relocation, so they are linked here. That saves a
start from the cache the time and the memory of loading LLVM. LLVM links all other objects.
"""

import ctypes
import mmap
import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from onert_core import BackendError
from onert_cpu_llvm.buffer import round_up
from onert_cpu_llvm.native.objects import elf_sections, elf_symbols, undefined_symbols
from onert_cpu_llvm.target import host_target

# These numbers are from the System V ABI for x86-64.
_X86_64 = b"\x3e\x00"
_PROGRAM_DATA, _RELOCATIONS, _ALLOCATED = 1, 4, 2
_RELATIVE = (2, 4)  # R_X86_64_PC32 and R_X86_64_PLT32
_RELATIVE_TO_SLOT = (9, 41, 42)  # R_X86_64_GOTPCREL and its two variants
_JUMP_TO_NEXT_WORD = b"\xff\x25\x02\0\0\0\xcc\xcc"  # jmp [rip + 2]
_WORD = 8
_OFFSET = struct.Struct("<i")


class LoadedFunction(NamedTuple):
    address: int
    owner: object
    """The address is valid while this object lives."""


Functions: TypeAlias = Mapping[str, LoadedFunction]


def link(objects: Sequence[bytes], names: Iterable[str]) -> Functions:
    """Load the objects, and find the functions of these names."""
    if not objects:
        return {}
    if objects[0].startswith(b"\x7fELF") and objects[0][18:20] == _X86_64:
        image = _Image()
        for code in objects:
            image.add(code)
        start, memory = image.load()
        return {name: LoadedFunction(start + image.functions[name], memory) for name in names}
    return link_by_llvm(objects, names)


def link_by_llvm(objects: Sequence[bytes], names: Iterable[str]) -> Functions:
    from onert_cpu_llvm.native.codegen import llvm  # type: ignore[attr-defined]

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_target().machine())
    for code in objects:
        for name in undefined_symbols(code):
            _require(name, llvm.address_of_symbol(name))
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return {name: LoadedFunction(engine.get_function_address(name), engine) for name in names}


class _Image:
    """The code and the tables of x86-64 objects. Places are offsets from its start."""

    def __init__(self) -> None:
        self.functions: dict[str, int] = {}
        self._data = bytearray()
        self._stubs: dict[str, int] = {}
        self._slots: dict[int, int] = {}

    def add(self, code: bytes) -> None:
        sections, starts = elf_sections(code), {}
        for number, section in enumerate(sections):
            if section.kind == _PROGRAM_DATA and section.flags & _ALLOCATED:
                content = code[section.offset : section.offset + section.size]
                starts[number] = self._append(content, section.alignment)
        places: dict[int, int] = {}
        for number, (name, home, offset) in enumerate(elf_symbols(code)):
            if home in starts:
                places[number] = self.functions[name] = starts[home] + offset
            elif not home and name not in ("", "_GLOBAL_OFFSET_TABLE_"):
                places[number] = self._stub(name)
        for section in sections:
            if section.kind == _RELOCATIONS and section.info in starts:
                entries = code[section.offset : section.offset + section.size]
                for offset, kind, symbol, addend in struct.iter_unpack("<Q2Iq", entries):
                    place, target = starts[section.info] + offset, places[symbol]
                    if kind in _RELATIVE_TO_SLOT:
                        target = self._slot(target)
                    elif kind not in _RELATIVE:
                        raise BackendError(f"it cannot link a relocation of type {kind}.")
                    _OFFSET.pack_into(self._data, place, target + addend - place)

    def load(self) -> tuple[int, mmap.mmap]:
        """Copy it into executable memory. Return its address, and the owner of the memory."""
        memory = mmap.mmap(-1, len(self._data), mmap.MAP_PRIVATE)
        memory.write(self._data)
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for target, slot in self._slots.items():
            struct.pack_into("<Q", memory, slot, start + target)
        span = ctypes.c_void_p(start), ctypes.c_size_t(len(memory))
        if _process().mprotect(*span, mmap.PROT_READ | mmap.PROT_EXEC):
            reason = os.strerror(ctypes.get_errno())
            raise BackendError(f"it cannot make memory executable: {reason}.")
        return start, memory

    def _stub(self, name: str) -> int:
        """A jump to a function of the process, followed by that function's address."""
        if name not in self._stubs:
            function = getattr(_process(), name, None)
            address = _require(name, function and ctypes.cast(function, ctypes.c_void_p).value)
            self._stubs[name] = self._append(_JUMP_TO_NEXT_WORD + struct.pack("<Q", address), _WORD)
        return self._stubs[name]

    def _slot(self, target: int) -> int:
        """A word that will hold the address of `target`."""
        if target not in self._slots:
            self._slots[target] = self._append(bytes(_WORD), _WORD)
        return self._slots[target]

    def _append(self, content: bytes, alignment: int) -> int:
        start = round_up(len(self._data), max(alignment, 1))
        self._data += bytes(start - len(self._data)) + content
        return start


@cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _require(name: str, address: int | None) -> int:
    """A missing function would be linked as a null pointer, and the first run would crash."""
    if not address:
        raise BackendError(
            f"its generated code calls {name}, which this process does not have. "
            "Select another backend for these ops, and report it."
        )
    return address
