"""Counter-based generators of random bits (Salmon et al., 2011), as TensorFlow lays them out.

Each turns `blocks` successive values of a 64-bit counter into a flat array of 32-bit words.
"""

import numpy as np

from onert_core import Array

_WORD = 2**32 - 1
_PHILOX_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_PHILOX_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_THREEFRY_PARITY = 0x1BD11BDA
_THREEFRY_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def philox(key: int, counter: int, upper_counter: int, blocks: int) -> Array:
    """Philox 4x32 with ten rounds."""
    counters = np.arange(blocks, dtype=np.uint64) + np.uint64(counter)
    upper = np.full(blocks, upper_counter, np.uint64)
    a, b, c, d = counters & _WORD, counters >> 32, upper & _WORD, upper >> 32
    for turn in range(10):
        low_key = (key + turn * _PHILOX_KEY_STEPS[0]) & _WORD
        high_key = ((key >> 32) + turn * _PHILOX_KEY_STEPS[1]) & _WORD
        p, q = a * _PHILOX_MULTIPLIERS[0], c * _PHILOX_MULTIPLIERS[1]
        a, b, c, d = (q >> 32) ^ b ^ low_key, q & _WORD, (p >> 32) ^ d ^ high_key, p & _WORD
    return np.stack([a, b, c, d], axis=1).astype(np.uint32).ravel()


def threefry(key: int, counter: int, blocks: int) -> Array:
    """Threefry 2x32 with twenty rounds."""
    keys = key & _WORD, key >> 32, (key & _WORD) ^ (key >> 32) ^ _THREEFRY_PARITY
    counters = np.arange(blocks, dtype=np.uint64) + np.uint64(counter)
    a: Array = counters.astype(np.uint32) + keys[0]
    b: Array = (counters >> 32).astype(np.uint32) + keys[1]
    for turn in range(1, 6):
        for bits in _THREEFRY_ROTATIONS[(turn - 1) % 2]:
            a = a + b
            b = (b << bits | b >> 32 - bits) ^ a
        a, b = a + keys[turn % 3], b + keys[(turn + 1) % 3] + turn
    return np.stack([a, b], axis=1).ravel()
