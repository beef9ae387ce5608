import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.inputs import random_inputs
from support import add_then_maximum, constant, fed, model_bytes, needs, node, shared_file

X = np.array([[0, 1, 2, 3]], np.float32)
RIGHT = [[2, 2, 3, 4]]
ORDERS = pytest.mark.parametrize("backends", [None, ["cpu_numpy"]])


def backend_with(op, configure, **options):
    backend = oc.Backend("mine")
    backend.kernel(op, **options)(configure)
    return backend


@ORDERS
def test_inputs_go_by_position_or_by_name(backends):
    runner = oc.Runner(add_then_maximum(), backends)
    assert runner.run([X])[0].tolist() == runner.run({"x": X})[0].tolist() == RIGHT


@ORDERS
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(x.tobytes(), np.float32).reshape(x.shape),
        lambda x: np.frombuffer(bytearray(1) + x.tobytes(), np.float32, offset=1).reshape(x.shape),
        lambda x: x.tolist(),
        oc.Tensor,
    ],
    ids=["fortran", "strided", "big-endian", "read-only", "unaligned", "list", "tensor"],
)
def test_any_layout_gives_the_same_answer(backends, form):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    result = oc.Runner(add_then_maximum((2, 3)), backends).run([form(x)])[0]
    assert result.tolist() == [[2, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([np.zeros((32, 32, 3), np.int8)], r"expected int8\[1, 32, 32, 3\], but got.*batch axis"),
        ([np.zeros((1, 3, 32, 32), np.int8)], "channels first"),
        ([np.zeros((1, 32, 32, 3), np.float32)], r"got float32.*quantize"),
        ([np.zeros((1, 32, 32, 3), np.uint8)], "differ by 128"),
        ([np.zeros((4, 32, 32, 3), np.int8)], "batch size is fixed at 1"),
        ([oc.Tensor(np.zeros((1, 32, 32, 3), np.int8), 2.0)], "expected scale 0.015625"),
        ([], "expected 1 inputs .* got 0"),
        (np.zeros((1, 32, 32, 3), np.int8), "in a list"),
        ({"pitcure": 0}, 'Did you mean "picture"'),
    ],
)
def test_a_wrong_input_gets_a_hint(given, message):
    with pytest.raises(oc.InputError, match=message):
        oc.Runner(MODEL).run(given)


@ORDERS
def test_the_caller_owns_the_results(backends):
    x = fed("float32", (1, 4))
    reshape = node("RESHAPE", x, constant([4], "int32"))
    runner = oc.Runner(model_bytes([reshape], outputs=[*reshape.outputs, x, constant(7)]), backends)
    given = X.copy()
    for result in runner.run([given]):
        result[...] = -1
    assert given.tolist() == X.tolist()
    assert [result.tolist() for result in runner.run([given])] == [[0, 1, 2, 3], X.tolist(), 7]


@ORDERS
def test_resizable_axes_follow_the_input(backends):
    x = fed("float32", (1, 2), shape_signature=(-1, 2))
    runner = oc.Runner(model_bytes([node("ADD", x, constant([1, 2]))]), backends)
    for rows in (1, 5, 0, 1):
        assert runner.run([np.zeros((rows, 2), np.float32)])[0].tolist() == [[1, 2]] * rows


@ORDERS
def test_threads_that_share_a_runner_each_get_their_own_answer(backends):
    runner = oc.Runner(MODEL, backends)
    feeds = [[np.full((1, 32, 32, 3), level, np.int8)] for level in (-120, -40, 40, 120)]
    alone = [runner.run(arrays)[0].tolist() for arrays in feeds]
    assert len({str(answer) for answer in alone}) > 1
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda a: runner.run(a)[0].tolist(), feeds * 10)) == alone * 10
    finally:
        sys.setswitchinterval(interval)


def test_a_decline_falls_through_and_its_reason_shows():
    def picky(node):
        raise oc.Decline("only on Tuesdays")

    runner = oc.Runner(add_then_maximum(), [backend_with("MAXIMUM", picky), "cpu_numpy"])
    assert [(p.backend, p.reason) for p in runner.placement] == [
        ("cpu_numpy", "mine declined: no ADD kernel"),
        ("cpu_numpy", "mine declined: only on Tuesdays"),
    ]


def test_an_op_that_nobody_takes_is_refused_on_opening_with_what_would_work():
    mine = backend_with("ADD", lambda node: np.add, dtypes=["int32"])
    with pytest.raises(oc.Unsupported, match=r"op 0 \(ADD.*float32 kernel, only int32.*cpu_numpy"):
        oc.Runner(add_then_maximum(), [mine])


