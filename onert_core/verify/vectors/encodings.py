"""A tensor as raw bytes or as `$readmemh` text, in both directions."""

import re
from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.util.errors import InputError
from onert_core.util.files import decode_text, reading
from onert_core.util.wording import counted, printable
from onert_core.verify.vectors.vector import flat_numbers

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_HEX_DIGITS = re.compile("[0-9a-fA-F]+")
_VERILOG_DIGITS = re.compile("[0-9a-fA-FxXzZ?]+")
_MOST_BYTES_PER_WORD, _MOST_BYTES_OF_HEADING = 256, 1 << 20


def to_bin(array: Array) -> bytes:
    """The elements in row-major order, little-endian."""
    words = _words(array)
    return words.astype(words.dtype.newbyteorder("<")).tobytes()


def to_hex(array: Array) -> bytes:
    """One element on each line, as its bits."""
    words = _words(array)
    text = words.astype(words.dtype.newbyteorder(">")).tobytes().hex("\n", words.itemsize)
    return f"{text}\n".encode() if text else b""


def read_result(path: Path, like: Array) -> Array:
    """Read a `.bin` or `.hex` file that holds an array of the dtype and shape of `like`.

    The message of an `InputError` continues a sentence that starts with the file's name.
    """
    wanted = _words(like)
    with reading(path, "a result"):
        read = _read_hex if path.suffix == ".hex" else _read_bin
        words = read(path, wanted.size, wanted.itemsize).astype(wanted.dtype)
    if like.dtype == bool and (words > 1).any():
        at = int(np.argmax(words > 1))
        raise InputError(f"holds {words[at]} at element {at:,}, but a bool is 0 or 1")
    return words.view(like.dtype).reshape(like.shape)


def _words(array: Array) -> Array:
    flat = flat_numbers(array)
    return flat.view(f"u{flat.itemsize}")


def _read_bin(path: Path, count: int, width: int) -> Array:
    _check_length(path.stat().st_size, count * width, "byte")
    return np.frombuffer(path.read_bytes(), f"<u{width}")


def _read_hex(path: Path, count: int, width: int) -> Array:
    if (size := path.stat().st_size) > _MOST_BYTES_OF_HEADING + _MOST_BYTES_PER_WORD * count:
        raise InputError(f"is too long: it has {size:,} bytes, for {counted(count, 'word')}")
    text = _COMMENT.sub(" ", decode_text(path.read_bytes())).replace("_", "")
    words: dict[int, int] = {}
    address, tokens = 0, text.split()
    for token in tokens:
        if token.startswith("@") and _HEX_DIGITS.fullmatch(token[1:17]) and len(token) <= 17:
            address = int(token[1:], 16)
            continue
        if address in words:
            raise InputError(f"gives element {address:,} twice")
        words[address] = _word(token, address, width)
        address += 1
    _check_length(len(words), count, "word")
    if (gap := next((at for at in range(count) if at not in words), None)) is not None:
        raise InputError(f"has no element {gap:,}. Its addresses count elements from 0")
    if len(tokens) > 1 and not text[-1].isspace():
        *others, last = (len(token) for token in tokens if not token.startswith("@"))
        if set(others) == {2 * width} and last < 2 * width:
            raise InputError("is too short: it ends in the middle of a word")
    return np.array([words[at] for at in range(count)], f"u{width}")


def _word(token: str, address: int, width: int) -> int:
    if _HEX_DIGITS.fullmatch(token) and len(token) <= 2 * width:
        return int(token, 16)
    found = f'has "{printable(token[:24])}" at element {address:,}'
    if token[:2].lower() == "0x" and len(token) > 2 * width:
        raise InputError(f"{found}. Write hex digits without 0x")
    if not _VERILOG_DIGITS.fullmatch(token):
        raise InputError(f"{found}, which is not a hex number")
    if not _HEX_DIGITS.fullmatch(token):
        raise InputError(f"{found}: an X or Z digit is a value that was never written or driven")
    raise InputError(f"{found}, but an element has {2 * width} digits. Write one element per word")


def _check_length(found: int, wanted: int, unit: str) -> None:
    if found != wanted:
        raise InputError(
            f"is too {'short' if found < wanted else 'long'}: it has {counted(found, unit)}, "
            f"but the result has {wanted:,}"
        )
