"""Kernels that are inexact by design, through `conform`, `diff`, `check=`, dumps and repros."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.campaign.builds import find_offers, our_version
from onert_core.campaign.file import read_campaign
from onert_core.campaign.tasks import ConformTask
from onert_core.campaign.work import perform
from onert_core.demo import MODEL
from onert_core.formats import write_model
from onert_core.judge import Verdict
from onert_core.verify.conformance.find_failure import FailureSearch
from support import designs
from support.designs import DESIGNS
from support.faulty import node_of
from support.installed import install, run_python

TINY = Path(__file__).parents[3] / "shared" / "models" / "mlperf-tiny"
OPS = {"float16": "FULLY_CONNECTED", "winograd": "CONV_2D", "multiplier": "FULLY_CONNECTED"}
LINES = {
    "float16": 'backend.declare("FULLY_CONNECTED:float32", precision="float16")',
    "winograd": 'backend.declare("CONV_2D:float32", algorithm="winograd", tile=2)',
    "chords": 'backend.declare("LOGISTIC:float32", max_error=0.001)',
}
X = np.linspace(-9, 9, 400, dtype=np.float32)


def graph_of(*ops):
    nodes, value = [], oc.Value.of("float32", X.shape, name="x")
    for op in ops:
        nodes.append(node_of(op, value))
        (value,) = nodes[-1].outputs
    return oc.Graph.cut(nodes)


@pytest.fixture
def logistic(tmp_path):
    path = tmp_path / "logistic.tflite"
    path.write_bytes(write_model(graph_of("LOGISTIC")))
    return path


@pytest.fixture(autouse=True)
def unshrunk(monkeypatch):
    """Shrinking would take most of the time."""
    monkeypatch.setattr(FailureSearch, "_shrink", lambda *_: None)


def conform(name, backend):
    return oc.conform(backend, OPS.get(name), cases=20)


@pytest.mark.parametrize("name", ["float16", "chords"])
def test_an_undeclared_design_fails_and_is_told_its_line(name):
    report = conform(name, DESIGNS[name].make())
    assert not report.passed
    assert LINES[name] in report.summary


def test_undeclared_winograd_fails_where_an_infinity_spreads():
    image = np.ones((1, 6, 6, 1), np.float32)
    image[0, 0, 0] = np.inf
    with oc.use([designs.winograd()], check=True), pytest.raises(oc.Mismatch) as raised:
        oc.ops.conv_2d(image, np.ones((1, 3, 3, 1), np.float32), padding="VALID")
    assert LINES["winograd"] in str(raised.value)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_declared_design_passes_and_the_report_shows_it(name):
    report = conform(name, DESIGNS[name].declared())
    assert report.passed, report.summary
    (line,) = report.to_json()["declared"]
    assert line.startswith(f'"{DESIGNS[name].key}" = {{') and line in report.summary


@pytest.mark.parametrize("name", DESIGNS)
def test_a_declared_design_still_fails_with_a_bug(name):
    report = conform(name, DESIGNS[name].declared(buggy=True))
    assert report.verdict is Verdict.WRONG
    assert "backend.declare" not in report.summary


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("float16", "pretrainedResnet"),
        ("winograd", "pretrainedResnet"),
        ("multiplier", "kws_ref_model"),
        ("chords", "../dtln/model_1"),  # No MLPerf Tiny model has a LOGISTIC.
    ],
)
@pytest.mark.skipif(not TINY.is_dir(), reason="../shared/models is absent")
def test_a_declared_design_passes_on_a_real_model(name, model):
    report = oc.diff(TINY / f"{model}.tflite", [DESIGNS[name].declared()])
    assert report.passed, report.summary


@pytest.mark.skipif(not TINY.is_dir(), reason="../shared/models is absent")
def test_diff_names_the_rule_of_a_wrong_op_too():
    report = oc.diff(TINY / "pretrainedResnet_quant.tflite", [designs.short_multiplier()], inputs=2)
    wrong = [op for op in report.backends["dsp"].ops if op.verdict is Verdict.WRONG]
    assert {op.rule for op in wrong} == {"single, 16-bit multiplier"}
    assert 'rule="single, 16-bit multiplier")' in report.summary


@pytest.mark.parametrize(
    ("made_with", "keywords"),
    [({"tile": 4}, {}), ({"narrow": designs.half}, {"tile": 2, "precision": "float16"})],
)
@pytest.mark.skipif(not TINY.is_dir(), reason="../shared/models is absent")
def test_winograd_passes_with_tiles_of_4_and_in_float16(made_with, keywords):
    backend = designs.winograd(**made_with)
    backend.declare("CONV_2D", algorithm="winograd", **keywords)
    report = oc.diff(TINY / "pretrainedResnet.tflite", [backend])
    assert report.passed, report.summary


def test_a_declaration_that_is_too_wide_fails(logistic):
    backend = oc.Backend("lax")
    backend.kernel("LOGISTIC", dtypes=["float32"])(oc.kernel_for)
    backend.declare("LOGISTIC", max_error=0.5)
    for report in (oc.conform(backend, cases=20), oc.diff(logistic, [backend], inputs=[[X]])):
        assert report.exit_status == 1
        assert "too wide" in report.summary
    with pytest.warns(UserWarning, match="too wide"):
        oc.Runner(logistic, backends=[backend], check=True).run([X])


def test_check_follows_the_declaration(logistic):
    oc.Runner(logistic, backends=[DESIGNS["chords"].declared()], check=True).run([X])
    with pytest.raises(oc.Mismatch, match="It declares"):
        oc.Runner(logistic, backends=[DESIGNS["chords"].declared(True)], check=True).run([X])
    with pytest.raises(oc.Mismatch, match=r"max_error=0\.001"):
        oc.Runner(logistic, backends=[designs.chords()], check=True).run([X])


def test_a_dump_is_declared_under_its_own_name(logistic):
    (y,) = oc.Runner(logistic, backends=[designs.chords()]).run([X])
    dump = {"0": X, "1": np.asarray(y)}
    assert "[numerics.dump]" in oc.diff(logistic, dump=dump).summary
    declared = {"dump": {"LOGISTIC": {"max_error": 1e-3}}}
    assert oc.diff(logistic, dump=dump, numerics=declared).passed
    assert not oc.diff(logistic, dump=dump, numerics=declared, exact=True).passed


def named(name, backend):
    backend.name = name
    return backend


def test_only_a_kernel_that_equals_the_golden_model_passes(logistic):
    golden, right = named("golden", designs.chords()), oc.Backend("right")
    right.kernel("LOGISTIC", dtypes=["float32"])(oc.kernel_for)
    exact = {"reference": golden, "exact": True}
    declared = designs.chords()
    declared.declare("*", equals=golden)
    for report in (
        oc.conform(designs.chords(), cases=10, **exact),
        oc.conform(declared, cases=10),
        oc.diff(logistic, [designs.chords()], inputs=[[X]], **exact),
        oc.diff(logistic, [declared], inputs=[[X]]),
    ):
        assert report.passed, report.summary
        assert "golden itself breaks the contract" in json.dumps(report.to_json())
    assert "must equal golden" in oc.conform(right, cases=10, **exact).summary
    assert not oc.diff(logistic, [right], inputs=[[X]], **exact).passed


class Fusing:
    """Runs a graph in float16, and rounds only at its ends. `gain` is a bug of fused runs."""

    def __init__(self, gain):
        self.gain = gain

    def claims(self):
        return {"TANH": ["float32"], "EXP": ["float32"]}

    def accept(self, node, hints):
        pass

    def compile(self, graph, hints):
        def run(x):
            x = designs.half(x)
            for node in graph.nodes:
                x = {"TANH": np.tanh, "EXP": np.exp}[node.op](x)
            return [designs.half(x * (self.gain if len(graph.nodes) > 1 else 1))]

        return run


@pytest.mark.parametrize(("gain", "passes"), [(1, True), (1.1, False)])
def test_a_fused_run_is_judged_by_the_declared_precision(tmp_path, gain, passes):
    backend = oc.Backend("fusing")
    backend.compiler = Fusing(gain)
    backend.declare("*", precision="float16")
    (tmp_path / "m.tflite").write_bytes(write_model(graph_of("TANH", "EXP")))
    assert oc.diff(tmp_path / "m.tflite", [backend], inputs=[[X]]).passed is passes


@pytest.mark.parametrize("command", ["conform", "diff"])
def test_a_repro_keeps_what_the_settings_declared(tmp_path, command):
    # cpu_numpy passes by the contract, so the repro can fail only by the declared rule.
    numerics = {"cpu_numpy": {"*:qint8": {"rule": "single, multiplier in 256ths"}}}
    if command == "conform":
        oc.conform("cpu_numpy", "MUL:qint8", cases=20, numerics=numerics, repro=tmp_path)
    else:
        oc.diff(MODEL, "cpu_numpy", numerics=numerics, repro=tmp_path)
    file = min(tmp_path.glob("*/test_*.py"))
    with pytest.raises(AssertionError, match="by its rule"):
        runpy.run_path(str(file))[file.stem]()


PLUGIN = """
import numpy as np
import onert_core as oc

