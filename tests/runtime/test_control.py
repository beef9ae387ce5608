import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import write_model
from support import constant, control_flow, fed, model_bytes, needs, node

X = np.array([1, 2], np.float32)
ORDERS = pytest.mark.parametrize("backends", [None, ["cpu_numpy"]])


@ORDERS
@pytest.mark.parametrize(("start", "end"), [(0, 12), (50, 50)])
def test_while_runs_its_body_until_the_condition_fails(backends, start, end):
    assert oc.Runner(control_flow.count_to(10, step=3), backends).run([start])[0] == end


def test_an_endless_loop_stops_at_the_limit(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", "50")
    runner = oc.Runner(control_flow.count_to(10, step=0))
    with pytest.raises(oc.InputError, match=r"WHILE.*50 times.*max_loop_turns"):
        runner.run([0])
    assert runner.run([10])[0] == 10


@pytest.mark.parametrize(("condition", "expected"), [(True, [11, 12]), (False, [10, 20])])
def test_if_runs_one_branch(condition, expected):
    assert oc.Runner(control_flow.branch()).run([condition, X])[0].tolist() == expected


@pytest.mark.parametrize(
    ("index", "expected"), [(0, [11, 12]), (1, [10, 20]), (-1, [10, 20]), (9, [10, 20])]
)
def test_case_takes_the_last_branch_when_out_of_range(index, expected):
    model = control_flow.branch("STABLEHLO_CASE", "int32", branch_subgraph_indices=(0, 0))
    assert oc.Runner(model).run([index, X])[0].tolist() == expected


@pytest.mark.parametrize("op", ["CALL", "STABLEHLO_COMPOSITE"])
def test_a_call_runs_its_subgraph(op):
    ends = [fed("float32", (2,))], [fed("float32", (2,))]
    call = control_flow.core_node(op, *ends, [control_flow.unary("MUL", 3)])
    assert oc.Runner(model_bytes([call])).run([X])[0].tolist() == [3, 6]


def test_a_body_that_takes_other_types_is_refused_on_opening():
    ends = [fed("int32", (2,))], [fed("float32", (2,))]
    call = control_flow.core_node("CALL", *ends, [control_flow.unary("MUL", 3)])
    with pytest.raises(oc.ModelError, match=r"takes \(float32\), not \(int32\)"):
        oc.Runner(model_bytes([call]))


def test_an_op_in_a_body_that_nobody_takes_is_refused_on_opening():
    adder = oc.Backend("adder")
    adder.kernel("ADD")(lambda node: np.add)
    with pytest.raises(oc.Unsupported, match="MUL"):
        oc.Runner(control_flow.branch(), [adder])


def test_placement_shows_the_core_and_the_bodies():
    placement = oc.Runner(control_flow.branch(), ["cpu_numpy"]).placement
    assert [(p.subgraph, p.op, p.backend) for p in placement] == [
        (0, "IF", "core"),
        (1, "ADD", "cpu_numpy"),
        (2, "MUL", "cpu_numpy"),
    ]


@ORDERS
def test_variables_last_until_reset_and_belong_to_the_runner(backends):
    runner = oc.Runner(control_flow.accumulator(), backends)
    (first,) = runner.run([X])
    assert first.tolist() == [101, 102]
    first[:] = 0
    assert runner.run([X])[0].tolist() == [102, 104]
    runner.reset()
    assert runner.run([X])[0].tolist() == [101, 102]


def test_reading_an_unassigned_variable_is_an_error():
    handle = control_flow.core_node("VAR_HANDLE", [], [fed("resource", ())])
    read = control_flow.core_node("READ_VARIABLE", handle.outputs, [fed("float32", (2,))])
    with pytest.raises(oc.ModelError, match="nothing has assigned"):
        oc.Runner(write_model(oc.Graph.cut([handle, read]))).run([])


def test_hash_tables_agree_with_litert():
    model, words = control_flow.dictionary([b"a", b"film", b"a"]), np.array([b"film", b"x", b"a"])
    found, size = oc.Runner(model).run([words])
    assert (found.tolist(), size.tolist()) == ([1, -1, 0], [2])

    needs("ai_edge_litert")
    from ai_edge_litert.interpreter import Interpreter

    litert = Interpreter(model_content=model)
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], words)
    litert.invoke()
    assert litert.get_tensor(litert.get_output_details()[0]["index"]).tolist() == found.tolist()


@ORDERS
def test_shapes_follow_data(backends):
    where = node("WHERE", fed("bool", (4,)))
    found = fed("int64", (4, 1), shape_signature=(-1, 1))
    add = control_flow.core_node("ADD", [*where.outputs, constant(1, "int64")], [found])
    runner = oc.Runner(model_bytes([where, add]), backends)
    assert runner.run([[True, False, True, True]])[0].tolist() == [[1], [3], [4]]
    assert runner.run([[False] * 4])[0].shape == (0, 1)


@ORDERS
def test_shapes_follow_an_operand_that_is_fed(backends):
    x, shape = fed("float32", (6,)), fed("int32", (2,))
    reshape = control_flow.core_node("RESHAPE", [x, shape], [fed("float32", (2, 3))])
    runner = oc.Runner(model_bytes([reshape, node("NEG", *reshape.outputs)]), backends)
    for wanted in ([2, 3], [6, 1], [2, 3]):
        (result,) = runner.run([np.arange(6, dtype=np.float32), wanted])
        assert result.tolist() == (-np.arange(6)).reshape(wanted).tolist()


def doubling_loop(turns):
    """A WHILE that doubles its input, and counts from a constant 0 up to `turns`."""

    def body(*steps):
        ends = fed("int32", ()), fed("float32", (2,))
        nodes = [node(op, end, number) for end, (op, number) in zip(ends, steps, strict=False)]
        return oc.Graph(tuple(nodes), ends, tuple(each.outputs[0] for each in nodes))

    bodies = [
        body(("LESS", constant(turns, "int32"))),
        body(("ADD", constant(1, "int32")), ("MUL", constant(2))),
    ]
    x, results = fed("float32", (2,)), [fed("int32", ()), fed("float32", (2,))]
    loop = control_flow.core_node("WHILE", [constant(0, "int32"), x], results, bodies)
    return model_bytes([loop], outputs=results[1:])


class Recorder:
    """A compiler that notes the ops of each graph that it is given."""

    def __init__(self):
        self.graphs = []

    def claims(self):
        return {"MUL": ["float32"]}

    def accept(self, node, hints):
        pass

    def compile(self, graph, hints):
        self.graphs.append([each.op for each in graph.nodes])


def test_a_loop_with_a_constant_count_reaches_a_compiler_as_one_run():
    backend = oc.Backend("recorder")
    backend.compiler = Recorder()
    oc.Runner(doubling_loop(5), [backend, "cpu_numpy"])
    assert backend.compiler.graphs == [["MUL"] * 5]


@ORDERS
@pytest.mark.parametrize("turns", [0, 1, 20])
def test_an_unrolled_loop_gives_what_its_turns_give(backends, turns):
    (result,) = oc.Runner(doubling_loop(turns), backends).run([X])
    assert result.tolist() == (X * 2**turns).tolist()


def test_a_loop_too_long_to_unroll_still_runs():
    assert oc.Runner(doubling_loop(1100)).run([X - 1])[0].tolist() == [0, np.inf]


def test_the_limit_on_turns_binds_a_loop_with_a_constant_count(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", "50")
    with pytest.raises(oc.InputError, match="50 times"):
        oc.Runner(doubling_loop(51)).run([X])
