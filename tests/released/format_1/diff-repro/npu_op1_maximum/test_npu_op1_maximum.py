"""Fails for as long as the backend gets the model in this folder wrong."""

from pathlib import Path

import onert_core as oc

HERE = Path(__file__).parent

# Cut from op 1 (MAXIMUM "tensor4"): 4 of 4 values are wrong; at [0, 0] it gave 3, where 2 is
# right


def test_npu_op1_maximum():
    report = oc.diff(
        HERE / "model.tflite",
        ['npu'],
        reference='cpu_numpy',
        inputs=HERE / "inputs.npz",
    )
    assert report.passed, report.summary
