import json

import pytest

import onert_core as oc
from support import command, needs

OPS = "SQUARED_DIFFERENCE,MAXIMUM,ONE_HOT,SELECT*,CONV_2D,FULLY_CONNECTED,ADD,AVERAGE_POOL_2D"


def test_a_pass_exits_0_and_writes_every_report(tmp_path):
    reports = {f"--{kind}": tmp_path / f"report.{kind}" for kind in ("json", "html", "junit")}
    options = [word for pair in reports.items() for word in pair]
    finished = command("conform", "cpu_numpy", "--op", "neg:int32", "--cases", 3, *options)
    assert (finished.status, finished.err) == (0, "")
    assert "cpu_numpy passed: 1 identical (3 cases" in finished.out
    written = json.loads(reports["--json"].read_text())
    assert (written["format"], written["backend"]) == (1, "cpu_numpy")
    expected = {"op": "NEG", "dtype": "int32", "verdict": "identical", "cases": 3, "repro": None}
    assert written["results"][0].items() >= expected.items()
    assert all("NEG" in path.read_text() for path in reports.values())


@pytest.mark.parametrize("backend", ["cpu_numpy", "cpu_torch", "cpu_llvm", "litert:reference"])
def test_our_backends_and_literts_reference_pass_a_brief_run(backend, tmp_path):
    needs({"cpu_torch": "torch", "litert:reference": "ai_edge_litert"}.get(backend, "numpy"))
    cells = [f"{op}:{dtype}" for op in OPS.split(",") for dtype in ("float32", "qint8")]
    known = tmp_path / "known.txt"
    known.write_text("ONE_HOT  # narrows 64-bit indices" if backend == "litert:reference" else "")
    options = ["--cases", 3, "--graphs", 5, "--known-failures", known]
    finished = command("conform", backend, "--op", ",".join(cells), *options)
    assert finished.status == 0, finished.out


def test_nothing_compared_exits_3():
    needs("onert")
    finished = command("conform", "onert", "--op", "ADD:float16", "--cases", 2)
    assert finished.status == 3
    assert "cannot pass float16" in finished.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cpu_nunpy"], 'Did you mean "cpu_numpy"'),
        (["cpu_numpy", "--op", "CONV2D"], 'Did you mean "CONV_2D"'),
        (["cpu_numpy", "--cases", 0], "test nothing"),
        (["cpu_numpy", "--known-failures", "k.txt", "--json", "k.txt"], "also read"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(arguments, message):
    finished = command("conform", *arguments)
    assert finished.status == 2
    assert message in finished.err


@pytest.mark.parametrize(
    ("words", "isolated"),
    [
        ("cpu_llvm", False),
        ("cpu_llvm --isolate", True),
        ("cpu_llvm --isolate --seed 1", True),
        ("cpu_llvm --isolate cpu_llvm", True),
        ("--isolate cpu_llvm", True),
        ("--isolate cpu_llvm cpu_llvm", True),
    ],
)
def test_isolate_takes_a_name_or_none_as_in_other_commands(words, isolated, monkeypatch):
    def stop(backend, *_, isolate, **__):
        raise oc.Error(f"{backend} {isolate}")

    monkeypatch.setattr("onert_core.verify.conformance.suite.conform", stop)
    assert f"cpu_llvm {isolated}" in command("conform", *words.split()).err


def test_one_like_takes_several_models(monkeypatch):
    def stop(backend, *_, like, **__):
        raise oc.Error(" ".join([backend, *map(str, like)]))

    monkeypatch.setattr("onert_core.verify.conformance.suite.conform", stop)
    assert "cpu_llvm a b c" in command("conform", "cpu_llvm", "--like", "a", "b", "c").err
