"""Each rule is restated here with Python's integers and fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge.judgement import Judge
from onert_core.judge.rules import RuleTally
from support.faulty import node_of, reference_results

MULTIPLIER = 3 / 16  # q = 3 * 2^29 and e = -2: many exact ties, on which the rules part
TOTALS = np.arange(-128, 128)
CHANNELS = 10


def away(real):
    return int(math.copysign(math.floor(abs(real) + Fraction(1, 2)), real))


def up(real):
    return math.floor(real + Fraction(1, 2))


DEFINITIONS = {
    "double": lambda total: away(Fraction(up(Fraction(3 * total, 4)), 4)),
    "double-up": lambda total: up(Fraction(up(Fraction(3 * total, 4)), 4)),
    "single": lambda total: up(Fraction(3 * total, 16)),
    "float32, ties to even": lambda total: round(Fraction(3 * total, 16)),
    "float64, ties away": lambda total: away(Fraction(3 * total, 16)),
}


def column(rule):
    return [DEFINITIONS[rule](int(total)) for total in TOTALS]


def name_of(*calls):
    """Each channel of this convolution multiplies its one input by MULTIPLIER."""
    x = oc.Value.of("qint8", (1, 1, len(TOTALS), 1), oc.Quantization.of(MULTIPLIER))
    weights = oc.Value.of("qint8", (CHANNELS, 1, 1, 1), oc.Quantization.of(1), np.ones(CHANNELS))
    bias = oc.Value.of("int32", [CHANNELS], data=np.zeros(CHANNELS))
    node = node_of("CONV_2D", x, weights, bias, quantization=oc.Quantization.of(1))
    arrays = [TOTALS.astype(np.int8).reshape(x.shape), weights.data, bias.data]
    judge, tally = Judge(node, arrays, reference_results(node, arrays)), RuleTally()
    for columns in calls:
        judgement = judge([np.int8(columns).T.reshape(node.outputs[0].shape)])
        assert judgement.verdict.agreed
        tally.add(judge.probe, (judgement.comparisons or judge.audit().comparisons)[0])
    return tally.name({})


@pytest.mark.parametrize("rule", DEFINITIONS)
def test_a_rule_is_named(rule):
    assert name_of([column(rule)] * CHANNELS) == rule


def test_a_tail_of_channels_may_follow_another_rule():
    columns = [column("double-up")] * 8 + [column("double")] * 2
    assert name_of(columns) == "double-up, but double from channel 8"


def test_no_rule_is_named_unless_it_fits_every_element():
    assert name_of([column("single"), column("double")] * 5) is None


def test_no_rule_is_named_unless_it_fits_every_call():
    assert name_of([column("single")] * CHANNELS, [column("double-up")] * CHANNELS) is None
