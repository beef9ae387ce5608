import pickle

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.inputs import random_inputs
from support import add_then_maximum, control_flow, needs, shared_file


def litert(path):
    needs("ai_edge_litert")
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    return Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def session(interpreter, arrays):
    interpreter.allocate_tensors()
    for detail, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    details = interpreter.get_input_details() + interpreter.get_output_details()
    return details, [interpreter.get_tensor(detail["index"]) for detail in details]


def test_details_and_results_are_litert_s():
    arrays = random_inputs(oc.Runner(MODEL).inputs)
    ours, theirs = oc.Interpreter(str(MODEL)), litert(MODEL)
    np.testing.assert_equal(session(ours, arrays), session(theirs, arrays))
    declared = ours.get_tensor_details()
    np.testing.assert_equal(declared, theirs.get_tensor_details()[: len(declared)])


def test_resizing_changes_the_outputs_shapes():
    interpreter = oc.Interpreter(model_content=add_then_maximum())
    with pytest.raises(RuntimeError, match="strict"):
        interpreter.resize_tensor_input(0, [3, 4], strict=True)
    interpreter.resize_tensor_input(0, [3, 4])
    interpreter.allocate_tensors()
    (output,) = interpreter.get_output_details()
    assert output["shape"].tolist() == [3, 4]
    interpreter.tensor(0)()[:] = 5
    interpreter.invoke()
    assert interpreter.get_tensor(output["index"]).tolist() == [[6] * 4] * 3


def test_misuse_raises_what_litert_programs_catch():
    with pytest.raises(ValueError, match="empty"):
        oc.Interpreter(model_content=b"")
    interpreter = oc.Interpreter(model_content=add_then_maximum())
    with pytest.raises(RuntimeError, match="allocate_tensors"):
        interpreter.invoke()
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match="expected float32"):
        interpreter.set_tensor(0, np.zeros((1, 4)))


def test_inner_tensors_are_kept_on_request():
    interpreter = oc.Interpreter(
        model_content=add_then_maximum(), experimental_preserve_all_tensors=True
    )
    session(interpreter, [np.zeros((1, 4), np.float32)])
    assert interpreter.get_tensor(2).tolist() == [[1] * 4]


def test_resource_variables_last_from_run_to_run():
    interpreter, ones = (
        oc.Interpreter(model_content=control_flow.accumulator()),
        np.ones(2, np.float32),
    )
    assert [session(interpreter, [ones])[1][1][0] for _ in range(2)] == [101, 102]


def test_an_error_keeps_its_own_class_and_fields_and_can_be_pickled():
    failing = oc.Backend("failing")
    failing.kernel("ADD", "MAXIMUM")(lambda node: lambda *arrays: 1 / 0)
    interpreter = oc.Interpreter(model_content=add_then_maximum(), backends=[failing])
    interpreter.allocate_tensors()
    with pytest.raises(oc.BackendError) as caught:
        interpreter.invoke()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, RuntimeError)
    assert not isinstance(copy, ValueError)
    assert (copy.backend, str(copy)) == ("failing", str(caught.value))


@pytest.mark.parametrize("caught", [ValueError, OSError, oc.Unsupported])
def test_a_program_that_falls_back_when_a_delegate_is_missing_can_do_so(caught):
    with pytest.raises(caught, match="backends="):
        oc.load_delegate("libedgetpu.so.1")


def test_signature_runners_are_litert_s():
    path = shared_file("models/litert/multi_signatures.tflite")
    ours, theirs = oc.Interpreter(path), litert(path)
    assert ours.get_signature_list() == theirs.get_signature_list()
    x = np.array([1, 2, 3], np.float32)
    for key in ours.get_signature_list():
        np.testing.assert_equal(*(side.get_signature_runner(key)(x=x) for side in (ours, theirs)))
