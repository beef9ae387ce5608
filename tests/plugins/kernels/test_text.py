import numpy as np
import pytest

import onert_core as oc
from onert_core import ops


def grams(sentence, **options):
    return ops.skip_gram(np.array([sentence], object), **options).tolist()


def test_skip_grams_keep_the_order_of_the_words():
    assert grams(b" a b\tc  d", ngram_size=2, max_skip_size=1) == [
        b"a b",
        b"a c",
        b"b c",
        b"b d",
        b"c d",
    ]


def test_a_shorter_gram_follows_those_that_begin_with_it():
    assert grams(b"a b", ngram_size=2, include_all_ngrams=True) == [b"a b", b"a", b"b"]


def test_an_explosion_of_grams_is_refused():
    with pytest.raises(oc.InputError, match="too many n-grams"):
        grams(b"a " * 5000, ngram_size=20, max_skip_size=5000)


def test_sparse_hashes_pack_the_dense_bits_below_their_index():
    seeds, x = np.float32([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]), np.int32([[1, 2], [3, 4], [5, 6]])
    bits = ops.lsh_projection(seeds, x, type="DENSE").reshape(2, 3)
    assert (
        ops.lsh_projection(seeds, x, type="SPARSE").tolist() == (bits @ [4, 2, 1] + [0, 8]).tolist()
    )
