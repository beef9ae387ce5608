import re
from dataclasses import replace

import numpy as np
import pytest

from onert_core.demo import MODEL
from support import browser, command, constant, fed, model_bytes, node, spoilt


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def chain(length, last_name=""):
    nodes = [node("ABS", fed("float32", (4,), "x"))]
    while len(nodes) < length:
        nodes.append(node("ADD", *nodes[-1].outputs, nodes[(len(nodes) - 1) // 50 * 50].outputs[0]))
    nodes[-1] = replace(nodes[-1], outputs=(replace(nodes[-1].outputs[0], name=last_name),))
    return model_bytes(nodes)


def test_the_totals_are_those_of_worked_arithmetic(tmp_path):
    x = fed("float32", (1, 8, 8, 3), "x", shape_signature=(-1, 8, 8, 3))
    conv = node("CONV_2D", x, constant(np.ones((4, 3, 3, 3))), constant(np.ones(4)), padding="SAME")
    (tmp_path / "m.tflite").write_bytes(model_bytes([conv, node("TANH", *conv.outputs)]))
    shown = command("show", "m.tflite").out
    assert "2 ops, with 6,912 MACs" in shown  # 8 * 8 * 4 results of 3 * 3 * 3 terms
    assert "112 weights, in 448 bytes" in shown
    assert "Peak activation memory: 2.0 KiB" in shown  # TANH's input and its result
    assert "13,824 MACs" in command("show", "m.tflite", "--shape", "2,8,8,3").out


def test_a_large_graph_can_be_searched_and_zoomed_in_a_browser(tmp_path):
    (tmp_path / "m.tflite").write_bytes(chain(2000, "</desc><img src=x onerror=needle()>"))
    assert command("show", "m.tflite", "--html", "g.html").status == 0
    script = """
        byId("search").value = "needle";
        byId("search").dispatchEvent(new Event("input"));
        const { x, y } = graph.querySelector(".box.selected").getBoundingClientRect();
        const visible = x > 0 && x < innerWidth && y > 0 && y < innerHeight;
        document.dispatchEvent(new KeyboardEvent("keydown", { key: "+" }));
        const places = new Set(boxes.map((box) => box.getAttribute("transform")));
        document.title = [byId("selected").textContent, visible, view.scale, places.size,
                          document.images.length];
    """
    document = browser.shown((tmp_path / "g.html").read_text("utf-8"), script, tmp_path)
    assert "<title>1999 ADD,true,1.25,2002,0</title>" in document


def test_reports_colour_the_graph_of_their_own_model(tmp_path):
    def tones(model):
        done = command("show", model, "--html", "g.html", "--colour", "r.json")
        page = (tmp_path / "g.html").read_text("utf-8")
        return done.err or re.findall(r'class="box (\w+)"', page)[:3]

    (tmp_path / "b.tflite").write_bytes(spoilt.coarsened(MODEL, 2, 128))
    command("compare", MODEL, "b.tflite", "--json", "r.json")
    assert tones("b.tflite") == ["identical", "identical", "wrong"]
    command("diff", MODEL, "-b", "cpu_llvm", "--json", "r.json")
    assert tones(MODEL) == ["identical"] * 3
    (tmp_path / "other.tflite").write_bytes(chain(3))
    assert "is about another model" in tones("other.tflite")
    (tmp_path / "r.json").write_text("[]")
    assert "cannot read r.json" in tones(MODEL)


def test_a_model_without_edges_is_drawn(tmp_path):
    x = fed("float32", (1,), "x")
    (tmp_path / "m.tflite").write_bytes(model_bytes([node("ABS", constant([1]))], inputs=[x]))
    assert command("show", "m.tflite", "--html", "g.html").status == 0
    assert (tmp_path / "g.html").read_text("utf-8").count('class="box ') == 3


def test_explain_groups_the_ops_of_a_large_model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(chain(300))
    grouped = command("explain", "m.tflite", "-b", "cpu_numpy").out
    assert re.search(r"299 +ADD +float32 +cpu_numpy", grouped)
    assert len(grouped.splitlines()) == 5
    assert len(command("explain", "m.tflite", "-b", "cpu_numpy", "--each").out.splitlines()) == 302
