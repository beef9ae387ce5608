import numpy as np
import pytest

import onert_core as oc
from onert_core.verify.vectors.encodings import read_result, to_hex
from support import command, fed, model_bytes, node
from support.c_tools import run_tool

CODES = np.int8([[1, -2], [127, -128]])


def read(folder, content):
    (folder / "output0.hex").write_bytes(content)
    return read_result(folder / "output0.hex", CODES)


def test_hex_has_the_bits_of_one_element_on_each_line():
    assert to_hex(CODES) == b"01\nfe\n7f\n80\n"
    assert to_hex(np.complex64([1 - 2j])) == b"3f800000\nc0000000\n"


@pytest.mark.parametrize(
    "content",
    [
        b"// 0x00000000\n01\nfe\n7f\n80\n",
        b"// format=hex addressradix=h\r\n01\r\nFE\r\n7F\r\n80\r\n",
        b"@2 7f 80 /* the first\nrow */ @00000000 1 f_e",
        "01\r\nfe\r\n7f\r\n80\r\n".encode("utf-16"),
    ],
)
def test_hex_is_read_as_simulators_write_it(content, tmp_path):
    assert read(tmp_path, content).tolist() == CODES.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"01 xx 7f 80", '"xx" at element 1: an X or Z digit'),
        (b"01 fe 7Z 80", '"7Z" at element 2: an X or Z digit'),
        (b"01 fe 7f", "too short: it has 3 words"),
        (b"01 fe 7f 8", "middle of a word"),
        (b"01 fe 7f 80 00", "too long"),
        (b"01 fe @1 7f 80", "element 1 twice"),
        (b"@100 01 fe 7f 80", "no element 0"),
        (b"807ffe01", "one element per word"),
        (b"0x01 0xfe 0x7f 0x80", "without 0x"),
        (b"1 -2 127 -128", "not a hex number"),
    ],
)
def test_hex_that_is_not_the_whole_result_is_refused(content, message, tmp_path):
    with pytest.raises(oc.InputError, match=message):
        read(tmp_path, content)


TESTBENCH = """
module bench;
  reg signed [15:0] a[0:39], b[0:39], y[0:39];
  integer i;
  initial begin
    $readmemh("input0.hex", a);
    $readmemh("input1.hex", b);
    for (i = 0; i < %d; i = i + 1) y[i] = a[i] > b[i] ? a[i] : b[i];
    $writememh("output0.hex", y);
  end
endmodule
"""


@pytest.mark.parametrize(
    ("count", "status", "message"), [(40, 0, "1 identical"), (39, 1, '"xxxx" at element 39')]
)
def test_a_verilog_testbench_is_judged(count, status, message, tmp_path):
    model, folder = tmp_path / "m.tflite", tmp_path / "v"
    model.write_bytes(model_bytes([node("MAXIMUM", fed("int16", [40]), fed("int16", [40]))]))
    assert command("vectors", model, "-o", folder, "--format", "hex").status == 0
    (tmp_path / "bench.v").write_text(TESTBENCH % count)
    run_tool("iverilog", "-o", tmp_path / "bench", tmp_path / "bench.v")
    run_tool("vvp", tmp_path / "bench", cwd=folder / "0000_maximum_int16")
    finished = command("vectors", "--check", folder)
    assert (finished.status, message in finished.out) == (status, True)
