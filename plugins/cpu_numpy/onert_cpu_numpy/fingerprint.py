"""FarmHash's Fingerprint64, for many keys of one length at once. All arithmetic wraps."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from onert_core import Array

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F

_Fetch: TypeAlias = Callable[[int], Array]


def fingerprints(keys: Array) -> Array:
    """The int64 fingerprint of each row of bytes. Rows must be at least 4 bytes long."""
    length = keys.shape[1]

    def fetch(start: int, width: int = 8) -> Array:
        """A little-endian integer from each key. A negative `start` counts from the end."""
        field = np.ascontiguousarray(keys[:, start % length :][:, :width])
        return field.view(f"<u{width}")[:, 0].astype(np.uint64)

    if length < 8:
        hashes = _mix(length + (fetch(0, 4) << 3), fetch(-4, 4), _K2 + 2 * length)
    else:
        hashes = _short(fetch, length) if length <= 64 else _long(fetch, length)
    return hashes.view(np.int64)


def _rotate(x: Array, bits: int) -> Array:
    return x >> bits | x << 64 - bits


def _fold(x: Array) -> Array:
    return x ^ x >> 47


def _mix(u: Array, v: Array, multiplier: Any) -> Array:
    return _fold((v ^ _fold((u ^ v) * multiplier)) * multiplier) * multiplier


def _short(fetch: _Fetch, length: int) -> Array:
    m = _K2 + 2 * length
    if length <= 16:
        a, b = fetch(0) + _K2, fetch(-8)
        return _mix(_rotate(b, 37) * m + a, (_rotate(a, 25) + b) * m, m)
    a, b = fetch(0) * (_K1 if length <= 32 else _K2), fetch(8)
    c, d = fetch(-8) * m, fetch(-16) * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _mix(y, a + _rotate(b + _K2, 18) + c, m)
    if length <= 32:
        return z
    e, f, g, h = fetch(16) * m, fetch(24), (y + fetch(-32)) * m, (z + fetch(-24)) * m
    return _mix(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, m)


def _long(fetch: _Fetch, length: int) -> Array:
    def weak_hash(at: int, a: Array, b: Array) -> tuple[Array, Array]:
        first, last = a + fetch(at), fetch(at + 24)
        total = first + fetch(at + 8) + fetch(at + 16)
        return total + last, _rotate(b + first + last, 21) + _rotate(total, 44) + first

    zero = np.zeros_like(fetch(0))
    seed = zero + 81
    x, y = seed * _K2 + fetch(0), seed * _K1 + 113
    z, v, w = _fold(y * _K2 + 113) * _K2, (zero, zero), (zero, zero)
    m, weight = zero + _K1, 1
    for at in (*range(0, length - 64, 64), -64):
        if at < 0:  # the last 64 bytes, which may overlap the block before
            m, weight = m + ((z & 0xFF) << 1), 9
            w0 = w[0] + ((length - 1) & 63)
            v, w = (v[0] + w0, v[1]), (v[0] + 2 * w0, w[1])
        x = _rotate(x + y + v[0] + fetch(at + 8), 37) * m ^ w[1] * weight
        y = _rotate(y + v[1] + fetch(at + 48), 42) * m + v[0] * weight + fetch(at + 40)
        z = _rotate(z + w[0], 33) * m
        v, w = weak_hash(at, v[1] * m, x + w[0]), weak_hash(at + 32, z + w[1], y + fetch(at + 16))
        x, z = z, x
    return _mix(_mix(v[0], w[0], m) + _fold(y) * _K0 + z, _mix(v[1], w[1], m) + x, m)
