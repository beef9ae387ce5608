import numpy as np

import onert_core as oc
from onert_core import config
from onert_core.config.source import SettingsSource
from onert_core.formats import read_model
from onert_core.measure.macs import multiply_adds
from onert_core.measure.profile import profile
from support import constant, fed, node
from support.control_flow import count_to


class ThreeMethods:
    def claims(self):
        return {"FULLY_CONNECTED": ["float32"]}

    def accept(self, node, hints):
        pass

    def compile(self, graph, hints):
        self.nodes = graph.nodes
        return lambda x: [x @ graph.nodes[0].inputs[1].data.T]


class WithAbilities(ThreeMethods, oc.Compiler):
    def profile(self, compiled, inputs):
        return [(self.nodes, 2.0)]

    def peak_macs_per_second(self, dtype):
        return 24.0


def row_for(compiler):
    backend = oc.Backend("npu")
    backend.compiler = compiler
    layer = node("FULLY_CONNECTED", fed("float32", (1, 4)), constant(np.ones((3, 4))))
    settings = config.resolve(SettingsSource.of({"backends": [backend]}, "the test"))
    (row,) = profile(oc.Graph.cut([layer]), settings, [np.ones((1, 4), np.float32)], 0.001)
    return row


def test_a_compiler_with_optional_abilities_gives_its_own_times_and_peak():
    row = row_for(WithAbilities())
    assert (row.macs_per_second, row.share_of_peak) == (6.0, 0.25)


def test_a_compiler_with_three_methods_is_timed_as_a_whole():
    row = row_for(ThreeMethods())
    assert (row.backend, row.ops) == ("npu", ["FULLY_CONNECTED"])
    assert row.seconds > 0


def test_no_op_is_rated_above_the_peak():
    class Understated(WithAbilities):
        def peak_macs_per_second(self, dtype):
            return 1.0

    assert row_for(Understated()).share_of_peak == 1


def test_products_with_padding_are_not_counted():
    options = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    layer = node(
        "CONV_2D", fed("float32", (1, 1, 4, 2)), constant(np.ones((5, 3, 3, 2))), **options
    )
    assert multiply_adds(layer) == 1 * (2 + 3 + 3 + 2) * 2 * 5


def test_an_op_in_a_compiled_loop_has_a_row_if_it_ran():
    graph, settings = read_model(count_to(5000)).main, config.resolve()
    long, short = (profile(graph, settings, [np.array(n, np.int32)], 0) for n in (0, 5000))
    assert "ADD" in {row.main_op for row in long} - {row.main_op for row in short}
