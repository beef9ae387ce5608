"""A program on a pseudo-terminal stands in for a board."""

import os
import subprocess
import tty
from contextlib import suppress

import pytest

import onert_core as oc
from onert_core import c_abi
from onert_core.targets.frames import Frame, Kind
from onert_core.util.errors import Crashed, TimedOut
from support import needs
from support.c_targets import PLANTED, run_bug
from support.c_tools import run_tool

# A board restarts by itself after a fault. It notes its pid, so that `reset` can end it.
BOARD = 'while :; do sh -c \'echo $$ > "$0.pid"; exec "$0"\' "$0"; done'


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    program = tmp_path_factory.mktemp("board") / "firmware"
    sources = [PLANTED, *c_abi.FILES.glob("*.c")]
    run_tool("cc", "-DOC_MAIN", f"-I{c_abi.FILES}", *sources, "-ldl", "-o", program)
    return program


@pytest.fixture
def port(firmware):
    needs("serial")
    board_side, our_side = os.openpty()
    tty.setraw(our_side)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), board_side)
    with subprocess.Popen(["sh", "-c", BOARD, firmware], process_group=0, **streams) as board:
        link = firmware.with_name(f"port{board.pid}")  # The system reuses a terminal's own name.
        link.symlink_to(os.ttyname(our_side))
        yield link
        with suppress(OSError):
            os.killpg(board.pid, 9)
    os.close(board_side)
    os.close(our_side)


def test_a_board_goes_on_after_log_text_a_fault_and_a_reset(port):
    board = oc.c_backend("board", serial=port)
    run_bug(board, "PRINTS")
    for bug, words in (("BAD_ADDRESS", "segmentation fault"), ("RESET", "was reset")):
        with pytest.raises(Crashed, match=words):
            run_bug(board, bug)
        run_bug(board)


def test_the_reset_command_ends_a_hang(port, firmware):
    reset = ["sh", "-c", 'kill -9 "$(cat "$0.pid")"', firmware]
    board = oc.c_backend("board", serial=port, reset=reset)
    with pytest.raises(TimedOut):
        run_bug(board.with_timeout(0.3), "HANG")
    run_bug(board)


def test_a_board_that_waits_for_the_rest_of_a_request_is_reached(port):
    port.write_bytes(Frame(Kind.RUN, 9, bytes(300)).encode()[:40])
    run_bug(oc.c_backend("board", serial=port))


def test_a_missing_port_is_named(tmp_path):
    needs("serial")
    with pytest.raises(oc.Unsupported, match=r"cannot open .*ttyNone"):
        oc.conform(oc.c_backend("board", serial=tmp_path / "ttyNone"))
