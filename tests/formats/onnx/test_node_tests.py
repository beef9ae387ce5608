"""A seeded sample of the node tests that come with the onnx package."""

import random

import numpy as np
import onnx

import onert_core as oc
from support.onnx_text import assert_same, node_tests, runner

SAMPLE = 300


def _arrays(values):
    is_proto = onnx.TensorProto
    return [
        onnx.numpy_helper.to_array(x) if isinstance(x, is_proto) else np.asarray(x) for x in values
    ]


def test_nearly_all_are_right_and_the_others_are_refused():
    tests = [t for t in node_tests() if "bernoulli" not in t.name and "dropout" not in t.name]
    refused = []
    for test in random.Random(0).sample(tests, SAMPLE):
        given, expected = map(_arrays, test.data_sets[0])
        try:
            results = runner(test.model, "cpu_numpy").run(given)
            for ours, theirs in zip(results, expected, strict=True):
                _compare(test, ours, theirs)
        except oc.Unsupported:
            refused.append(test.name)
        except Exception as error:
            error.add_note(test.name)
            raise
    assert len(refused) <= SAMPLE // 20, refused


def _compare(test, ours, theirs):
    """The tests' own tolerance allows no float32 rounding near 0, and no second one in float16."""
    peak = np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=0)
    is_half = theirs.dtype == np.float16
    tolerances = (1e-2, 1e-3) if is_half else (test.rtol, max(test.atol, 1e-6 * peak))
    assert_same([ours], [theirs], *tolerances)
