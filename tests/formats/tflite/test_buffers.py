from dataclasses import replace

import flatbuffers
import numpy as np
import pytest

import onert_core as oc
from onert_core.dtypes import storage
from onert_core.formats import read_model
from onert_core.formats.tflite.buffers import decode
from onert_core.formats.tflite.reader import read_flatbuffer
from support import add_then_maximum, fed, model_bytes, node


@pytest.mark.parametrize("kind", ["int2", "int4", "uint4"])
def test_narrow_integers_are_read_from_the_low_bits_up(kind):
    dtype, bits = storage(kind)
    wanted = [byte >> shift & 2**bits - 1 for byte in range(256) for shift in range(0, 8, bits)]
    if kind != "uint4":
        wanted = [code - 2**bits * (code >= 2 ** (bits - 1)) for code in wanted]
    wanted = (wanted * 200)[:-1]
    raw = np.tile(np.arange(256, dtype=np.uint8), 200)
    assert decode(raw, dtype, bits, (len(wanted),)).tolist() == wanted


def test_a_buffer_may_lie_beyond_2_gib():
    fb = pytest.importorskip("ai_edge_litert.schema_py_generated")
    model, builder = fb.ModelT.InitFromPackedBuf(add_then_maximum()), flatbuffers.Builder()
    far, stored = (2 << 30) + 64, model.buffers[1].data.copy()
    vars(model.buffers[1]).update(data=None, offset=far, size=stored.size)
    builder.Finish(model.Pack(builder), b"TFL3")
    content = np.zeros(far + stored.size, np.uint8)  # untouched pages take no memory
    content[: builder.Offset()], content[far:] = np.frombuffer(builder.Output(), np.uint8), stored
    runners = oc.Runner(read_flatbuffer(content, "far")), oc.Runner(add_then_maximum())
    x = np.full(runners[0].inputs[0].shape, 5, np.float32)
    np.testing.assert_array_equal(*(runner.run([x]) for runner in runners))


def test_4_bit_weights_stay_packed_on_a_cached_start_and_other_weights_are_noticed():
    def opened(code):
        weights = oc.Value.of("qint4", (8, 16), oc.Quantization.of(1), np.full((8, 16), code))
        model = read_model(model_bytes([node("FULLY_CONNECTED", fed("float32", (1, 16)), weights)]))
        (result,) = oc.Runner(model, "cpu_llvm").run([np.ones((1, 16), np.float32)])
        np.testing.assert_allclose(result, 16 * code, rtol=1e-5)
        return model.main.nodes[0].inputs[1]

    for code in (-3, 5):
        _, weights = opened(code), opened(code)
        assert "unpacked" not in vars(weights.packed)
        assert (replace(weights, name="copy").data == code).all()
        assert not replace(weights, data=None).is_constant
