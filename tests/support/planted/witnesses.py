"""Short ways to write the case on which a rebuilt bug shows, and to check that it does."""

import numpy as np

import onert_core as oc
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node
from support.weighted import random_array, weighted_sum


def tensor(kind, content, scale=None, zero_point=0, *, constant=False):
    """A value and its array. `content` is the numbers, or a tuple: the shape of random ones."""
    shape = content if isinstance(content, tuple) else np.shape(content)
    quantization = None if scale is None else oc.Quantization.of(scale, zero_point, 0)
    value = oc.Value.of(kind, shape, quantization)
    if isinstance(content, tuple):
        content = random_array(value, np.random.default_rng(shape))
    array = np.array(content, value.dtype)
    return (value.holding(array) if constant else value), array


def integers(content):
    return tensor("int32", content, constant=True)


def case(op, *operands, out=None, **options):
    """A node and its arrays. `out` is the scale and the zero point of the result."""
    values = [value for value, _ in operands]
    node = make_node(
        registry.find_spec(op)(**options), values, None, out and oc.Quantization.of(*out)
    )
    arrays = [array for _, array in operands]
    return node, arrays + [None] * (len(node.inputs) - len(arrays))


def layer(op, dtype, x_shape, weights_shape, **options):
    """A convolution or a matrix product with random weights, and its arrays."""
    node, rng = weighted_sum(op, dtype, x_shape, weights_shape, **options), np.random.default_rng(0)
    return node, [v and (random_array(v, rng) if v.data is None else v.data) for v in node.inputs]


def misaligned(witness, position, offset):
    """The same case, with one array `offset` bytes after a multiple of 64."""
    node, arrays = witness
    array = arrays[position]
    memory = np.zeros(array.nbytes + 128, np.uint8)
    start = -memory.ctypes.data % 64 + offset
    arrays[position] = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    arrays[position][...] = array
    return node, arrays


def shows(bug):
    """Whether a second call on the witness differs from cpu_numpy by more than rounding."""
    node, arrays = bug.witness()
    assert f"{node.op}:{node.dtype}" == bug.cell
    kernel = oc.kernel_for(node, bug.backend)
    kernel(*arrays)
    got, expected = kernel(*arrays), oc.kernel_for(node, "cpu_numpy")(*arrays)
    pairs = zip(got, expected, strict=True) if len(node.outputs) > 1 else [(got, expected)]
    return any(_differs(*pair, out) for pair, out in zip(pairs, node.outputs, strict=True))


def _differs(got, expected, out):
    slack = 2 if out.quantization else 0.01
    return got.shape != expected.shape or not np.allclose(
        got.astype(np.float64), expected.astype(np.float64), rtol=0, atol=slack, equal_nan=True
    )
