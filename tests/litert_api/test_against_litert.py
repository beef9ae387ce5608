"""Make the same calls on LiteRT's interpreter and on ours, and compare every answer."""

import inspect
from operator import methodcaller

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from support import fed, model_bytes, node
from support.control_flow import core_node

litert = pytest.importorskip("ai_edge_litert.interpreter")
from support import litert_models as models  # noqa: E402

REFERENCE = litert.OpResolverType.BUILTIN_REF


def both(content, backends=None, **options):
    options |= {"model_content": content, "experimental_op_resolver_type": REFERENCE}
    return oc.Interpreter(**options, backends=backends), litert.Interpreter(**options)


def same(pair, call):
    """Require the same result or the same built-in error type. Return whether the call worked."""
    ours, theirs = pair
    try:
        expected = call(theirs)
    except (ValueError, RuntimeError) as error:
        error_type = type(error)
    else:
        got = call(ours)
        assert type(got) is type(expected)
        np.testing.assert_equal(got, expected)
        return True
    with pytest.raises(error_type) as caught:
        call(ours)
    assert isinstance(caught.value, oc.Error)
    return False


class RandomCalls:
    """Calls in a random order. LiteRT's memory is undefined until written, so it is not read."""

    def __init__(self, pair, subgraph, shapes, seed):
        self.pair, self.shapes, self.random = pair, shapes, np.random.default_rng(seed)
        self.tensors, _, self.inputs, self.outputs = subgraph
        self.variables = [i for i, tensor in enumerate(self.tensors) if tensor.isVariable]
        self.is_ready, self.is_other_ready = False, True

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def data(self, shape):
        return self.random.integers(-9, 9, shape).astype(np.float32)

    def call(self, method, *arguments):
        return same(self.pair, methodcaller(method, *arguments))

    def shape_of(self, index):
        return tuple(self.pair[1]._get_tensor_details(index, 0)["shape"])

    def resize(self):
        index, shape = self.pick(self.inputs), self.pick(self.shapes)
        is_new = shape != self.shape_of(index)
        if self.call("resize_tensor_input", index, shape, self.pick([False, True])) and is_new:
            self.is_ready = False

    def allocate(self):
        self.is_ready = self.call("allocate_tensors")
        self.compare_details()

    def invoke(self):
        for index in self.inputs if self.is_ready else ():
            self.call("set_tensor", index, self.data(self.shape_of(index)))
        if self.call("invoke"):
            self.compare_tensors()

    def set_wrongly(self):
        wrong = self.pick([np.zeros(7, np.float32), np.zeros(self.shape_of(0), np.int8)])
        assert not self.call("set_tensor", self.pick([0, 99]), wrong)

    def set_state(self):
        for index in self.variables if self.is_ready else ():
            self.call("set_tensor", index, self.data(self.shape_of(index)))

    def reset(self):
        if self.is_ready and self.is_other_ready:
            self.call("reset_all_variables")

    def run_signature(self):
        arrays = {f"x{index}": self.data(self.pick(self.shapes)) for index in self.inputs}
        key = self.pick(list(self.pair[1].get_signature_list()))
        worked = same(self.pair, lambda side: side.get_signature_runner(key)(**arrays))
        if worked:
            same(self.pair, lambda side: side.get_signature_runner(key).get_output_details())
        if key != "s0":
            self.is_other_ready = worked
        else:
            self.is_ready = worked
            if worked:
                self.compare_tensors()

    def compare_details(self):
        self.call("get_input_details")
        if self.is_ready:
            count = len(self.tensors)  # LiteRT's kernels add scratch tensors after these.
            same(self.pair, lambda side: side.get_tensor_details()[:count])

    def compare_tensors(self):
        self.compare_details()
        for index, tensor in enumerate(self.tensors):
            if tensor.type != models.schema.TensorType.RESOURCE:
                self.call("get_tensor", index)

    def run(self, count):
        actions = [self.resize, self.allocate, self.invoke, self.invoke, self.run_signature]
        for _ in range(count):
            self.pick([*actions, self.set_wrongly, self.set_state, self.reset])()


