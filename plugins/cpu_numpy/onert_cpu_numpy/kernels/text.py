"""Ops that turn text into features."""

import math

import numpy as np

from onert_core import Array, InputError, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fingerprint import fingerprints

_MOST_WORDS = 2**24
"""The limit on the total words in all n-grams of one length, which grows exponentially."""


@backend.kernel("SKIP_GRAM")
def skip_gram(node: Node) -> Kernel:
    options = node.options
    reach = options.max_skip_size + 1

    def run(sentence: Array) -> Array:
        words = sentence.flat[0].split()
        if len(words) < options.ngram_size:
            return np.empty(0, object)
        grams: list[tuple[int, ...]] = [(first,) for first in range(len(words))]
        shorter = []
        for size in range(2, options.ngram_size + 1):
            if len(grams) * min(reach, len(words)) * size > _MOST_WORDS:
                raise InputError("it would give too many n-grams; lower the sizes in its options.")
            shorter += grams if options.include_all_ngrams else []
            grams = [(*g, n) for g in grams for n in range(g[-1] + 1, len(words))[:reach]]
        ordered = sorted(grams + shorter, key=lambda gram: (*gram, math.inf))
        return np.array([b" ".join(words[n] for n in gram) for gram in ordered], object)

    return run


@backend.kernel("LSH_PROJECTION")
def lsh_projection(node: Node) -> Kernel:
    def run(seeds: Array, x: Array, weights: Array | None) -> Array:
        prefixes, rows = seeds.reshape(-1, 1).view(np.uint8), x.reshape(len(x), -1).view(np.uint8)
        keys = np.hstack([prefixes.repeat(len(x), axis=0), np.tile(rows, (seeds.size, 1))])
        votes = fingerprints(keys).reshape(*seeds.shape, len(x)).astype(np.float64)
        bits = (votes if weights is None else votes * weights).sum(-1) > 0
        if node.options.type == "DENSE":
            return bits.ravel().astype(np.int32)
        hashes, width = seeds.shape
        packed = bits @ (1 << np.arange(width))[::-1]
        return (packed + (np.arange(hashes) << width)).astype(np.int32)

    return run
