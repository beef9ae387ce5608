from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.verify.repro import write_repro
from support import command, fed, model_bytes, node
from support.c_tools import STRICT_C99, output_of, run_tool

SAVE_RESULTS = """
#include <stdio.h>
#include <string.h>
#include "v/vectors.h"

int main(void) {
    for (int i = 0; i < OC_VECTOR_COUNT; i++) {
        const oc_tensor *result = &oc_vectors[i]->node->outputs[0];
        char path[200];
        FILE *file;
        memcpy(result->data, oc_vectors[i]->expected[0], (size_t)result->bytes);
        snprintf(path, sizeof path, "v/%s/output0.bin", oc_vectors[i]->name);
        file = fopen(path, "wb");
        fwrite(result->data, 1, (size_t)result->bytes, file);
        fclose(file);
    }
    return 0;
}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_headers_compile_and_hold_every_dtype_exactly(tmp_path):
    ops = ["--op=CAST", "--op=CONV_2D:qint8", "--op=NEG"]
    assert command("vectors", *ops, "--cases", 2, "--format", "c", "-o", "v").status == 0
    output_of(SAVE_RESULTS, tmp_path)
    finished = command("vectors", "--check", "v", "--exact")
    assert finished.status == 0, finished.out


def test_a_name_from_the_model_stays_text(tmp_path):
    name = '../*/ "\n#error x ??/\\'
    negate = node("NEG", fed("int32", [2], name))
    negate = replace(negate, outputs=(replace(negate.outputs[0], name=name),))
    (tmp_path / "m.tflite").write_bytes(model_bytes([negate]))
    assert command("vectors", "m.tflite", "--format", "c", "-o", "v").status == 0
    run_tool("cc", *STRICT_C99, "-fsyntax-only", "-xc", "v/0000_neg_int32/case.h")


def test_a_repro_has_its_case_as_a_header(tmp_path):
    graph = oc.Graph.cut([node("NEG", fed("int32", [2]))])
    write_repro(tmp_path / "npu-neg", graph, [np.int32([7, -3])], "npu")
    source = """
    #include <stdio.h>
    #include "npu-neg/case.h"
    int main(void) {
        const int32_t *x = case_npu_neg.node->inputs[0].data, *y = case_npu_neg.expected[0];
        printf("%s %d %d", case_npu_neg.node->op, (int)x[1], (int)y[0]);
        return 0;
    }
    """
    assert output_of(source, tmp_path) == "NEG -3 -7"
