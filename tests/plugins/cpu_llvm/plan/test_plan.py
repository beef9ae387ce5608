"""Fusion, views, halos, the arena and bands: what each saves, and that results stay right."""

import random
from dataclasses import replace

import pytest

import onert_core as oc
from onert_cpu_llvm import compiler
from onert_cpu_llvm.plan import choose_bands
from onert_cpu_llvm.plan.storage import Storage, share_arena
from onert_cpu_llvm.program import ARENA
from onert_cpu_llvm.target import foreign_target, host_target
from support.compiled import Net, assert_agrees, tensor

KINDS = pytest.mark.parametrize("kind", ["float32", "qint8"])
MOVES = {"Sweep", "Memcpy", "Transpose", "Interleave"}

pytestmark = pytest.mark.usefixtures("guards")


@pytest.fixture
def tiny_cache(monkeypatch):
    """A processor on which any run of layers is better in bands."""
    target = replace(host_target(), cache_bytes=2048)
    monkeypatch.setattr(compiler, "host_target", lambda: target)
    monkeypatch.setattr("support.compiled.host_target", lambda: target)
    monkeypatch.setattr(choose_bands, "_gain", lambda run, bands, *_: len(run) ** 2 / len(bands))


def inner_moves(net):
    """Copies, apart from one that gives the caller's array the slack that kernels read."""
    return [layer for layer in net.routines()[1:] if layer in MOVES]


def test_a_chain_of_elementwise_ops_is_one_pass():
    net, x = Net(), tensor("float32", 7, 33)
    net("MUL", net("TANH", net("ADD", x, net.known(tensor("float32", 33)))), x)
    assert net.routines() == ["Sweep"]
    assert_agrees(net.model())


@KINDS
def test_a_residual_add_happens_in_its_convolution(kind):
    net = Net()
    x = net.conv(tensor(kind, 1, 6, 6, 8), 16)
    net("ADD", net.conv(x, 16), x, fused_activation_function="RELU")
    assert not inner_moves(net)
    assert_agrees(net.model())


def test_a_fused_value_that_is_also_an_output_is_stored():
    net = Net()
    inner = net("NEG", net.conv(tensor("float32", 1, 4, 4, 3), 5))
    assert_agrees(net.model(net("EXP", inner), inner))


@KINDS
def test_reshapes_slices_pads_and_concatenations_cost_no_copy(kind):
    net = Net()
    x = net.conv(tensor(kind, 1, 6, 6, 8), 16)
    half = net("SLICE", x, [0, 0, 0, 8], [1, 6, 6, 8])
    joined = net("CONCATENATION", net.conv(half, 4), net.conv(x, 12), axis=3)
    padded = net("PAD", joined, [[0, 0], [1, 1], [1, 1], [0, 0]])
    net("RESHAPE", net.conv(padded, 8, 3, padding="VALID"), [36, 8])
    assert not inner_moves(net)
    assert_agrees(net.model())


@KINDS
def test_one_tensor_serves_windows_of_several_sizes(kind):
    net = Net()
    x = net.conv(tensor(kind, 2, 5, 6, 3), 8)
    outputs = [net.conv(x, 8, size, stride, True) for size, stride in ((3, 1), (5, 2), (2, 1))]
    assert_agrees(net.model(*outputs))


@KINDS
def test_elementwise_ops_between_two_transposes_move_nothing(kind):
    net = Net()
    planes = net("TRANSPOSE", net.conv(tensor(kind, 1, 5, 6, 8), 16), [0, 3, 1, 2])
    scaled = net("MUL", planes, net.known(tensor(kind, 16, 1, 1)))
    net.conv(net("TRANSPOSE", net("ADD", scaled, planes), [0, 2, 3, 1]), 4)
    assert inner_moves(net) == ["Sweep"]
    assert_agrees(net.model(net.nodes[-1].outputs[0], scaled))


def test_equal_routines_share_their_code_and_equal_weights_their_memory():
    def repeated(count):
        net, x = Net(), tensor("float32", 4, 64)
        weights = net.known(tensor("float32", 64, 64))
        for _ in range(count):
            x = net("FULLY_CONNECTED", x, weights)
        plan = net.plan()
        return len(plan.routines), len(plan.constants), plan.schedule.arena_size

    assert repeated(40) == repeated(4)


def test_storages_that_live_at_once_never_overlap():
    source = random.Random(0)
    storages = [Storage(ARENA, source.randint(1, 5000)) for _ in range(200)]
    uses = [source.sample(storages[time : time + 9], 3) for time in range(190)]
    size = share_arena(uses)
    for time in range(len(uses)):
        live = set().union(*uses[: time + 1]) & set().union(*uses[time:])
        edges = [edge for s in sorted(live, key=lambda s: s.offset) for edge in span(s)]
        assert edges == sorted(edges) and edges[-1] <= size
    assert size < sum(storage.size for storage in storages) / 10


def span(storage):
    return storage.offset, storage.offset + storage.size


def inverted_residual(kind, side, stride=1, batch=1, **options):
    net = Net()
    x = net.conv(tensor(kind, batch, side, side, 3), 16, 3)
    wide = net.conv(net.conv(x, 96), 96, 3, stride, True, **options)
    y = net.conv(wide, 16)
    if y.shape == x.shape:
        net("ADD", y, x)
    return net


def test_large_tensors_are_taken_in_bands_and_small_ones_whole(monkeypatch):
    target = replace(foreign_target("avx512vnni"), cache_bytes=1 << 20)  # the choice follows both
    monkeypatch.setattr("support.compiled.host_target", lambda: target)
    assert inverted_residual("float32", 112).plan().schedule.arena_size < 112 * 112 * 96 * 4 / 2
    assert inverted_residual("float32", 14).routines().count("MatrixProduct") <= 3


@pytest.mark.usefixtures("tiny_cache")
@pytest.mark.parametrize(
    ("kind", "side", "options"),
    [
        ("float32", 7, {}),
        ("qint8", 11, {"stride": 2}),
        ("qint8", 7, {"dilation_h_factor": 2}),
        ("float32", 6, {"padding": "VALID"}),
        ("qint8", 4, {"batch": 3}),
    ],
)
def test_bands_of_convolutions_give_the_whole_result(kind, side, options):
    net = inverted_residual(kind, side, **options)
    assert len(net.routines()) > 10
    assert_agrees(net.model())


@pytest.mark.usefixtures("tiny_cache")
def test_bands_follow_attention_through_its_reshapes():
    net, (queries, values) = Net(), (tensor("float32", 6, 17, 8) for _ in range(2))
    scores = net("RESHAPE", net("BATCH_MATMUL", queries, values, adj_y=True), [3, 2, 17, 17])
    shares = net("SOFTMAX", net("ADD", scores, net.known(tensor("float32", 3, 1, 1, 17))))
    net("BATCH_MATMUL", net("RESHAPE", shares, [6, 17, 17]), values)
    assert net.routines().count("RowRoutine") == 3
    assert_agrees(net.model())


@pytest.mark.usefixtures("tiny_cache")
def test_random_graphs_conform_in_bands():
    report = oc.conform("cpu_llvm", cases=0, graphs=10, seed=1)
    assert not [result.details for result in report.results if result.verdict.failed]
