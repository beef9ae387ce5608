import numpy as np

import onert_core as oc
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node
from onert_core.verify.facts import facts


def test_facts_name_options_and_operands_as_the_spec_does():
    x = oc.Value.of("qint8", (1, 1, 8, 4), oc.Quantization.of(0.5, -128))
    scales = oc.Quantization.of([0.25, 1], 0, 0)
    weights = oc.Value.of("qint8", (2, 1, 3, 4), scales, np.zeros(24))
    options = registry.find_spec("CONV_2D")(padding="VALID", stride_w=2)
    expected = {
        "stride_w": 2,
        "x.zero_point": -128,
        "weights.scales": "channel",
        "weights.constant": True,
        "bias.kind": "omitted",
        "result.shape": (1, 1, 3, 2),
        "empty": False,
    }
    assert expected.items() <= facts(make_node(options, [x, weights])).items()


def test_a_tensor_that_is_two_operands_is_repeated():
    x = oc.Value.of("float32", (2, 0))
    found = facts(make_node(registry.find_spec("CONCATENATION")(axis=0), [x, x]))
    assert (found["repeated"], found["empty"], found["parts1.rank"]) == (True, True, 2)
