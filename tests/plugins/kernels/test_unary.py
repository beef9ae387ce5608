import math

import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "log", "sqrt", "erf", "ceil", "floor"])
def test_float_functions_are_those_of_the_c_library(name):
    points = [2**-10, 0.125, 0.75, 2.5, 20]
    expected = [getattr(math, name)(x) for x in points]
    assert flat(getattr(ops, name)(f32(points))) == pytest.approx(expected, rel=3e-7)


def test_round_sends_ties_to_the_even_number():
    assert flat(ops.round(f32([0.5, 1.5, 2.5, -1.5]))) == [0, 2, 2, -2]


def test_a_quantized_root_is_rounded_down():
    assert flat(ops.sqrt(qi8([0, 15, 16]))) == [0, 3, 4]


def test_a_quantized_inverse_root_of_zero_is_the_greatest_code():
    assert flat(ops.rsqrt(qi8([0, 4, 16]), out_scale=1 / 64)) == [127, 32, 16]


@pytest.mark.parametrize("op", ["sqrt", "rsqrt"])
def test_no_code_stands_for_the_root_of_a_negative_number(op):
    with pytest.raises(oc.InputError, match="negative"):
        getattr(ops, op)(qi8([4], 1, 5))


def test_a_complex_number_has_parts_and_a_length():
    z = np.complex64([3 - 4j])
    assert [flat(op(z)) for op in (ops.real, ops.imag, ops.complex_abs)] == [[3], [-4], [5]]
