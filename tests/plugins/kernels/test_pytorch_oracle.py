"""The ops that LiteRT lacks, against PyTorch's own modules.

No spec helper and no code of `cpu_torch` takes part in an expected value.
"""

import numpy as np
import pytest

import onert_core as oc
from onert_core import ops
from onert_core.plugin import registry
from support import control_flow, fed, model_bytes, node

torch = pytest.importorskip("torch")
nn = torch.nn

TESTED = set()


def oracle_for(op):
    TESTED.add(op)
    return lambda test: test


@pytest.fixture(autouse=True, params=["cpu_numpy", "cpu_torch", "cpu_llvm"])
def backend(request):
    """cpu_numpy takes the ops for which cpu_llvm has no kernel."""
    fallback = ["cpu_numpy"] if request.param == "cpu_llvm" else []
    with oc.use(backends=[request.param, *fallback]), torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        yield


def randomized(module):
    for parameter in module.parameters():
        parameter.uniform_(-1, 1)
    return module


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-5)


@oracle_for("Erf")
def test_erf_is_torchs():
    x = torch.linspace(-4, 4, 257)
    assert_close(ops.erf(x), torch.special.erf(x))


@oracle_for("RMS_NORM")
def test_rms_norm_is_torchs_module():
    module, x = randomized(nn.RMSNorm(7, eps=0.25)), torch.randn(2, 3, 7)
    assert_close(ops.rms_norm(x, module.weight.data, epsilon=0.25), module(x))


@oracle_for("INSTANCE_NORM")
@pytest.mark.parametrize(
    ("kind", "shape", "channels"),
    [(nn.InstanceNorm1d, (2, 3, 5), 1), (nn.InstanceNorm2d, (2, 3, 4, 5), 3)],
    ids=["NCL", "NHWC"],
)
def test_instance_norm_is_torchs_module(kind, shape, channels):
    module, x = randomized(kind(3, eps=0.25, affine=True)), torch.randn(shape)
    options = {"epsilon": 0.25, "fused_activation_function": "RELU"}
    ours = ops.instance_norm(
        x.movedim(1, channels), module.weight.data, module.bias.data, **options
    )
    assert_close(ours.movedim(channels, 1), module(x).relu())


@oracle_for("FusedBatchNormV3")
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("is_training", [True, False])
def test_batch_norm_is_torchs_module(layout, is_training):
    module, x = randomized(nn.BatchNorm2d(3, eps=0.25)).train(is_training), torch.randn(2, 3, 4, 5)
    moments = module.running_mean.normal_(), module.running_var.uniform_()
    operands = x.movedim(1, layout.index("C")), module.weight.data, module.bias.data, *moments
    ours = ops.fusedbatchnormv3(
        *operands, epsilon=0.25, data_format=layout, is_training=is_training
    )
    assert_close(ours.movedim(layout.index("C"), 1), module(x))


@oracle_for("GRU")
@pytest.mark.parametrize("return_sequences", [True, False])
@pytest.mark.parametrize(
    ("time_axis", "steps", "time_major"),
    [(0, 2, True), (1, 2, False), (1, 5, False), (0, 5, False)],
    ids=["time-major", "batch-major square", "batch-major", "time-major without the flag"],
)
def test_gru_is_torchs_module(time_axis, steps, time_major, return_sequences):
    module = randomized(nn.GRU(4, 3, batch_first=time_axis == 1))
    x, state = torch.randn(steps, 2, 4).movedim(0, time_axis), torch.randn(2, 3)
    theirs, _ = module(x, state[None])

    parts = module.weight_hh_l0, module.bias_hh_l0, module.weight_ih_l0, module.bias_ih_l0
    update_first = [part.unflatten(0, (3, 3))[[1, 0, 2]].flatten(0, 1) for part in parts]
    ours = ops.gru(
        x, *update_first, state, time_major=time_major, return_sequences=return_sequences
    )
    assert_close(ours, theirs if return_sequences else theirs.narrow(time_axis, steps - 1, 1))


@oracle_for("ROPE")
@pytest.mark.parametrize("mode", ["GPT_NEOX", "GPT_J"])
def test_rope_is_torchs_rotary_embedding(mode):
    x, angles, interleaved = torch.randn(1, 2, 3, 8), torch.randn(1, 3, 4), mode == "GPT_J"
    theirs = torch.onnx.ops.rotary_embedding(x, angles.cos(), angles.sin(), interleaved=interleaved)
    both = angles.repeat_interleave(2, -1) if interleaved else angles.repeat(1, 1, 2)
    assert_close(ops.rope(x, both.sin()[None], both.cos()[None], mode=mode), theirs)


