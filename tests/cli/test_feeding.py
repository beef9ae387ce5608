import shutil
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
import soundfile
from PIL import Image

import onert_core as oc
from onert_core.formats.tflite import schema
from onert_core.util.files import read_npz
from support import command, control_flow, fed, model_bytes, node


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (1, 1), (255, 0, 51)).save("p.png")


def write_negation(shape, change=lambda model: None):
    """Write m.tflite, which computes -x. `change` edits the file's tables."""
    write(model_bytes([node("NEG", fed("float32", shape, "x"))]), change)


def write(content, change):
    classes = schema.module("Model")
    model, builder = classes.ModelT.InitFromPackedBuf(content), flatbuffers.Builder()
    change(model)
    builder.Finish(model.Pack(builder), b"TFL3")
    Path("m.tflite").write_bytes(builder.Output())


def results(*arguments, model="m.tflite"):
    finished = command("run", model, "-b", "cpu_numpy", "-o", "y.npz", *arguments)
    assert finished.status == 0, finished.err
    return {key: array.ravel().tolist() for key, array in read_npz("y.npz").items()}


def add_metadata(model):
    """Give input 0 a mean of 51, a std of 102 and a rate of 16 kHz, as metadata_schema.fbs says."""
    builder = flatbuffers.Builder()

    def table(**fields):
        builder.StartObject(8)
        for slot, (kind, content) in fields.items():
            getattr(builder, f"Prepend{kind}Slot")(int(slot[1:]), content, 0)
        return "UOffsetTRelative", builder.EndObject()

    def only(item):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item[1])
        return "UOffsetTRelative", builder.EndVector()

    def floats(number):
        return "UOffsetTRelative", builder.CreateNumpyVector(np.array([number], np.float32))

    unit = table(f0=("Uint8", 1), f1=table(f0=floats(51), f1=floats(102)))
    content = table(f0=("Uint8", 4), f1=table(f0=("Uint32", 16000)))
    builder.Finish(table(f3=only(table(f2=only(table(f3=content, f4=only(unit))))))[1], b"M001")
    model.metadata = [schema.new("Metadata", name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(schema.new("Buffer", data=np.frombuffer(builder.Output(), np.uint8)))


def test_each_file_starts_from_fresh_state_unless_streamed():
    Path("m.tflite").write_bytes(control_flow.accumulator())  # its total starts at 100
    Path("data").mkdir()
    for name, number in (("a", 1), ("b", 10)):
        np.save(f"data/{name}", np.full(2, number, np.float32))
    assert results("-i", "data") == {"a.npy/tensor3": [101, 101], "b.npy/tensor3": [110, 110]}
    assert results("-i", "data", "--stream")["b.npy/tensor3"] == [111, 111]
    diff = ["diff", "m.tflite", "-b", "cpu_llvm", "-i", "data"]
    fresh, streamed = command(*diff), command(*diff, "--stream")
    assert (fresh.status, "fresh state" in fresh.out) == (0, True)
    assert (streamed.status, "fresh state" in streamed.out) == (0, False)


@pytest.mark.parametrize(("stream", "totals"), [(None, {100}), (True, {100, 101})])
def test_diff_starts_each_file_from_fresh_state_unless_streamed(stream, totals):
    seen, spy = set(), oc.Backend("spy")

    @spy.kernel("ADD", dtypes=["float32"])
    def add(node):
        def run(total, x):
            if (x == 1).all():  # The other calls are on data that diff makes up.
                seen.add(total[0])
            return total + x

        return run

    np.save("a.npy", np.ones(2, np.float32))
    report = oc.diff(control_flow.accumulator(), spy, inputs=["a.npy", "a.npy"], stream=stream)
    assert (report.passed, seen) == (True, totals)


@pytest.mark.parametrize(
    ("word", "pixel"),
    [
        ("unit", [1, 0, 0.2]),
        ("signed", [1, -1, -0.6]),
        ("raw", [255, 0, 51]),
        ("imagenet", [(1 - 0.485) / 0.229, -0.456 / 0.224, (0.2 - 0.406) / 0.225]),
    ],
)
def test_one_word_gives_a_usual_scaling(word, pixel):
    write_negation((1, 1, 1, 3))
    np.testing.assert_allclose(
        *results("-i", "p.png", "--pixels", word).values(), -np.r_[pixel], 1e-6
    )


def test_run_refuses_an_unknown_scaling_and_diff_chooses_one():
    write_negation((1, 1, 1, 3))
    refused = command("run", "m.tflite", "-i", "p.png")
    assert (refused.status, "--pixels unit" in refused.err) == (2, True)
    assert command("diff", "m.tflite", "-i", "p.png", "-b", "cpu_numpy").status == 0


def test_the_metadata_give_the_scaling_in_a_package_too():
    write_negation((1, 1, 1, 3), add_metadata)
    Path("package/metadata").mkdir(parents=True)
    shutil.copy("m.tflite", "package")
    Path("package/metadata/MANIFEST").write_text(
        '{"major-version": "1", "minor-version": "0", "patch-version": "0", "models": ["m.tflite"]}'
    )
    for model in ("m.tflite", "package"):
        assert [*results("-i", "p.png", model=model).values()] == [[-2, 0.5, 0]]


def test_the_metadata_give_the_sample_rate():
    write_negation((2000,), add_metadata)
    soundfile.write("s.wav", np.sin(np.arange(44100) * 1000 / 44100) / 2, 44100, "FLOAT")
    (negated,) = results("-i", "s.wav").values()
    np.testing.assert_allclose(negated[500:], -np.sin(np.arange(500, 2000) / 16) / 2, atol=1e-4)


def test_run_names_the_signature_that_it_took_and_the_others():
    def add_signatures(model):
        model.subgraphs *= 2
        ends = {
            side: [schema.new("TensorMap", name=side, tensorIndex=index)]
            for side in ("inputs", "outputs")
            for index in getattr(model.subgraphs[0], side)
        }
        model.signatureDefs = [
            schema.new("SignatureDef", signatureKey=key, subgraphIndex=index, **ends)
            for key, index in (("encode", 1), ("decode", 0))
        ]

    write_negation((1,), add_signatures)
    out = command("run", "m.tflite", "-b", "cpu_numpy").out
    assert "signature: decode; --signature NAME runs another: encode" in out


@pytest.mark.parametrize("arguments", [["run"], ["diff"], ["tune", "-o", "fast.toml"]])
def test_default_inputs_that_do_not_fit_lead_to_the_shape_option(arguments):
    def make_resizable(model):
        x = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]]
        x.shape, x.shapeSignature = [1, 1], [1, -1]

    x, y = fed("float32", (1, 4), "x"), fed("float32", (1, 4), "y")
    write(model_bytes([node("CONCATENATION", x, y, axis=0)]), make_resizable)
    line = [*arguments, "m.tflite", "-b", "cpu_numpy"]
    refused = command(*line)
    assert refused.status == 2
    assert 'input 0 "x" allows [1, -1]' in refused.err
    assert "--shape" in refused.err
    assert command(*line, "--shape", "1,4").status == 0
    assert "Only axes marked -1" in command(*line, "--shape", "x=2,4").err
