"""The payloads of the protocol's frames. Every size in a reply is checked before it is used."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from onert_core.c_abi import structs
from onert_core.c_abi.structs import Field
from onert_core.ir.graph import Node, Value
from onert_core.params import params_of
from onert_core.targets.frames import garbled
from onert_core.util.wording import printable

MAX_ALIGNMENT = 4096

_SMALL_CONSTANT_BYTES = 128
_REACHES_END = 1 << 31


@dataclass(frozen=True)
class Hello:
    """What a target says about itself."""

    layout: int
    build: int
    memory_bytes: int
    page_bytes: int
    """0 if it has no guard pages."""
    cycles_per_second: int
    """0 if it has no counter."""
    claims: tuple[tuple[str, str], ...]
    """The op and the dtype of each entry in its table of kernels."""

    @classmethod
    def decode(cls, payload: bytes) -> "Hello":
        layout, build, memory, page, rate = _unpack("<5I", payload)
        *names, rest = map(text_of, payload[20:].split(b"\0"))
        if rest or len(names) % 2:
            raise garbled("its list of kernels is cut")
        claims = tuple(zip(names[::2], names[1::2], strict=True))
        return cls(layout, build, memory, page, rate, claims)


class PrepareReply(NamedTuple):
    """What a kernel's `prepare` said of a node."""

    needed_bytes: int
    scratch_bytes: int
    alignment: int
    reason: str
    """Why it declined. Empty if it did not."""

    @classmethod
    def decode(cls, payload: bytes) -> "PrepareReply":
        needed, scratch, alignment, reason = _unpack("<3I116s", payload)
        return cls(needed, scratch, alignment, text_of(reason.partition(b"\0")[0]))


class Placing(IntEnum):
    """Where the target puts the buffers."""

    ALIGNED = 0
    MISALIGNED = 1
    END_AT_PAGE = 2
    START_AT_PAGE = 3


class Setup(NamedTuple):
    """The memory that one call finds: where the buffers are, and the seeds of the junk."""

    placing: Placing
    guard_seed: int
    scratch_seed: int
    output_seed: int

    @classmethod
    def seeded(cls, placing: Placing, seed: int) -> "Setup":
        """Each kind of memory gets other junk, so that a copy of one is not taken for another."""
        return cls(placing, seed % 256, (seed + 85) % 256, (seed + 170) % 256)


class Overrun(NamedTuple):
    """How far from a buffer its guard bytes were changed."""

    distance: int
    is_lower_bound: bool

    @classmethod
    def decode(cls, word: int) -> "Overrun":
        return cls(word & ~_REACHES_END, word >= _REACHES_END)


class BufferState(NamedTuple):
    before: Overrun
    past: Overrun
    checksum: int


@dataclass(frozen=True)
class RunReply:
    status: int
    cycles: int
    buffers: Sequence[BufferState]
    """The inputs, the scratch and then the outputs."""
    outputs: Sequence[bytes]

    @staticmethod
    def size_for(node: Node) -> int:
        buffers = len(node.inputs) + 1 + len(node.outputs)
        return 8 + 12 * buffers + sum(map(bytes_of, node.outputs))

    @classmethod
    def decode(cls, payload: bytes, node: Node) -> "RunReply":
        if len(payload) != cls.size_for(node):
            raise garbled(f"it has {len(payload):,} bytes, not {cls.size_for(node):,}")
        status, cycles = _unpack("<iI", payload)
        start = len(payload) - sum(map(bytes_of, node.outputs))
        buffers = [
            BufferState(Overrun.decode(before), Overrun.decode(past), checksum)
            for before, past, checksum in struct.iter_unpack("<3I", payload[8:start])
        ]
        outputs = []
        for size in map(bytes_of, node.outputs):
            outputs.append(payload[start : start + size])
            start += size
        return cls(status, cycles, buffers, outputs)


class FaultReport(NamedTuple):
    buffer: int
    """The position of the buffer next to the faulting address, or -1."""
    offset: int
    """The distance from that buffer's start to the address."""
    stack: Sequence[int]
    what: str

    @classmethod
    def decode(cls, payload: bytes) -> "FaultReport":
        buffer, offset, depth = _unpack("<2iI", payload)
        stack = _unpack(f"<12x{min(depth, len(payload))}Q", payload)
        return cls(buffer, offset, stack[:64], text_of(payload[12 + 8 * depth :][:200]))


def describe(node: Node, kernel: int, alignment: int) -> bytes:
    """The node as PREPARE carries it. `kernel` is a position in the target's table."""
    structs.check_representable(node)
    params, options = params_of(node), _pack(structs.option_fields(node.options))
    counts = len(node.inputs), len(node.outputs)
    content = bytearray(struct.pack("<6I", 0, kernel, *counts, alignment, len(options) // 4))
    content += options + _pack(structs.param_fields(params))
    content += np.array(params.multipliers + params.shifts, "<i4").tobytes()
    for value in (*node.inputs, *node.outputs):
        content += _pack(structs.tensor_fields(value))
        if value:
            content += np.array(value.shape, "<i4").tobytes()
        if value and value.quantization:
            content += np.array(value.scale, "<f4").tobytes()
            content += np.array(value.zero_point).astype("<i4").tobytes()
        data = b""
        if value and value.data is not None and value.data.nbytes <= _SMALL_CONSTANT_BYTES:
            data = value.data.tobytes()
        data += bytes(-len(data) % 8)
        content += struct.pack("<I", len(data) // 4)
        content += bytes(-len(content) % 8) + data
    struct.pack_into("<I", content, 0, len(content))
    return bytes(content)


def run_request(prepared_by: int, setup: Setup, inputs: Sequence[bytes]) -> bytes:
    """`prepared_by` is the sequence number of the node's PREPARE."""
    return b"".join([struct.pack("<I4B", prepared_by, *setup), *inputs])


def junk(count: int, seed: int) -> bytes:
    """The bytes with which the server fills a buffer."""
    hashes = np.arange(count, dtype=np.uint32) * np.uint32(0x9E3779B1)
    return ((hashes >> 24) + seed).astype(np.uint8).tobytes()


def bytes_of(value: Value | None) -> int:
    return value.size * value.dtype.itemsize if value else 0


def text_of(received: bytes) -> str:
    return printable(received.decode(errors="replace"))


def _pack(fields: Sequence[Field]) -> bytes:
    formats, values = "<", list[object]()
    for _, c_type, value in fields:
        letter = "f" if "float" in c_type else "i"
        if c_type == "oc_text":
            formats += f"{structs.MAX_TEXT}s"
            values.append(value.encode())
        elif isinstance(value, tuple):
            formats += f"i{len(value)}{letter}{4 * (structs.MAX_LIST - len(value))}x"
            values += [len(value), *value]
        else:
            formats += letter
            values.append(value)
    return struct.pack(formats, *values)


def _unpack(layout: str, payload: bytes) -> tuple[Any, ...]:
    if len(payload) < struct.calcsize(layout):
        raise garbled(f"its {len(payload)} bytes are too few")
    return struct.unpack_from(layout, payload)
