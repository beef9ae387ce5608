"""What the host describes is what the C code reads."""

import pytest

import onert_core as oc
from onert_core.c_abi.source import node_source
from onert_core.c_abi.structs import option_fields
from onert_core.spec.op import signatures_by_dtype
from onert_core.specs import builtin_specs
from onert_core.verify.op_cases import seeded_cases
from support.c_targets import backend_in, build, new_project

# `prepare` compares the node from the link with the same node as the C compiler laid it out.
COMPARE = """
#include <math.h>
#include <string.h>
#include "onert_core.h"

static int differ(const void *a, const void *b, size_t bytes) {
    return bytes && memcmp(a, b, bytes);
}

static const char *compare(const oc_node *a, const oc_node *b, size_t option_bytes) {
    size_t channels = 4 * b->params.channels;
    if (a->input_count != b->input_count || a->output_count != b->output_count) return "counts";
    if (differ(a->options, b->options, option_bytes)) return "options";
    if (differ(&a->params, &b->params, offsetof(oc_params, channels) + 4)) return "params";
    if (differ(a->params.multipliers, b->params.multipliers, channels)) return "multipliers";
    if (differ(a->params.shifts, b->params.shifts, channels)) return "shifts";
    for (int i = 0; i < b->input_count + b->output_count; i++) {
        const oc_tensor *x = a->inputs + i, *y = b->inputs + i;
        if (differ(x, y, offsetof(oc_tensor, block_size) + 4)) return "tensor";
        if (differ(x->shape, y->shape, 4 * y->rank)) return "shape";
        if (differ(x->scales, y->scales, 4 * y->scale_count)) return "scales";
        if (differ(x->zero_points, y->zero_points, 4 * y->scale_count)) return "zero points";
    }
    return "the same";
}
"""


def test_a_node_of_every_op_arrives_as_the_headers_structs(tmp_path):
    parts, table, nodes = [COMPARE], "", []
    for spec in builtin_specs().values():
        if spec.run_by_core or not hasattr(spec, "example"):
            continue
        dtypes = [*signatures_by_dtype(spec)]
        (case,) = seeded_cases(spec, "qint8" if "qint8" in dtypes else dtypes[0], 1)
        name = f"node{len(nodes)}"
        try:
            parts.append(node_source(case.node, name))
        except oc.Decline:
            continue
        size = f"sizeof {name}_options" if option_fields(case.node.options) else "0"
        parts.append(f"const char *is_{name}(oc_node *n) {{ return compare(n, &{name}, {size}); }}")
        table += f'{{"{spec.name}", "*", is_{name}, NULL}},\n'
        nodes.append(case.node)
    folder = new_project(tmp_path / "k")
    parts.append(f"const oc_kernel oc_kernels[] = {{{table}{{0}}}};")
    (folder / "src/kernels.c").write_text("\n".join(parts))
    build(folder, "host", "CFLAGS=-O0")
    backend = backend_in(folder)
    backend.compiler.preview(nodes)
    assert len(nodes) > 150
    for node in nodes:
        with pytest.raises(oc.Decline, match=r"^the same$"):
            backend.accept(node, oc.Hints())
