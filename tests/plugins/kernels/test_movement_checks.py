"""What the specs of the ops that move data refuse, and what they derive from a model file."""

from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core import ops
from support import fed, model_bytes, node

GRID = np.zeros((2, 3), np.float32)
IMAGE = np.zeros((1, 3, 4, 2), np.float32)
CODES = [oc.Tensor(np.int8([1]), scale=scale, zero_point=0) for scale in (1.0, 0.5)]
CHANNELS = oc.Tensor(np.zeros((2, 3), np.int8), scale=[1.0, 0.5], zero_point=[0, 0], axis=0)


@pytest.mark.parametrize(
    ("op", "operands", "options", "cause"),
    [
        ("reshape", (GRID, [4, -1]), {}, "6 values, which do not fill"),
        ("reshape", (GRID, [-1, -1]), {}, "one -1"),
        ("squeeze", (GRID,), {"squeeze_dims": [1]}, "not of extent 1"),
        ("bitcast", (GRID,), {"type": "FLOAT64"}, "last axis of 2"),
        ("broadcast_to", (GRID, [2, 1]), {}, "does not broadcast"),
        ("fill", ([-1], 0.0), {}, "may not be negative"),
        ("fill", ([2**20, 2**20], 0.0), {}, "above the limit"),
        ("range", (0, 5, -1), {}, "do not lead from 0 to 5"),
        ("transpose", (GRID, [1, -1]), {}, "repeats an axis"),
        ("transpose", (CHANNELS, [1, 0]), {}, "per-channel scales"),
        ("space_to_depth", (IMAGE,), {"block_size": 2}, "do not divide 3 x 4"),
        ("batch_to_space_nd", (IMAGE, [1], [[2, 2]]), {}, "larger than the axes"),
        ("concatenation", (GRID, GRID.T), {}, "agree on every axis but 0"),
        ("concatenation", CODES, {}, "share one scale"),
        ("pack", CODES, {}, "share one scale"),
        ("split", (1, GRID), {"num_splits": 2}, "2 equal parts"),
        ("split_v", (GRID, [4, -1], 1), {}, "do not add up to 3"),
        ("slice", (GRID, [1, 0], [2, 1]), {}, "does not lie within"),
        ("strided_slice", (GRID, [0], [1], [0]), {}, "stride 0 is 0"),
        ("strided_slice", (GRID, [2], [3], [1]), {"shrink_axis_mask": 1}, "index 2 is outside"),
        ("pad", (GRID, [[0, 0], [-1, 0]]), {}, "may not be negative"),
        ("mirror_pad", (GRID, [[2, 0], [0, 0]]), {}, "1 elements to mirror"),
        ("gather", (GRID, [[0]]), {"axis": 1, "batch_dims": 1}, "differ on their first"),
        ("topk_v2", (GRID, 4), {}, "the rows hold 3"),
        ("arg_max", (GRID[:, :0], 1), {}, "no element to choose"),
        ("bucketize", (GRID,), {"boundaries": [2, 1]}, "ascending order"),
        ("segment_sum", (GRID, [1, 0]), {}, "must be sorted"),
        ("reduce_window", (GRID, 0.0, [1, 1], [1, 1], [1, 2**62]), {}, "must fit in 32 bits"),
        ("reduce_window", (GRID, 0.0, [1, 1], [0, 1], [1, 1]), {}, "strides must be 2 positive"),
    ],
)
def test_bad_operands_are_named(op, operands, options, cause):
    with pytest.raises(oc.ModelError, match=cause):
        getattr(ops, op)(*operands, **options)


def window_node(**options):
    operands = fed("float32", (3,), "x"), fed("float32", (), "initial")
    return node("STABLEHLO_REDUCE_WINDOW", *operands, window_dimensions=[2], **options)


def test_a_file_gives_the_reducer_through_its_body():
    runner = oc.Runner(model_bytes([window_node(reducer="MAXIMUM")]), backends=["cpu_numpy"])
    assert runner.run([np.float32([1, 5, 2]), np.float32(0)])[0].tolist() == [5, 5]


def test_a_body_that_is_no_reducer_is_refused_by_name():
    body = oc.Graph.cut([node("SUB", fed("float32", ()), fed("float32", ()))])
    with pytest.raises(oc.Unsupported, match="its body holds SUB"):
        oc.Runner(model_bytes([replace(window_node(), bodies=(body,))]))


def test_a_file_gives_the_type_of_a_bitcast_through_its_result():
    runner = oc.Runner(model_bytes([node("BITCAST", fed("float32", (1,)), type="INT16")]))
    assert runner.run([np.float32([1])])[0].tolist() == [[0, 0x3F80]]