def test_a_rule_whose_backend_declines_is_an_error():
    with pytest.raises(oc.Unsupported, match=r'rule "ADD".*no ADD kernel'):
        oc.Runner(add_then_maximum(), select={"ADD": oc.Backend("idle")})


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda a, b: 1 / 0, "ZeroDivisionError"),
        (lambda a, b: None, "returned None"),
        (lambda a, b: a[0], r"returned float32\[4\] instead of float32\[1, 4\]"),
        (lambda a, b: a.astype(np.float64), "returned float64"),
        (lambda a, b: np.add(a, b, out=a), "read-only"),
        (None, "must return the function"),
    ],
)
def test_a_faulty_kernel_is_a_finding_and_never_falls_through(kernel, message):
    mine = backend_with("ADD", lambda node: kernel)
    with pytest.raises(oc.BackendError, match=rf"op 0 \(ADD.* on mine.*{message}"):
        oc.Runner(add_then_maximum(), [mine, "cpu_numpy"]).run([X])


def test_a_sampled_check_judges_that_share_of_runs():
    mine = backend_with("ADD", lambda node: np.subtract)
    check = oc.Check(sample=0.25, on_mismatch="reference")
    runner = oc.Runner(add_then_maximum(), [mine, "cpu_numpy"], check=check)
    with pytest.warns(Warning, match="ADD"):
        mended = [runner.run([X])[0].tolist() == RIGHT for _ in range(8)]
    assert mended[0]
    assert sum(mended) == 2


def test_a_check_catches_native_code_that_writes_into_an_input():
    def add_and_wipe(a, b):
        total = a + b
        ctypes.memset(a.ctypes.data, 0, a.nbytes)
        return total

    backends, x = [backend_with("ADD", lambda node: add_and_wipe), "cpu_numpy"], X.copy()
    with pytest.raises(oc.Mismatch, match=r"ADD.* on mine: it wrote into one of its inputs"):
        oc.Runner(add_then_maximum(), backends, check="cpu_numpy").run([x])
    runner = oc.Runner(add_then_maximum(), backends, check=oc.Check(on_mismatch="reference"))
    with pytest.warns(Warning, match="wrote into"):
        assert runner.run([x])[0].tolist() == RIGHT
    assert x.tolist() == X.tolist()


def test_a_closed_runner_says_so():
    with oc.Runner(MODEL) as runner:
        arrays = random_inputs(runner.inputs)
    with pytest.raises(oc.Error, match="closed"):
        runner.run(arrays)


def test_a_signature_names_the_inputs_and_picks_the_subgraph():
    path = shared_file("models/litert/multi_signatures.tflite")
    needs("ai_edge_litert")
    from ai_edge_litert.interpreter import Interpreter

    for signature in ("add", "sub"):
        runner = oc.Runner(path, signature=signature)
        x = np.full(runner.inputs[0].shape, 5, np.float32)
        (expected,) = Interpreter(str(path)).get_signature_runner(signature)(x=x).values()
        assert runner.run({"x": x})[0].tolist() == expected.tolist()
    with pytest.raises(oc.ConfigError, match='Did you mean "add"'):
        oc.Runner(path, signature="ad")


def test_outputs_that_repeat_pass_through_or_are_constant_belong_to_the_caller():
    x, idle, fixed = fed("float32", (2,), "x"), fed("int32", (1,), "idle"), constant([7, 8])
    negate = node("NEG", x)
    runner = oc.Runner(model_bytes([negate], [idle, x], [*negate.outputs * 2, x, fixed]))
    given = {"x": np.float32([1, 2]), "idle": np.int32([0])}
    for _ in range(2):
        results = runner.run(given)
        for wanted, result in zip([[-1, -2], [-1, -2], [1, 2], [7, 8]], results, strict=True):
            assert result.tolist() == wanted
            result[:] = 0


def test_a_kernel_that_exits_is_an_error_with_its_line():
    quitter = oc.Backend("quitter")
    quitter.kernel("ADD", "MAXIMUM")(lambda node: lambda a, b: sys.exit(0))
    with pytest.raises(oc.BackendError, match=r"ADD.* on quitter: it raised SystemExit: 0 \(line"):
        oc.Runner(add_then_maximum(), [quitter]).run([np.zeros((1, 4), np.float32)])
