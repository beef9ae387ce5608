import numpy as np
import pytest

import onert_core as oc
from support import model_bytes
from support.faulty import backend_of, conv_backend, pointwise_conv, random_operands

A, B = np.int32([1, 5]), np.int32([3, 2])
READS_A_TWICE = backend_of("MAXIMUM", lambda a, b: a.copy())


def maximum(check, backend=READS_A_TWICE):
    with oc.use(backends=[backend], check=check):
        return oc.ops.maximum(A, B).tolist()


def test_a_wrong_result_raises_and_says_where():
    with pytest.raises(oc.Mismatch, match=r"MAXIMUM.*npu disagrees.*at \[0\] it gave 1") as caught:
        maximum("cpu_numpy")
    assert caught.value.judgement.verdict == "wrong"


@pytest.mark.parametrize(("mode", "result"), [("warn", [1, 5]), ("reference", [3, 5])])
def test_a_wrong_result_can_be_kept_or_replaced_with_a_warning(mode, result):
    with pytest.warns(UserWarning, match="npu disagrees with cpu_numpy"):
        assert maximum(oc.Check(on_mismatch=mode)) == result


def test_a_wrong_checker_gets_the_blame():
    with pytest.raises(oc.Mismatch, match="the reference npu breaks"):
        maximum(READS_A_TWICE, backend="cpu_numpy")


def test_a_checker_that_declines_says_so():
    with pytest.warns(UserWarning, match="is not checked"):
        assert maximum(oc.Backend("idle"), backend="cpu_numpy") == [3, 5]


def test_legal_rounding_passes_and_is_not_replaced():
    node = pointwise_conv(gain=0.1)
    model, (x, *_) = model_bytes([node]), random_operands(node)
    (checked,) = oc.Runner(model, [conv_backend()], check="cpu_numpy").run([x])
    assert np.array_equal(checked, oc.Runner(model, [conv_backend()]).run([x])[0])
    assert not np.array_equal(checked, oc.Runner(model, ["cpu_numpy"]).run([x])[0])


@pytest.mark.parametrize("settings", [{"sample": 2}, {"sample": "half"}, {"on_mismatch": "warm"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(oc.ConfigError, match=next(iter(settings))):
        oc.Check(**settings)
