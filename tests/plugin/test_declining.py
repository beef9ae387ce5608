import os

import pytest

import onert_core as oc


@pytest.mark.parametrize(("on_stderr", "reason"), [(True, "no int32 ABS"), (False, "it failed")])
def test_a_reason_comes_from_stderr_only_if_the_runtime_prints_it(on_stderr, reason, capfd):
    os.write(2, b"an earlier message\n")
    with (
        pytest.raises(oc.Decline, match=f"^SDK refuses it: {reason}$"),
        oc.decline_on_error("SDK", reason_on_stderr=on_stderr),
    ):
        os.write(2, b"\nno int32 ABS\nNode 0 failed to prepare\n")
        raise RuntimeError("it\nfailed")


def test_a_bug_in_the_plugin_is_not_taken_for_a_refusal():
    with pytest.raises(KeyError), oc.decline_on_error("SDK"):
        raise KeyError("input")
