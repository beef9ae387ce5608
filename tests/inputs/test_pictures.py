import numpy as np
import pytest
from PIL import Image

import onert_core as oc
from onert_core.inputs import Preparation, load_inputs
from onert_core.ir.metadata import InputMetadata
from support import fed

GREY = np.array([[0, 51], [102, 255]], np.uint8)
DEEP = GREY.astype(np.uint16) * 257


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(GREY).save("grey.png")
    (tmp_path / "16.pgm").write_bytes(b"P5 2 2 65535\n" + DEEP.astype(">u2").tobytes())
    (tmp_path / "10.pgm").write_bytes(b"P2 2 2 1000\n0 200 400 1000\n")
    Image.fromarray(DEEP).save("16.png")
    Image.fromarray(DEEP).save("16.tif")
    Image.fromarray(DEEP.astype(">u2")).save("big-endian.tif")
    Image.fromarray(65535 - DEEP).save("inverted.tif", tiffinfo={262: 0})
    Image.fromarray(GREY / np.float32(255)).save("float.tif")


def load(value, file, metadata=(), **preparation):
    return load_inputs([value], [file], Preparation(**preparation), metadata).runs[0][0]


@pytest.mark.parametrize(
    "file", ["16.pgm", "10.pgm", "16.png", "16.tif", "big-endian.tif", "inverted.tif", "float.tif"]
)
def test_a_deep_picture_is_scaled_to_its_white(file):
    assert load(fed("uint8", (1, 2, 2, 1)), file)[0, ..., 0].tolist() == GREY.tolist()
    assert load(fed("uint8", (1, 2, 2, 4)), file)[0, 0, 1].tolist() == [51, 51, 51, 255]


def test_a_float_input_keeps_all_16_bits():
    Image.fromarray(np.full((4, 4), 100, np.uint16)).save("dark.png")
    array = load(fed("float32", (1, 2, 2, 3)), "dark.png", std=[255])
    np.testing.assert_allclose(array, 100 / 65535, rtol=1e-5)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (DEEP.astype(np.int32), "which value is white"),
        (GREY.astype(np.float32), "from 0 to 255, but"),
        (-GREY.astype(np.float32) / 255, "from -1 to"),
        (np.full((2, 2), np.nan, np.float32), "nan"),
    ],
)
def test_a_picture_with_no_known_white_is_refused(levels, message):
    Image.fromarray(levels).save("p.tif")
    with pytest.raises(oc.InputError, match=message):
        load(fed("uint8", (1, 2, 2, 1)), "p.tif")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "file",
    ["1.pbm", "L.tga", "LA.png", "P.gif", "PA.tif", "RGB.pcx", "RGBA.png", "CMYK.tif", "LAB.tif"],
)
def test_black_and_white_survive_every_mode(file, channels):
    picture = Image.fromarray(np.array([[0, 255], [255, 0]], np.uint8)).convert("RGB")
    picture.convert(file.partition(".")[0]).save(file)
    array = load(fed("uint8", (1, 2, 2, channels)), file)
    np.testing.assert_allclose(array[0, 0].T, [[0, 255]] * channels, atol=2)


@pytest.mark.parametrize(
    ("declared", "signature", "expected"),
    [
        ((1, 4, 4, 1), (1, -1, -1, 1), (1, 8, 2, 1)),
        ((1, 1, 1, 3), (-1, -1, -1, -1), (1, 8, 2, 3)),
        ((1, 3, 1, 1), (1, 3, -1, -1), (1, 3, 8, 2)),
        ((1, 4, 4), (1, -1, -1), (1, 8, 2)),
        ((1, 1, 1), (-1, -1, -1), (1, 8, 2)),
        ((1, 1, 3), (-1, -1, 3), (8, 2, 3)),
    ],
)
def test_a_free_size_input_takes_the_picture_s_shape(declared, signature, expected):
    Image.fromarray(np.arange(16, dtype=np.uint8).reshape(8, 2)).save("tall.png")
    array = load(fed("uint8", declared, shape_signature=signature), "tall.png")
    assert array.shape == expected
    assert list(dict.fromkeys(array.ravel().tolist())) == list(range(16))


@pytest.mark.parametrize("kind", ["float32", "float16", "int32", "qint16"])
def test_the_scaling_for_an_input_wider_than_8_bits_is_never_guessed(kind):
    value = oc.Value.of(kind, (1, 2, 2, 1), oc.Quantization.of(1.0) if kind == "qint16" else None)
    with pytest.raises(oc.InputError, match=r"(?s)--pixels unit.*--mean"):
        load(value, "grey.png")
    assert load(value, "grey.png", std=[1]).ravel().tolist() == [0, 51, 102, 255]


def test_options_override_the_scaling_in_the_metadata():
    value, metadata = fed("float32", (1, 2, 2, 1)), [InputMetadata((51,), (51,))]
    assert load(value, "grey.png", metadata).ravel().tolist() == [-1, 0, 1, 4]
    assert load(value, "grey.png", metadata, std=[51]).ravel().tolist() == [0, 1, 2, 5]
