import numpy as np

import onert_core as oc
from onert_core.c_abi.source import node_source, number_literal, string_literal
from onert_core.spec.op import signatures_by_dtype
from onert_core.specs import builtin_specs
from onert_core.verify.op_cases import seeded_cases
from support import constant, fed, node
from support.c_tools import output_of

HEAD = '#include <math.h>\n#include <stdio.h>\n#include "onert_core.h"\n'


def test_a_node_of_every_op_compiles(tmp_path):
    parts, ops, declined = [], [], set()
    for spec in builtin_specs().values():
        if spec.run_by_core or not hasattr(spec, "example"):
            continue
        dtypes = [dtype for dtype in signatures_by_dtype(spec) if dtype != "string"]
        for dtype in {*dtypes[:1], *({"qint8"} & {*dtypes})}:
            (case,) = seeded_cases(spec, dtype, 1)
            try:
                parts.append(node_source(case.node, f"node{len(ops)}"))
                ops.append(spec.name)
            except oc.Decline as decline:
                declined.add(str(decline))
    prints = "".join(f"puts(node{number}.op);\n" for number in range(len(ops)))
    source = f"{HEAD}{''.join(parts)}int main(void) {{\n{prints}}}\n"
    assert output_of(source, tmp_path).split() == ops
    assert all("depends on data" in reason or "string" in reason for reason in declined)


def test_c_reads_the_options_and_the_parameters(tmp_path):
    x, weights = fed("float32", (1, 8, 5, 2)), constant(np.ones((4, 3, 3, 2)))
    conv = node("CONV_2D", x, weights, None, stride_h=2, fused_activation_function="RELU6")
    main = """int main(void) {
        const oc_conv_2d_options *o = conv.options;
        printf("%d %d %d %d %g", o->fused_activation_function == OC_ACTIVATION_RELU6,
               conv.params.pad_bottom, conv.outputs[0].shape[1], conv.inputs[2].type == OC_NONE,
               conv.params.float_activation_max);
    }"""
    assert output_of(HEAD + node_source(conv, "conv") + main, tmp_path) == "1 1 4 1 6"


def test_text_stays_text_and_numbers_stay_exact(tmp_path):
    text, tenth = '"); */ ??/ \\ \n7é', float(np.float32(0.1))
    values = f"{string_literal(text)}, {number_literal(tenth)}, {number_literal(-(2**31))}"
    printed = output_of(f'{HEAD}int main(void) {{ printf("%s %.17g %d", {values}); }}', tmp_path)
    assert printed == f"{text} {tenth:.17g} -2147483648"
