import pickle

import numpy as np
import pytest

import onert_core as oc
from onert_core.util.errors import blame, located, picklable


def kernel(length):
    return np.zeros(length).reshape(7)


def failure(length=2):
    with pytest.raises(ValueError, match="reshape") as caught:
        kernel(length)
    return blame(caught.value, "op 3", "npu")


def test_an_exception_is_placed_in_the_backend_and_not_in_the_library_that_it_called():
    line = kernel.__code__.co_firstlineno + 1
    assert failure().reason.endswith(f"(7,) (line {line} of {__name__})")


def test_one_fault_has_one_symptom_whatever_the_shapes():
    assert failure(2).reason != failure(3).reason
    assert failure(2).symptom == failure(3).symptom


def test_the_message_is_built_from_the_fields():
    with pytest.raises(oc.InputError) as caught, located("m.tflite"), located("op 3"):
        raise blame(oc.InputError("it ran on npu: too slow"), "op 3", "npu")
    error = caught.value
    assert (error.node, error.backend, error.reason) == ("op 3", "npu", "it ran on npu: too slow")
    assert str(error) == "m.tflite: op 3 on npu: it ran on npu: too slow"
    assert error.without("m.tflite", "op 3") == error.reason


def test_a_backend_that_calls_another_is_named_first():
    error = blame(blame(oc.Error("no"), "ADD", "inner"), "op 3", "outer")
    assert (error.backend, str(error)) == ("outer", "op 3 on outer: ADD on inner: no")


def test_the_fields_of_a_plugins_own_error_reach_another_process():
    class Overheated(oc.BackendError):
        def __init__(self, degrees, limit):
            super().__init__(f"{degrees} is over {limit}", symptom="too hot")

    sent = picklable(blame(Overheated(90, 80), "op 3", "npu"))
    error = blame(pickle.loads(pickle.dumps(sent)), "ops 0 to 5", "npu")
    assert type(error) is oc.BackendError
    assert (error.node, error.backend, error.symptom) == ("op 3", "npu", "too hot")
    assert str(error) == "op 3 on npu: 90 is over 80"
