import numpy as np
import pytest

import onert_core as oc
from onert_core import ops
from onert_core.judge import judge
from onert_core.plugin import registry
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import run_node
from onert_core.verify.op_cases import seeded_cases
from support import constant, litert_results, node


@pytest.mark.usefixtures("each_cpu_backend")
@pytest.mark.parametrize(
    ("algorithm", "words"),
    [
        ("PHILOX", [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ("THREEFRY", [0x6B200159, 0x99BA4EFE]),
    ],
)
def test_the_generators_give_random123s_known_answers(algorithm, words):
    state, bits = ops.stablehlo_rng_bit_generator(
        np.uint64([0, 0]), algorithm=algorithm, shape=[len(words)]
    )
    assert (state.tolist(), bits.tolist()) == ([0, 1], words)


@pytest.mark.parametrize("op", ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"])
def test_seeded_streams_are_those_of_litert(op):
    for case in seeded_cases(registry.find_spec(op), "float32", 8):
        (ours,) = run_node(resolve("cpu_numpy"), case.node, case.arrays)
        np.testing.assert_allclose(ours, litert_results(case)[0], atol=1e-5)


@pytest.mark.usefixtures("each_cpu_backend")
def test_unseeded_calls_differ():
    assert ops.random_uniform([8]).tolist() != ops.random_uniform([8]).tolist()


@pytest.mark.usefixtures("each_cpu_backend")
def test_multinomial_draws_only_classes_with_finite_logits():
    assert set(ops.multinomial(np.float32([[-np.inf, 0, np.nan]]), 20).flat) == {1}
    with pytest.raises(oc.InputError, match="finite logit"):
        ops.multinomial(np.float32([[-np.inf]]), 1)


def test_other_samples_are_legal_but_another_distribution_is_wrong():
    noise = node("RANDOM_UNIFORM", constant([4096], "int32"))
    reference, other = np.random.default_rng(0).random((2, 4096), np.float32)

    def verdict(samples):
        return judge(noise, [noise.inputs[0].data], [reference], [samples]).verdict

    assert not verdict(other).failed
    assert verdict(other**2).failed
    assert verdict(np.append(other[1:], np.float32(1))).failed
