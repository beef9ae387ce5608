"""Short ways to write quantized operands, and to read results."""

import numpy as np

import onert_core as oc


def _maker(dtype):
    def make(codes, scale=1.0, zero_point=0, axis=None):
        return oc.Tensor(np.array(codes, dtype), scale, zero_point, axis)

    return make


qi8, qu8, qi16 = map(_maker, (np.int8, np.uint8, np.int16))


def flat(result):
    return np.asarray(result).ravel().tolist()
