import asyncio
import inspect
import subprocess
import sys
import threading

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import faulty
from support import needs

A, B = np.array([7, 3]), np.array([2, 5])


def test_results_come_in_the_arguments_kind_of_array():
    assert type(oc.ops.maximum(A, B)) is np.ndarray
    quantized = oc.ops.maximum(*(oc.Tensor(x.astype(np.int8), 0.5, 3) for x in (A, B)))
    assert (np.asarray(quantized).tolist(), quantized.scale, quantized.zero_point) == (
        [7, 5],
        0.5,
        3,
    )

    needs("torch")
    import torch

    for dtype in (torch.int64, torch.float32, torch.bfloat16):
        result = oc.ops.maximum(
            torch.tensor([7, 3], dtype=dtype), torch.tensor([2, 5], dtype=dtype)
        )
        assert (result.dtype, result.tolist()) == (dtype, [7, 5])


def test_python_numbers_take_the_type_that_fits():
    assert oc.ops.maximum(A.astype(np.float16), 4).dtype == np.float16
    assert oc.ops.maximum([1, 2], [3, 0]).dtype == np.int32
    hot = oc.ops.one_hot(np.array([2, 0]), 3, 1.0, 0.0)
    assert (hot.dtype, hot.tolist()) == (np.float32, [[0, 0, 1], [1, 0, 0]])


def test_sizes_and_axes_may_be_numpy_s_default_integers():
    assert oc.ops.one_hot(np.array([1]), A.min(), 1.0, 0.0).tolist() == [[0, 1, 0]]
    assert oc.ops.transpose(A[None], np.array([1, 0])).tolist() == [[7], [3]]


def test_a_plan_is_not_reused_for_other_contents_of_a_shape_operand():
    for depth, on in ((2, 1.0), (4, 5.0), (2, 3.0)):
        assert oc.ops.one_hot(np.array([1]), depth, on, 0.0).tolist() == [[0, on, 0, 0][:depth]]


def test_operands_may_be_named_and_editors_see_them():
    assert oc.ops.select(np.array(True), y=B, x=A).tolist() == [7, 3]
    parameters = list(inspect.signature(oc.ops.one_hot).parameters)
    assert parameters[:5] == ["indices", "depth", "on", "off", "axis"]


def test_several_results_come_as_a_tuple():
    assert [part.tolist() for part in oc.ops.split(0, A, num_splits=2)] == [[7], [3]]


def test_the_result_s_quantization_can_be_set():
    codes = oc.ops.quantize(np.array([1.0, -2.0], np.float32), out_scale=0.5, out_zero_point=3)
    assert (codes.dtype, np.asarray(codes).tolist()) == (np.int8, [5, -1])
    assert np.asarray(oc.ops.dequantize(codes)).tolist() == [1, -2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: oc.ops.maximum(A, B.astype(np.float32)), r"not defined for \(int64, float32\)"),
        (lambda: oc.ops.maximum(A, np.arange(3)), r"MAXIMUM: the shapes \[2\] and \[3\]"),
        (lambda: oc.ops.maximum(A), "nothing"),
        (lambda: oc.ops.maximum(A, 0.5), "int64, float32"),
        (lambda: oc.ops.maximum(A.astype(np.int8), 300), "does not fit"),
        (lambda: oc.ops.maximum(A, object()), "object"),
        (lambda: oc.ops.one_hot(A, 3, 1.0, 0.0, axes=0), 'Did you mean "axis"'),
        (lambda: oc.ops.one_hot(A, np.int64(2**32 + 3), 1.0, 0.0), "does not fit"),
        (lambda: oc.ops.concatenation([A, B]), "one by one"),
        (lambda: oc.ops.maximun, 'Did you mean "maximum"'),
        (lambda: oc.ops.call_once, "needs a model"),
        (lambda: oc.use(backends=["cpu_nunpy"]).__enter__(), 'Did you mean "cpu_numpy"'),
    ],
)
def test_a_bad_call_says_what_would_work(call, message):
    with pytest.raises(oc.Error, match=message):
        call()


def test_check_catches_a_kernel_that_reads_one_input_twice():
    with oc.use(backends=[faulty], check="cpu_numpy"), pytest.raises(oc.Mismatch, match="25"):
        oc.ops.squared_difference(A, B)


def test_use_nests_and_ends():
    with oc.use(backends=[faulty]):
        with oc.use(select={"*:int64": "cpu_numpy"}):
            assert oc.ops.squared_difference(A, B).tolist() == [25, 4]
        assert oc.ops.squared_difference(A, B).tolist() == [0, 0]
    assert oc.ops.squared_difference(A, B).tolist() == [25, 4]


def test_use_is_local_to_its_thread_or_task():
    seen = []

    def call():
        seen.append(oc.ops.squared_difference(A, B).tolist())

    async def inside():
        with oc.use(backends=[faulty]):
            await asyncio.sleep(0)
            thread = threading.Thread(target=call)
            thread.start()
            thread.join()

    async def outside():
        call()

    async def both():
        await asyncio.gather(inside(), outside())

    asyncio.run(both())
    assert seen == [[25, 4]] * 2


def test_an_eager_call_imports_nothing_heavy():
    code = (
        "import sys, numpy, onert_core as oc; oc.ops.maximum(numpy.ones(2), numpy.ones(2));"
        "print({'torch', 'hypothesis', 'rich', 'jinja2', 'ai_edge_litert'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_number_may_change_between_calls_of_one_shape():
    x = np.float32([-1, 1])
    for number in (0.0, -0.0, 2.5, 0.0, np.float32(-3), np.float32(4)):
        assert oc.ops.mul(x, number).tobytes() == (x * np.float32(number)).tobytes()
    for depth in (2, 3, 2):
        assert oc.ops.one_hot(np.int32([1]), depth, 1.0, 0.0).tolist() == [[0, 1, 0][:depth]]
