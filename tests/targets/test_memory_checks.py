import copy

import pytest

import onert_core as oc
from onert_core.util.errors import Crashed, Misbehaved, TimedOut
from support.c_targets import backend_in, run_bug

EACH_TARGET = pytest.mark.parametrize("target", ["host", "cortex-m55"])

ON_BOTH = {
    "PAST_OUTPUT": (Misbehaved, "wrote 1 byte past the end of output 0, which has 19 bytes"),
    "FAR_PAST_OUTPUT": (Misbehaved, "wrote 40 bytes past the end of output 0"),
    "PAST_SCRATCH": (Misbehaved, "wrote 1 byte past the end of the scratch, which has 10 bytes"),
    "BEFORE_OUTPUT": (Misbehaved, "wrote 1 byte before the start of output 0"),
    "MISSING_TAIL": (Misbehaved, "left 3 of the 19 values of output 0 unwritten: the last 3.*tail"),
    "UNWRITTEN": (Misbehaved, r"left 1 of the 19 values of output 0 unwritten, the first at \[5\]"),
    "STALE_SCRATCH": (Misbehaved, "reads uninitialised scratch"),
    "ACCUMULATES": (Misbehaved, "reads an uninitialised output"),
    "WRITES_INPUT": (Misbehaved, r"wrote into input 0 \(x\)"),
    "ALIGNED_LOAD": (Crashed, "needs aligned buffers"),
    "ROUNDS_POINTER": (oc.BackendError, "needs aligned buffers"),
    "BAD_ADDRESS": (Crashed, r"(?s)crashed with a (segmentation|hard) fault.*planted_relu at kern"),
    "CRASHES_IN_PREPARE": (Crashed, r"(?s)fault.*prepare at kernels.c:\d+"),
    "HANG": (TimedOut, "it hung"),
    "STATUS": (oc.BackendError, "returned the status -2"),
    "BAD_ALIGNMENT": (oc.BackendError, "alignment 12, which must be a power of two"),
    "DECLINES": (oc.Decline, "not on a Tuesday"),
}
EXPECTED = {
    "host": ON_BOTH
    | {
        "READ_PAST_INPUT": (Crashed, r"(?s)read 1 byte past the end of input 0 .*planted_relu"),
        "READ_BEFORE_INPUT": (Crashed, "read 1 byte before the start of input 0"),
        "RESET": (Crashed, "exited with status 3"),
    },
    "cortex-m55": ON_BOTH
    | {
        "READ_PAST_INPUT": (Misbehaved, "reads outside a buffer"),
        "READ_BEFORE_INPUT": (Misbehaved, "reads outside a buffer"),
        "RESET": (Crashed, "the target was reset"),
    },
}


@EACH_TARGET
@pytest.mark.parametrize("bug", EXPECTED["host"])
def test_a_bug_is_named_and_the_target_goes_on(planted, target, bug):
    backend, (kind, words) = backend_in(planted(target), target), EXPECTED[target][bug]
    run_bug(backend)
    with pytest.raises(kind, match=words):
        run_bug(backend.with_timeout(0.3) if bug == "HANG" else backend, bug)
    run_bug(backend)


@EACH_TARGET
def test_a_kernel_gets_the_alignment_that_it_asks_for_or_declares(planted, target):
    backend = backend_in(planted(target), target)
    run_bug(backend, "ASKS_FOR_ALIGNMENT")
    declared = copy.copy(backend)
    declared.declare("*", alignment=16)
    run_bug(declared, "ALIGNED_LOAD")


@EACH_TARGET
def test_what_a_kernel_prints_does_no_harm_and_can_be_shown(planted, target, capsys):
    backend = backend_in(planted(target), target, echo=True)
    run_bug(backend, "PRINTS")
    assert "a line of log" in capsys.readouterr().err


def test_without_memory_checks_buffers_are_aligned(planted):
    run_bug(backend_in(planted(), memory_checks=False), "ALIGNED_LOAD")


def test_a_sanitizers_report_is_shown_whole(planted):
    backend = backend_in(planted("host", "CFLAGS=-O0 -fsanitize=address"))
    try:
        backend.compiler.claims()
    except oc.Unsupported as error:
        if "shadow" not in str(error).lower():
            raise
        pytest.skip("AddressSanitizer cannot run under this limit on address space")
    whole = r"(?s)AddressSanitizer: stack-buffer-overflow.*planted_relu.*Shadow byte legend"
    with pytest.raises(Crashed, match=whole):
        run_bug(backend, "STACK_OVERRUN")


def test_undefined_behaviour_stops_the_kernel_and_its_report_is_shown(planted):
    backend = backend_in(planted("host", "CFLAGS=-O0 -fsanitize=undefined"))
    run_bug(backend)
    with pytest.raises(Crashed, match=r"(?s)runtime error: index 4 out of bounds.*planted_relu"):
        run_bug(backend, "STACK_OVERRUN")
