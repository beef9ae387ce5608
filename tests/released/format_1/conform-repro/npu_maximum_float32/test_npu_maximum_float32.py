"""Fails for as long as the backend gets the model in this folder wrong."""

from pathlib import Path

from onert_core.testing import assert_conforms

HERE = Path(__file__).parent

# wrong: 1 of 1 values are wrong; at [] it gave 3, where 2 is right
# MAXIMUM()
#   input 0: float32[] = 2.
#   input 1: float32[] = 2.
#   expected 0: float32[] = 2.


def test_npu_maximum_float32():
    assert_conforms(
        HERE / "model.tflite",
        HERE / "inputs.npz",
        'npu',
        reference='cpu_numpy',
    )
