import json
import shutil

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import Model, ModelFormat, model_suffixes
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node
from onert_core.verify.conformance.cells import matching_cells
from support import add_then_maximum, constant, fed, node

X = np.float32([[0, 1, 2, 3]])


class OnnxAdd(oc.Op):
    name = "ai.onnx.Add"
    signatures = ("f32 f32 -> f32",)

    def infer(self, a, b):
        return [a.shape]


def read_gain(file):
    gain = json.loads(file.content.tobytes().removeprefix(b"GAIN"))
    if not gain:
        raise oc.ModelError("its gain is 0.")
    return Model(oc.Graph.cut([node("MUL", fed("float32", X.shape), constant(gain))]))


GAIN = ModelFormat("gain", (".gain",), lambda file: file.head.startswith(b"GAIN"), read_gain)


@pytest.fixture
def install(monkeypatch):
    plugins = registry.Registry()
    plugins.discover()
    monkeypatch.setattr(registry, "_discovered", lambda: plugins)

    def add(hook, item):
        namespace = type("Hooks", (), {hook: oc.hookimpl(lambda register: register(item))})
        plugins.add(registry.Plugin(hook, "test", "1"), namespace)
        return plugins

    return add


def test_a_registered_format_opens_from_a_path_and_from_bytes(install, tmp_path):
    install("register_formats", GAIN)
    path = tmp_path / "misnamed.tflite"
    path.write_bytes(b"GAIN 3")
    for source in (path, b"GAIN 3"):
        assert oc.Runner(source, backends="cpu_numpy").run([X])[0].tolist() == [[0, 3, 6, 9]]
    assert model_suffixes() == {".tflite", ".circle", ".zip", ".onnx", ".litertlm", ".gain"}


def test_a_format_s_error_names_the_file(install, tmp_path):
    install("register_formats", GAIN)
    (tmp_path / "m.gain").write_bytes(b"GAIN 0")
    with pytest.raises(oc.ModelError, match=r"m\.gain: its gain is 0"):
        oc.Runner(tmp_path / "m.gain")


def test_the_suffix_chooses_between_two_formats_that_recognize_a_file(install, tmp_path):
    model = Model(oc.Graph.cut([node("NEG", fed("float32", X.shape))]))
    install("register_formats", ModelFormat("any", (".any",), lambda f: True, lambda f: model))
    for name, expected in (("m.any", [[0, -1, -2, -3]]), ("m.bin", [[2, 2, 3, 4]])):
        (tmp_path / name).write_bytes(add_then_maximum())
        assert oc.Runner(tmp_path / name, backends="cpu_numpy").run([X])[0].tolist() == expected


def test_a_plugin_cannot_take_a_bundled_format_s_name(install):
    plugins = install("register_formats", ModelFormat("tflite", (), GAIN.recognizes, read_gain))
    assert plugins.broken[-1].reason == 'the format name "tflite" is taken.'


def test_no_lookup_takes_another_domain_s_add_for_ours(install):
    install("register_ops", OnnxAdd)
    assert {registry.find_spec(name).name for name in ("add", "Add", "ADD")} == {"ADD"}
    assert registry.find_spec("AI.ONNX.ADD") is OnnxAdd
    graph = oc.Graph.cut([make_node(OnnxAdd(), [fed("float32", X.shape), constant(X)])])
    with pytest.raises(oc.Unsupported, match=r"ai\.onnx\.Add"):
        oc.Runner(Model(graph), backends="cpu_numpy").run([X])


def test_a_custom_op_does_not_replace_a_builtin_in_another_letter_case(install, monkeypatch):
    install("register_ops", type("CustomAdd", (OnnxAdd,), {"name": "Add"}))
    monkeypatch.delitem(vars(oc.ops), "add", raising=False)
    with oc.use(backends="cpu_numpy"):
        assert oc.ops.add(X, X).tolist() == [[0, 2, 4, 6]]
    assert {cell.op for cell in matching_cells("add")} == {"ADD"}
    assert {cell.op for cell in matching_cells("Add")} == {"Add"}


@pytest.mark.parametrize("saved", [b"", bytes(17 << 20)], ids=["truncated", "overwritten"])
@pytest.mark.parametrize("kind", ["file", "folder", "zip"])
def test_saving_over_an_open_model_changes_no_result(tmp_path, kind, saved):
    folder = tmp_path / "package"
    (folder / "metadata").mkdir(parents=True)
    (folder / "metadata/MANIFEST").write_text('{"models": ["m.tflite"]}')
    source = target = folder / "m.tflite"
    target.write_bytes(add_then_maximum().ljust(17 << 20, b"\0"))
    if kind == "folder":
        source = folder
    elif kind == "zip":
        source = target = tmp_path / shutil.make_archive(folder, "zip", folder)
    runner = oc.Runner(source, backends="cpu_numpy")
    target.write_bytes(saved)
    assert runner.run([X])[0].tolist() == [[2, 2, 3, 4]]
