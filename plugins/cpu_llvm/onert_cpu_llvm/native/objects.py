"""Read the sections and symbols of the 64-bit object files that LLVM writes."""

import struct
from typing import NamedTuple

_SYMBOL_TABLE = 2  # the number of SHT_SYMTAB in ELF, and of LC_SYMTAB in Mach-O


class ElfSection(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


def elf_sections(code: bytes) -> list[ElfSection]:
    start, count = struct.unpack_from("<40xQ12xH", code)
    headers = struct.iter_unpack("<4xIQ8x2Q2IQ8x", code[start : start + 64 * count])
    return [ElfSection(*header) for header in headers]


def elf_symbols(code: bytes) -> list[tuple[str, int, int]]:
    """Each symbol's name, section number and offset. Section 0 means that it is undefined."""
    sections = elf_sections(code)
    table = next(section for section in sections if section.kind == _SYMBOL_TABLE)
    entries = struct.iter_unpack("<I2xHQ8x", code[table.offset : table.offset + table.size])
    names = sections[table.link].offset
    return [(_string(code, names + name), section, offset) for name, section, offset in entries]


def undefined_symbols(code: bytes) -> list[str]:
    """The C names of what an ELF or Mach-O object needs from the process."""
    if code.startswith(b"\x7fELF"):
        names = [name for name, section, _ in elf_symbols(code) if not section]
        return [name for name in names if name not in ("", "_GLOBAL_OFFSET_TABLE_")]
    command = 32  # Mach-O's load commands follow its header
    while (header := struct.unpack_from("<2I", code, command))[0] != _SYMBOL_TABLE:
        command += header[1]
    start, count, strings = struct.unpack_from("<8x3I", code, command)
    entries = struct.iter_unpack("<IxB10x", code[start : start + 16 * count])
    return [_string(code, strings + at).removeprefix("_") for at, section in entries if not section]


def _string(code: bytes, start: int) -> str:
    return code[start : code.index(0, start)].decode()
