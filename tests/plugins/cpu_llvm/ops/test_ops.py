"""Shapes that reach each path of the ops that are neither elementwise nor weighted sums."""

import numpy as np
import pytest

import onert_core as oc
from support.compiled import Net, assert_agrees, tensor

KINDS = pytest.mark.parametrize("kind", ["float32", "qint8"])
WILD = [-1, 5, 2**31 - 1, -(2**31)]

pytestmark = pytest.mark.usefixtures("guards")


@KINDS
@pytest.mark.usefixtures("each_set")
def test_transposes_of_planes_pixels_and_tiles(kind):
    net = Net()
    for shape in ((2, 3, 70), (2, 70, 3), (1, 131, 2), (1, 4, 9), (2, 37, 70), (1, 5, 7)):
        net("TRANSPOSE", tensor(kind, *shape), [0, 2, 1])
    assert {"Interleave", "TransposeRoutine"} <= set(net.routines())
    assert_agrees(net.model())


@KINDS
@pytest.mark.usefixtures("each_set")
def test_reductions_along_and_across_rows(kind):
    net = Net()
    for shape, axes in (
        ((2, 24, 20, 3), [1, 2]),
        ((9, 70), [1]),
        ((70, 2), [1]),
        ((3, 5, 9), [0, 2]),
    ):
        for op in ("MEAN", "REDUCE_MAX"):
            net(op, tensor(kind, *shape), axes)
    assert_agrees(net.model())


@KINDS
@pytest.mark.usefixtures("each_set")
def test_reductions_read_a_transposed_tensor_where_it_lies(kind):
    net = Net()
    net("MEAN", net("TRANSPOSE", tensor(kind, 1, 5, 7, 37), [0, 3, 1, 2]), [2, 3])
    assert net.routines() == ["Reduce"]
    for axes in ([1], [2], [3], [0, 2], [2, 3]):
        net("REDUCE_MAX", net("TRANSPOSE", tensor(kind, 2, 5, 7, 19), [0, 3, 1, 2]), axes)
    assert_agrees(net.model())


@pytest.mark.parametrize("kind", ["qint8", "quint8", "qint16"])
@pytest.mark.usefixtures("each_set")
def test_integer_softmax_of_rows_that_end_in_any_part_of_a_vector(kind):
    net = Net()
    for length in (1, 3, 10, 49, 300):
        net("SOFTMAX", tensor(kind, 9, length, scale=1e-4 if kind == "qint16" else 0.04), beta=1.0)
    assert_agrees(net.model(), threads=2)


@pytest.mark.parametrize("kind", ["float32", "qint8", "quint8"])
def test_resizes_up_down_and_by_odd_ratios(kind):
    net, x = Net(), tensor(kind, 2, 5, 7, 21)
    for size in ([10, 14], [13, 3]):
        net("RESIZE_BILINEAR", x, size, half_pixel_centers=size[0] == 10)
        net("RESIZE_NEAREST_NEIGHBOR", x, size, align_corners=size[0] == 10)
    assert_agrees(net.model())


@pytest.mark.parametrize(("rows", "samples", "length"), [(19, 50, 64), (1, 9, 8), (3, 2, 2)])
def test_a_fourier_transform_pads_or_crops_its_rows(rows, samples, length):
    net, x = Net(), np.random.default_rng(0).normal(size=(rows, 1, samples)).astype(np.float32)
    net("RFFT2D", tensor("float32", *x.shape), [1, length])
    (bins,) = oc.Runner(net.model(), backends=["cpu_llvm"]).run([x])
    np.testing.assert_allclose(bins, np.fft.rfft(x.astype(np.float64), length), rtol=0, atol=1e-5)


def test_top_k_puts_the_lowest_position_first_on_a_tie():
    net = Net()
    net("TOPK_V2", tensor("float32", 2, 5), 3)
    x = np.float32([[1, 7, -2, 7, 3], [-0.0, 0, -np.inf, -1, 0]])
    values, positions = oc.Runner(net.model(), backends=["cpu_llvm"]).run([x])
    assert values.tolist() == [[7, 7, 3], [0, 0, 0]]
    assert positions.tolist() == [[1, 3, 4], [0, 1, 4]]


@pytest.mark.parametrize("index", WILD)
@pytest.mark.parametrize("op", ["GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"])
def test_an_index_out_of_range_fails_that_run_alone(op, index):
    net, table = Net(), np.arange(15, dtype=np.float32).reshape(5, 3)
    indices = tensor("int32", 2, *[1] * (op == "GATHER_ND"))
    operands = [tensor("float32", 5, 3).holding(table), indices]
    net(op, *operands[:: -1 if op == "EMBEDDING_LOOKUP" else 1])
    runner = oc.Runner(net.model(), backends=["cpu_llvm"])
    with pytest.raises(oc.InputError, match=rf"{op}.*index {index} is outside 0 to 4"):
        runner.run([np.int32([0, index]).reshape(indices.shape)])
    assert runner.run([np.int32([4, 0]).reshape(indices.shape)])[0].tolist() == [
        [12, 13, 14],
        [0, 1, 2],
    ]


def test_a_64_bit_index_is_checked_in_all_its_bits():
    net = Net()
    net("GATHER", tensor("float32", 5), tensor("int64", 1))
    with pytest.raises(oc.InputError, match=f"index {2**32 + 1} is outside"):
        oc.Runner(net.model(), backends=["cpu_llvm"]).run([[0.0] * 5, [2**32 + 1]])


@pytest.mark.parametrize("start", WILD)
def test_an_update_is_moved_to_lie_within_its_tensor(start):
    net = Net()
    net("DYNAMIC_UPDATE_SLICE", tensor("int32", 4), tensor("int32", 2), tensor("int32", 1))
    (result,) = oc.Runner(net.model(), backends=["cpu_llvm"]).run([[0] * 4, [1, 2], [start]])
    assert result.tolist() == ([1, 2, 0, 0] if start < 0 else [0, 0, 1, 2])


@pytest.mark.parametrize("index", WILD)
def test_one_hot_of_an_index_out_of_range_is_all_off(index):
    with oc.use(backends=["cpu_llvm"]):
        assert oc.ops.one_hot(np.int32([index, 1]), 2, 1, 0).tolist() == [[0, 0], [0, 1]]


def test_a_fault_names_its_own_node_once_among_several():
    net = Net()
    net("NEG", net("GATHER", tensor("float32", 5), tensor("int32", 1)))
    runner = oc.Runner(net.model(), backends=["cpu_llvm"])
    with pytest.raises(oc.InputError) as caught:
        runner.run([np.zeros(5, np.float32), np.int32([7])])
    assert "GATHER" in caught.value.node
    assert caught.value.reason == "index 7 is outside 0 to 4."


@pytest.mark.parametrize("count", [2, 256])
def test_a_sum_of_booleans_is_their_or(count):
    with oc.use(["cpu_llvm"]):
        total = oc.ops.sum(np.ones(count, bool), np.int32([0]))
    assert np.asarray(total).view(np.uint8) == 1
