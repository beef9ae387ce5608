"""The protocol's frames, as `docs/c-protocol.md` defines them."""

import struct
import zlib
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from onert_core.util.errors import BackendError

VERSION = 1
MAGIC = b"\xf0OC\x9b"

_HEADER = struct.Struct("<4sBBHI")
_CRC = struct.Struct("<I")
_HEADER_BYTES = _HEADER.size + _CRC.size


class Kind(IntEnum):
    HELLO = 1
    PREPARE = 2
    RUN = 3
    REPLY = 0x80
    """Added to the kind of the request."""
    BOOT = 0xC0
    FAULT = 0xC1
    REFUSED = 0xC2


class Frame(NamedTuple):
    kind: int
    sequence: int
    payload: bytes = b""
    version: int = VERSION

    def encode(self) -> bytes:
        header = _HEADER.pack(MAGIC, self.version, self.kind, self.sequence, len(self.payload))
        return b"".join([header, _checksum(header), self.payload, _checksum(self.payload)])


def garbled(problem: str) -> BackendError:
    """The error for a frame that cannot be trusted."""
    return BackendError(
        f"a garbled frame: {problem}. Check that the link passes bytes unchanged, and that nothing "
        "prints in the middle of a frame.",
        symptom="a garbled frame",
    )


class FrameReader:
    """Splits a stream into frames. The bytes between frames go to `log`."""

    def __init__(self, log: Callable[[bytes], None]) -> None:
        self._log = log
        self._buffer = bytearray()

    def feed(self, received: bytes) -> None:
        self._buffer += received

    @property
    def unfinished(self) -> int:
        """How many bytes have arrived of a frame that is not complete."""
        return len(self._buffer)

    def next(self, most: int) -> Frame | None:
        """The next complete frame. Raises if it is damaged or has over `most` bytes of payload."""
        buffer = self._buffer
        self._skip_text()
        if len(buffer) < _HEADER_BYTES:
            return None
        _, version, kind, sequence, length = _HEADER.unpack_from(buffer)
        if _checksum(buffer[: _HEADER.size]) != buffer[_HEADER.size : _HEADER_BYTES]:
            raise self._reject("its header's checksum is wrong")
        if length > most:
            raise self._reject(f"it claims {length:,} bytes, but at most {most:,} are expected")
        end = _HEADER_BYTES + length
        if len(buffer) < end + _CRC.size:
            return None
        payload = bytes(buffer[_HEADER_BYTES:end])
        if _checksum(payload) != buffer[end : end + _CRC.size]:
            raise self._reject("its checksum is wrong")
        del buffer[: end + _CRC.size]
        return Frame(kind, sequence, payload, version)

    def discard(self) -> None:
        """Give up on the frame that has begun. A later one may start inside it."""
        del self._buffer[: len(MAGIC)]

    def _skip_text(self) -> None:
        start = self._buffer.find(MAGIC)
        if start < 0:  # The last few bytes may be the start of the magic.
            kept = max(n for n in range(len(MAGIC)) if self._buffer.endswith(MAGIC[:n]))
            start = len(self._buffer) - kept
        if start:
            self._log(bytes(self._buffer[:start]))
            del self._buffer[:start]

    def _reject(self, problem: str) -> BackendError:
        self.discard()
        return garbled(problem)


def _checksum(content: bytes | bytearray) -> bytes:
    return _CRC.pack(zlib.crc32(content))