@oracle_for("ATTENTION")
def test_attention_token_by_token_is_torchs_module_on_the_whole_sequence():
    batch, length, heads, depth = 2, 5, 3, 4
    width = heads * depth
    query, key, value = (nn.Linear(width, width, bias=False) for _ in range(3))
    module = nn.MultiheadAttention(width, heads, bias=False, batch_first=True)
    module.in_proj_weight.copy_(torch.eye(width).repeat(3, 1))  # it has no rotary positions
    x, angles = torch.randn(batch, length, width), torch.randn(batch, length, depth // 2)
    mask = nn.Transformer.generate_square_subsequent_mask(length)

    def rotated(rows):
        return torch.onnx.ops.rotary_embedding(rows, angles.cos(), angles.sin(), num_heads=heads)

    theirs, _ = module(rotated(query(x)), rotated(key(x)), value(x), attn_mask=mask)

    weights = [layer.weight.data for layer in (query, key, value, module.out_proj)]
    caches = torch.randn(2, batch, length, heads, depth)
    for new in (slice(0, 3), slice(3, 4), slice(4, 5)):
        both, position = angles[:, new].repeat(1, 1, 2), torch.tensor([new.start])
        operands = *weights, both.cos(), both.sin(), mask[new], *caches, position
        ours, *caches = ops.attention(x[:, new], *operands)
        assert_close(ours, theirs[:, new])
    assert_close([cache.flatten(2) for cache in caches], [rotated(key(x)), value(x)])


@oracle_for("Convolution2DTransposeBias")
@pytest.mark.parametrize(
    ("padding", "size", "crops"),
    # With SAME, MediaPipe crops filter - (input - 1) % stride - 1 cells, the odd one at the end.
    [("VALID", (4, 3), (0, 0)), ("SAME", (4, 3), (2, 0)), ("SAME", (3, 5), (3, 1))],
)
def test_mediapipes_transposed_convolution_is_torchs_module(padding, size, crops):
    module, x = nn.ConvTranspose2d(2, 3, (4, 3), stride=(2, 3)), torch.randn(2, 2, *size)
    theirs = module(x)
    for axis, crop in enumerate(crops, start=2):
        theirs = theirs.narrow(axis, crop // 2, theirs.shape[axis] - crop)
    operands = x.movedim(1, 3), module.weight.data.movedim(0, 3), module.bias.data
    ours = ops.convolution2dtransposebias(*operands, padding=padding, stride_h=2, stride_w=3)
    assert_close(ours.movedim(3, 1), theirs)


def binary_coded(columns):
    """A dense matrix of 5 rows, and its scales, words and clusters.

    No public runtime runs these ops, so the order of the bits is only the one that our spec states.
    """
    planes_per_row = [3, 3, 1, 1, 1]
    scales, bits = torch.rand(9), torch.randint(2, (9, 64))
    planes = scales[:, None] * (2 * bits[:, :columns] - 1)
    dense = torch.stack([row.sum(0) for row in planes.split(planes_per_row)])
    words = (bits.view(9, 2, 32) * 2 ** torch.arange(32)).sum(-1).int()
    return dense, scales, words, torch.tensor([[3, 2], [1, 3]]).int()


@oracle_for("BCQ_FULLY_CONNECTED")
def test_bcq_fully_connected_is_torchs_linear_on_the_dense_matrix():
    (dense, scales, words, clusters), module = binary_coded(40), nn.Linear(40, 5)
    module.weight.copy_(dense)
    x = torch.randn(3, 40)
    operands = x.T, scales, words, module.bias.data, clusters
    assert_close(ops.bcq_fully_connected(*operands, weights_hidden_size=40).T, module(x))


@oracle_for("BCQ_GATHER")
@pytest.mark.parametrize("axis", [0, 1])
def test_bcq_gather_is_torchs_embedding_on_the_dense_matrix(axis):
    (dense, scales, words, clusters), ids = binary_coded(40), torch.tensor([[4, 0, 2], [1, 4, 3]])
    theirs = nn.Embedding.from_pretrained(dense.movedim(axis, 0))(ids)
    ours = ops.bcq_gather(scales, words, ids, clusters, input_hidden_size=40, axis=axis)
    assert_close(ours.movedim(0, 2) if axis else ours, theirs)


@oracle_for("CALL")
def test_call_passes_its_operands_in_order_as_a_call_of_torchs_module_does():
    module, x = randomized(nn.Linear(3, 3)), torch.randn(3, 3)
    body = node("FULLY_CONNECTED", *(fed("float32", shape) for shape in ((3, 3), (3, 3), (3,))))
    inputs = [fed("float32", value.shape) for value in body.inputs]
    call = control_flow.core_node("CALL", inputs, [fed("float32", (3, 3))], [oc.Graph.cut([body])])
    (ours,) = oc.Runner(model_bytes([call])).run([x, module.weight.data, module.bias.data])
    np.testing.assert_allclose(ours, module(x), rtol=1e-5, atol=1e-5)


def test_every_op_that_litert_lacks_is_tested_here():
    assert {op for op, spec in registry.all_specs().items() if spec.oracle != "LiteRT"} == TESTED