SCENES = {
    "chain": ([models.chain()], [(1, 1), (1, 3), (2, 3)]),
    "state": ([models.running_sum(), models.running_sum()], [(1, 1, 1), (1, 3, 1), (2, 1, 1)]),
    "broadcast": ([models.broadcast_add()], [(2,), (1,), (3,)]),
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("backend", ["cpu_numpy", "cpu_llvm"])
def test_random_sequences_of_calls_give_the_same_answers(scene, backend):
    subgraphs, shapes = SCENES[scene]
    content = models.model(*subgraphs)
    for seed in range(12 if backend == "cpu_numpy" else 2):
        pair = both(content, [backend, "cpu_numpy"], experimental_preserve_all_tensors=True)
        if scene == "state":  # LiteRT cannot reset while a subgraph with state is unallocated.
            same(pair, lambda side: side.get_signature_runner("s1")(x0=np.float32([[[1]]])))
        RandomCalls(pair, subgraphs[0], shapes, seed).run(40)


def test_inner_shapes_follow_a_resize_without_preserving_tensors():
    pair = both(models.model(models.chain()))
    same(pair, methodcaller("resize_tensor_input", 0, [2, 5]))
    same(pair, methodcaller("resize_tensor_input", 4, [2, 5]))  # Many scripts resize outputs too.
    same(pair, methodcaller("allocate_tensors"))
    same(pair, methodcaller("get_tensor_details"))
    assert pair[0].get_tensor_details()[1]["shape"].tolist() == [2, 5]


def test_inner_shapes_follow_a_resize_through_a_composite():
    options = {"composite_name": "test.negate", "decomposition_subgraph_index": 1}
    body = oc.Graph.cut([node("NEG", fed("float32", (2,)))])
    ends = [fed("float32", (2,))], [fed("float32", (2,))]
    composite = core_node("STABLEHLO_COMPOSITE", *ends, [body], **options)
    interpreter = oc.Interpreter(
        model_content=model_bytes([composite, node("ABS", *composite.outputs)])
    )
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], [5])
    interpreter.allocate_tensors()
    assert [each["shape"].tolist() for each in interpreter.get_tensor_details()] == [[5]] * 3


def test_signatures_share_resource_variables_and_a_reset_keeps_them():
    pair, x = both(models.model(*models.store_and_load())), np.float32([1, 2])
    assert same(pair, lambda side: side.get_signature_runner("s0")(x0=x))
    assert same(pair, methodcaller("reset_all_variables"))
    assert same(pair, lambda side: side.get_signature_runner("s1")(x0=10 * x))
    assert same(pair, methodcaller("get_tensor", 3, 1))
    assert same(pair, methodcaller("get_tensor_details", 1))
    assert pair[0].get_tensor(3, 1).tolist() == [11, 22]


def test_a_reset_works_with_only_a_signature_runner():
    interpreter = oc.Interpreter(model_content=models.model(models.running_sum()))
    run, x = interpreter.get_signature_runner(), np.float32([[[3]]])
    assert [run(x0=x)["y5"].item() for _ in range(2)] == [3, 6]
    interpreter.reset_all_variables()
    assert run(x0=x)["y5"].item() == 3
    assert run(x0=np.float32([[[1], [2]]]))["y5"].ravel().tolist() == [1, 3]


@pytest.mark.parametrize(
    "call",
    [
        methodcaller("invoke"),
        methodcaller("reset_all_variables"),
        methodcaller("get_tensor", 0),
        methodcaller("get_tensor", 99),
        methodcaller("get_tensor", 0, 1),
        methodcaller("set_tensor", 0, np.zeros((1, 1, 1), np.float32)),
        methodcaller("resize_tensor_input", 99, [1]),
        methodcaller("resize_tensor_input", 1, [2, 2]),
        methodcaller("resize_tensor_input", 0, [[1]]),
        methodcaller("resize_tensor_input", 0, [1, 1], True),
        methodcaller("get_tensor_details", -1),
        methodcaller("_get_tensor_details", 99, 0),
        methodcaller("_get_op_details", 1),
        methodcaller("get_signature_runner", "other"),
        lambda side: side.get_signature_runner()(),
        lambda side: side.get_signature_runner()(wrong=np.float32([1])),
        lambda side: side.get_signature_runner()(x0=np.zeros((1, 1, 1))),
        lambda side: type(side)(),
        lambda side: type(side)(model_content=b"short"),
        lambda side: type(side)("no such file"),
        lambda side: type(side)(str(MODEL), model_content=b"both"),
        lambda side: type(side)(str(MODEL), num_threads=-1),
        lambda side: type(side)(str(MODEL), num_threads=1.5),
        lambda side: type(side)(str(MODEL), experimental_op_resolver_type="test"),
    ],
)
def test_misuse_raises_the_same_built_in_error(call):
    assert not same(both(models.model(models.running_sum())), call)


