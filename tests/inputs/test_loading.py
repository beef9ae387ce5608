import wave

import numpy as np
import pytest
from PIL import Image

import onert_core as oc
from onert_core.inputs import Preparation, load_inputs
from support import fed

A, B = fed("float32", (2,), "a"), fed("int32", (1,), "scope/b:0")
CODES = oc.Value.of("qint8", (2,), oc.Quantization.of(0.5, 1))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.array([1, 2], ">f8"))
    np.save("b.npy", np.array([3]))
    np.array([1, 2], "<f4").tofile("a.bin")
    np.savez("named.npz", **{"scope/b:0": [3], "a": [1.0, 2.0]})
    np.savez("plain.npz", [1.0, 2.0], [3])
    np.save("pickled.npy", np.array([{}]))
    Image.new("RGB", (8, 4), (255, 0, 51)).save("picture.png")


def only(value, source, **preparation):
    loaded = load_inputs([value], [source], Preparation(**preparation))
    return loaded.runs[0][0], loaded.notes[0]


@pytest.mark.parametrize(
    "sources",
    [
        ["a.npy", "b.npy"],
        ["scope/b:0=b.npy", "a.bin"],
        ["1=b.npy", "A=a.npy"],
        ["named.npz"],
        ["plain.npz"],
    ],
)
def test_files_are_matched_by_name_or_position(sources):
    (run,) = load_inputs([A, B], sources).runs
    assert [(array.dtype, array.tolist()) for array in run] == [
        (np.float32, [1, 2]),
        (np.int32, [3]),
    ]


def test_further_files_make_further_runs():
    assert len(load_inputs([A], ["a.npy", "a.bin"]).runs) == 2


def test_onert_s_hdf5_dumps_are_read():
    h5py = pytest.importorskip("h5py")
    with h5py.File("dump.h5", "w") as file:
        file["value/1"], file["value/0"] = np.array([3], np.int32), np.array([1, 2], np.float32)
    assert [array.tolist() for array in load_inputs([A, B], ["dump.h5"]).runs[0]] == [[1, 2], [3]]


def test_floats_are_quantized_only_on_request():
    with pytest.raises(oc.InputError, match="--quantize"):
        only(CODES, "a.npy")
    codes, note = only(CODES, "a.npy", quantize=True)
    assert codes.tolist() == [3, 5]
    assert "scale 0.5 and zero point 1" in note


@pytest.mark.parametrize(
    ("kind", "preparation", "pixel"),
    [
        ("float32", {"guess_scaling": True}, [1, -1, -0.6]),
        ("float32", {"std": [255]}, [1, 0, 0.2]),
        ("float32", {"mean": [5, 0, 1]}, [250, 0, 50]),
        ("quint8", {}, [255, 0, 51]),
        ("qint8", {}, [127, -128, -77]),
        ("qint8", {"std": [51]}, [10, 0, 2]),
    ],
)
def test_a_picture_is_resized_and_scaled_and_says_so(kind, preparation, pixel):
    quantization = oc.Quantization.of(0.5) if kind.startswith("q") else None
    array, note = only(oc.Value.of(kind, (1, 2, 3, 3), quantization), "picture.png", **preparation)
    np.testing.assert_allclose(array, np.broadcast_to(pixel, (1, 2, 3, 3)), atol=1e-6)
    assert "resized from 8x4 to 3x2" in note


def test_a_picture_suits_a_model_with_channels_first():
    array, _ = only(fed("float32", (1, 3, 5, 5)), "picture.png", std=[1])
    assert array[0, :, 0, 0].tolist() == [255, 0, 51]


def test_sound_is_mixed_scaled_and_padded():
    with wave.open("sound.wav", "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.array([16384, 0, -32768, -32768], "<i2").tobytes())
    array, note = only(fed("float32", (1, 3)), "sound.wav")
    assert array.tolist() == [[0.25, -1, 0]]
    assert "8,000 Hz; 2 channels mixed into one; padded" in note


@pytest.mark.parametrize(
    ("values", "sources", "message"),
    [
        ([A], ["missing.npy"], "missing.npy.*No such file"),
        ([A], ["pickled.npy"], "never loaded"),
        ([A], ["picture.png"], "a picture cannot fill"),
        ([CODES], ["a.bin"], "expected 2 raw bytes.*got 8.*float32"),
        ([A, B], ["a.npy"], "expected 2 inputs, but got 1.*scope/b:0"),
        ([A, B], ["scope/b=b.npy"], 'Did you mean "scope/b:0"'),
        ([A], ["b.npy"], r"expected float32\[2\], but got int64\[1\]"),
    ],
)
def test_a_file_that_does_not_fit_says_why(values, sources, message):
    with pytest.raises(oc.InputError, match=message):
        load_inputs(values, sources)
