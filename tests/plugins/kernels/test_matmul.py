import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from onert_core.ir.quantization import Quantization
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node
from support import constant, model_bytes
from support.codes import flat, qi8, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def test_rows_are_read_by_the_depth_of_the_weights():
    x, weights = f32([[[1, 2], [3, 4]]]), f32([[1, 10]])
    assert ops.fully_connected(x, weights, f32([100])).tolist() == [[121], [143]]
    assert ops.fully_connected(x, weights, keep_num_dims=True).tolist() == [[[21], [43]]]


def test_fully_connected_rounds_once_but_batch_matmul_twice():
    x, one = qi8([[3], [4], [-4]]), qi8([[1]])
    assert flat(ops.fully_connected(x, one, out_scale=8)) == [0, 1, -1]
    assert flat(ops.batch_matmul(x, one, out_scale=8)) == [1, 1, -1]


def test_a_long_sum_keeps_its_last_bit():
    x, weights = qi8([[127] * 2001], 1, -128), qi8([[127] * 2001])
    bias = np.int32([1 - 255 * 127 * 2001])
    assert flat(ops.fully_connected(x, weights, bias, out_scale=1)) == [1]


def test_uint8_weights_have_a_zero_point():
    codes = ops.fully_connected(qu8([[3, 5]], 1, 2), qu8([[110, 99]], 1, 100), out_scale=1)
    assert flat(codes) == [7]


def test_each_hybrid_row_has_a_scale_of_its_own():
    x, weights = f32([[127, 1.4], [254, 1.4]]), qi8([[0, 1]])
    assert flat(ops.fully_connected(x, weights)) == [1, 2]
    asymmetric = ops.fully_connected(f32([[255, 1.4]]), weights, asymmetric_quantize_inputs=True)
    assert flat(asymmetric) == [1]


def test_shuffled_weights_come_in_blocks_of_4_by_16(each_cpu_backend):
    plain = np.arange(128).reshape(4, 32) % 7 + 128
    stored = np.concatenate([plain[:, :16], plain[:, 16:]]).reshape(4, 32) ^ 128
    x = np.arange(32).reshape(1, 32) + 128
    operands = [
        oc.Value.of("quint8", codes.shape, Quantization.of(1, 128), codes) for codes in (x, stored)
    ]
    operands.append(constant([0] * 4, "int32"))
    options = registry.find_spec("FULLY_CONNECTED")(weights_format="SHUFFLED4x16INT8")
    layer = make_node(options, operands, ["qint16", "uint8"], Quantization.of(1))
    runner = oc.Runner(model_bytes([layer]), backends=[each_cpu_backend])
    assert flat(runner.run([])[0]) == flat((x - 128) @ (plain - 128).T)


def test_batches_broadcast_and_adjoints_transpose():
    x, y = f32([[[1], [2]], [[3], [4]]]), f32([[1, 10]])
    assert ops.batch_matmul(x, y, adj_x=True, adj_y=True).tolist() == [[[21]], [[43]]]


def test_each_column_of_a_quantized_matrix_may_have_a_scale():
    y = qi8([[4, 4], [8, 8]], [1, 0.25], axis=1)
    assert flat(ops.batch_matmul(qi8([[1, 2]]), y, out_scale=1)) == [20, 5]


def test_a_depth_that_does_not_divide_the_input_is_named():
    with pytest.raises(oc.Error, match="3 values, no multiple of the depth 2"):
        ops.fully_connected(f32([1, 2, 3]), f32([[1, 2]]))