def test_a_failed_run_is_a_runtime_error():
    pair = both(models.model(models.gather()))
    same(pair, methodcaller("allocate_tensors"))
    same(pair, methodcaller("set_tensor", 1, np.int32([40])))
    assert not same(pair, methodcaller("invoke"))


def test_a_view_of_a_tensor_must_be_dropped_before_the_next_run():
    pair = both(models.model(models.chain()))
    same(pair, methodcaller("allocate_tensors"))
    slices = [side.tensor(0)()[0] for side in pair]
    slices[0][:] = slices[1][:] = -4
    assert not same(pair, methodcaller("invoke"))
    assert not same(pair, methodcaller("allocate_tensors"))
    del slices
    assert same(pair, methodcaller("invoke"))
    assert pair[0].get_tensor(4).tolist() == [[4]]


def test_a_single_string_keeps_its_trailing_nul_bytes():
    tensors = [models.tensor([], "STRING")]
    content, payload = models.model((tensors, [], [0], [0])), np.array(b"hi" + bytes(5))
    pair = both(content)
    assert same(pair, methodcaller("set_tensor", 0, payload))
    assert same(pair, methodcaller("get_tensor", 0))
    assert oc.Runner(content).run([payload])[0].item() == b"hi" + bytes(5)
    assert oc.Runner(content).run([np.array(b"")])[0].item() == b""


def test_a_sparse_constant_is_shown_as_it_is_stored():
    rows = models.table("DimensionMetadata", format=0, denseSize=2)
    columns = models.table("DimensionMetadata", format=1, arraySegmentsType=1, arrayIndicesType=1)
    columns.arraySegments = models.table("Int32Vector", values=[0, 1, 2])
    columns.arrayIndices = models.table("Int32Vector", values=[2, 0])
    layout = models.table("SparsityParameters", traversalOrder=[0, 1], blockMap=[])
    layout.dimMetadata = [rows, columns]
    sparse = models.tensor([2, 3], data=np.float32([5, 7]), sparsity=layout)
    pair = both(models.model(([sparse, models.tensor([2, 3])], [("DENSIFY", [0], [1])], [], [1])))
    assert same(pair, methodcaller("get_tensor", 0))
    assert same(pair, methodcaller("get_tensor_details"))


@pytest.mark.parametrize("compress", [False, True])
def test_a_real_model_has_the_same_ops_and_tensors(compress):
    pair = both(MODEL.read_bytes(), experimental_compress_quantization_zero_points=compress)
    assert same(pair, methodcaller("_get_ops_details"))
    assert same(pair, methodcaller("_get_full_signature_list"))
    count = len(pair[0].get_tensor_details())
    assert same(pair, lambda side: side.get_tensor_details()[:count])


@pytest.mark.parametrize("name", ["Interpreter", "InterpreterWithCustomOps", "SignatureRunner"])
def test_each_public_method_takes_the_same_arguments(name):
    ours, theirs = getattr(oc, name), getattr(litert, name)
    for member, function in inspect.getmembers(theirs, inspect.isfunction):
        if member == "__init__" or not member.startswith("_"):
            expected = list(inspect.signature(function).parameters)
            assert (
                list(inspect.signature(getattr(ours, member)).parameters)[: len(expected)]
                == expected
            )
    assert {each.name: each.value for each in oc.OpResolverType} == {
        each.name: each.value for each in litert.OpResolverType
    }
