import math

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm.native import library
from support import constant, needs
from support.compiled import Net, assert_agrees, tensor

EXACT = {
    "EXP": np.exp,
    "LOG": np.log,
    "SIN": np.sin,
    "COS": np.cos,
    "TANH": np.tanh,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
}


def run(net, *arrays):
    return oc.Runner(net.model(), backends=["cpu_llvm"]).run(list(arrays))[0]


def every_code(value):
    limits = np.iinfo(value.dtype)
    return np.resize(np.arange(limits.min, limits.max + 1), value.shape).astype(value.dtype)


@pytest.mark.usefixtures("each_set")
@pytest.mark.parametrize("op", EXACT)
def test_real_functions_are_within_four_ulps_over_all_magnitudes(op):
    spread = np.arange(0, 2**32, 40009, dtype=np.uint32).view(np.float32)
    near_zeros = np.arange(-3000, 3000) * (math.pi / 2)
    x = np.concatenate([spread, near_zeros, [0, np.inf, -np.inf]], dtype=np.float32)
    net = Net()
    net(op, tensor("float32", len(x)))
    with np.errstate(all="ignore"):
        wanted = EXACT[op](x.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(run(net, x), wanted, rtol=4 * 2.0**-23, atol=2.0**-125)


@pytest.mark.usefixtures("each_set")
def test_gelu_is_within_two_ulps_of_its_input_over_all_magnitudes():
    sizes = np.concatenate([np.geomspace(1e-30, 1e37, 4000), np.linspace(0, 20, 40000)])
    x = np.concatenate([sizes, -sizes], dtype=np.float32)
    net = Net()
    net("GELU", tensor("float32", len(x)))
    wanted = [each * math.erfc(-each / math.sqrt(2)) / 2 for each in x.tolist()]
    assert np.all(np.abs(run(net, x) - wanted) <= 2 * 2.0**-23 * np.abs(x))


@pytest.mark.usefixtures("each_set")
@pytest.mark.parametrize(("kind", "wanted"), [("int32", 2**31), ("int16", 2**15), ("int8", 2**7)])
def test_a_cast_to_integers_saturates_and_takes_nan_as_the_greatest_value(kind, wanted):
    net, x = Net(), np.float32([1e20, -1e20, np.nan, -1.9, 1.9, wanted, -wanted, np.inf] * 4)
    net("CAST", tensor("float32", 32), like=tensor(kind), out_data_type=kind)
    top = wanted - 1
    assert run(net, x).tolist() == [top, -wanted, top, -1, 1, top, -wanted, top] * 4


def test_a_constant_cube_is_multiplied_out():
    net = Net()
    net("POW", tensor("float32", 3), constant(3))
    assert run(net, np.float32([-2, 0.5, 3])).tolist() == [-8, 0.125, 27]


@pytest.mark.parametrize(
    ("op", "kind", "scale", "out_scale", "out_zero_point"),
    [
        ("LOGISTIC", "qint8", 0.05, 2**-8, -128),
        ("HARD_SWISH", "quint8", 0.04, 0.03, 12),
        ("LOG", "qint8", 0.05, 0.02, 9),
        ("LOGISTIC", "qint16", 3e-4, 2**-15, 0),
        ("TANH", "qint16", 2**-12, 2**-15, 0),
        ("EXP", "qint16", 1e-4, 1e-3, 0),
        ("SOFTMAX", "qint16", 1e-3, 2**-15, 0),
    ],
)
def test_every_code_gives_what_litert_gives(op, kind, scale, out_scale, out_zero_point):
    needs("ai_edge_litert")
    net, x = Net(), tensor(kind, 8192, 8, scale=scale)
    net(op, x, like=tensor(kind, scale=out_scale, zero_point=out_zero_point))
    codes = np.random.default_rng(0).permutation(every_code(x).ravel()).reshape(x.shape)
    assert_agrees(net.model(), [codes], reference="litert:reference")


@pytest.mark.usefixtures("each_set")
@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE"])
def test_every_pair_of_codes_is_exact(op):
    net, a, b = Net(), tensor("qint8", 256, 1, scale=0.031), tensor("qint8", 256, zero_point=-70)
    net(op, a, b, like=tensor("qint8", scale=0.073, zero_point=-9))
    assert_agrees(net.model(), [every_code(a), every_code(b)])


@pytest.mark.parametrize("scale", [0.003, 0.7, 700.0])
def test_the_greatest_squared_differences_are_exact(scale):
    net, a, b = (
        Net(),
        tensor("qint8", 256, 1, zero_point=-128),
        tensor("qint8", 256, zero_point=127),
    )
    net("SQUARED_DIFFERENCE", a, b, like=tensor("qint8", scale=scale * 4, zero_point=-128))
    assert_agrees(net.model(), [every_code(a), every_code(b)])


@pytest.mark.usefixtures("each_set")
def test_a_swish_on_codes_is_one_table():
    net, x = Net(), tensor("qint8", 50, 67)
    net("MUL", x, net("LOGISTIC", x, like=tensor("qint8", scale=2**-8, zero_point=-128)))
    table, lookup = net.plan().routines
    assert (table.outputs[0].size, len(lookup.steps)) == (256, 1)
    assert_agrees(net.model(), [every_code(x)])


@pytest.mark.usefixtures("each_set")
@pytest.mark.parametrize("shape", [(1, 20, 24, 3), (2, 37, 37, 5)])
def test_pixels_of_few_channels_are_joined_into_long_rows(shape):
    net, x = Net(), tensor("float32", *shape)
    net("MUL", net("SUB", x, net.known(tensor("float32", shape[3]))), tensor("float32", shape[3]))
    assert [*net.plan().routines][-1].outputs[0].shape[-1] >= 10 * shape[3]
    assert_agrees(net.model())


@pytest.mark.parametrize("op", ["SQRT", "RSQRT"])
def test_the_root_of_a_negative_code_fails_that_run_alone(op):
    net = Net()
    net(op, tensor("qint8", 3, scale=1.0, zero_point=0), like=tensor("qint8", scale=0.125))
    runner = oc.Runner(net.model(), backends=["cpu_llvm"])
    with pytest.raises(oc.InputError, match="code -5 is a negative number"):
        runner.run([np.int8([4, -5, 1])])
    wanted = [11, 19, 35] if op == "SQRT" else [11, 7, 5]
    assert runner.run([np.int8([1, 4, 16])])[0].tolist() == wanted


def test_eager_calls_on_ever_new_shapes_compile_nothing_new():
    def check(rows, columns):
        a, b = np.random.default_rng(rows).normal(size=(2, rows, columns)).astype(np.float32)
        np.testing.assert_array_equal(oc.ops.maximum(a, b), np.maximum(a, b))
        np.testing.assert_array_equal(oc.ops.squared_difference(a, b[0]), np.square(a - b[0]))

    def compiles():
        return library._shared_function.cache_info().misses

    with oc.use(backends=["cpu_llvm"]):
        for rows, columns in ((2, 2), (64, 3), (3, 200)):
            check(rows, columns)
        before = compiles()
        for rows in range(2, 90):
            check(rows, 2 + rows * 37 % 101)
    assert compiles() - before <= 2


@pytest.mark.parametrize("count", [33, 34, 70])
def test_a_sum_of_many_terms_adds_each_once_and_in_order(count):
    net, terms = Net(), np.random.default_rng(0).normal(size=(count, 19)).astype(np.float32)
    net("ADD_N", *(tensor("float32", 19) for _ in terms))
    (total,) = oc.Runner(net.model(), backends=["cpu_llvm"]).run(list(terms))
    np.testing.assert_array_equal(total, np.cumsum(terms, axis=0)[-1])


@pytest.mark.usefixtures("each_set")
@pytest.mark.parametrize(
    ("op", "kind", "right"),
    [
        ("FLOOR_MOD", "int8", np.mod),
        ("FLOOR_DIV", "int16", np.floor_divide),
        ("DIV", "int32", lambda a, b: np.trunc(a / b)),
    ],
)
def test_an_integer_division_does_not_fault_on_the_lanes_past_its_divisors(op, kind, right):
    divisors, x = np.resize([-2, 3, 7], (2051, 1)), np.full((1, 1), -100, kind)
    net = Net()
    net(op, tensor(kind, 1, 1), constant(divisors, kind))
    assert np.array_equal(run(net, x), right(x, divisors))