npu = oc.Backend("npu")
npu.kernel("ABS", "NEG", dtypes="float32")(
    lambda node: lambda x: oc.kernel_for(node)(x.astype(np.float16).astype(np.float32))
)
npu.declare("ABS", precision="float16")

@oc.hookimpl
def register_backends(register):
    register(npu)

@oc.hookimpl
def register_kernels(backend):
    if backend is npu:
        npu.declare("NEG", precision="float16")
"""


def test_a_worker_process_sends_back_what_its_plugin_declares(tmp_path):
    (tmp_path / "npu.py").write_text(PLUGIN)
    (site := tmp_path / "site").mkdir()
    command = ("-m", "onert_core", "conform", "npu", "--cases", 5, "--junit", "out.xml")
    status, printed = run_python(install(site, tmp_path / "npu.py"), *command, cwd=tmp_path)
    assert status == 0, printed
    assert 'Declared: "NEG" = { precision = "float16" }' in printed
    assert (tmp_path / "out.xml").read_text().count('name="declared"') == 2


def test_a_campaign_gives_its_declarations_to_each_task(tmp_path):
    (tmp_path / "campaign.toml").write_text(
        'backends = ["cpu_numpy"]\nout = "out"\nops = ["TANH:float32"]\ncases = 5\n'
        "[numerics.cpu_numpy]\nTANH = { max_error = 5 }"
    )
    campaign = read_campaign(tmp_path / "campaign.toml")
    offer = find_offers(campaign, our_version())["cpu_numpy"]
    (cell,) = offer.cells
    task = ConformTask("cpu_numpy", offer.build, campaign.judging, str(cell), "", cell, 5, 0)
    result = perform(task).result
    assert result.declared == ('"TANH" = { max_error = 5.0 }',)
    assert "too wide" in result.summary


def test_no_rounding_rule_is_tried_on_an_op_with_several_results():
    backend = oc.Backend("npu")

    @backend.kernel("LSTM", dtypes=["qint8"])
    def lstm(node):
        right = oc.kernel_for(node)
        return lambda *operands: [~result for result in right(*operands)]

    assert oc.conform(backend, cases=2).verdict is Verdict.WRONG
