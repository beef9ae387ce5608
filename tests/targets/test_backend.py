"""A backend in C is an ordinary backend."""

import runpy

import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.targets.connection import Connection
from onert_core.targets.frames import Kind
from support import command, model_bytes, shared_file
from support.c_targets import CODES, backend_in, build, new_project, relu_node
from support.c_tools import run_tool


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = new_project(tmp_path_factory.mktemp("project"))
    build(folder, "host", "CFLAGS=-O2 -Werror -pedantic")
    return folder


def test_the_scaffold_conforms_on_the_host(project):
    report = oc.conform(backend_in(project), cases=15, graphs=0)
    assert report.passed
    assert len([result for result in report.results if result.compared]) == 6


def test_the_scaffold_conforms_on_the_cortex_m55(project):
    build(project, "cortex-m55", "CFLAGS=-O2 -Werror")
    assert oc.conform(backend_in(project, "cortex-m55"), cases=8, graphs=0).passed


def test_diff_runs_a_real_models_convolutions_on_the_cortex_m55(project):
    model = shared_file("models/mlperf-tiny/kws_ref_model.tflite")
    build(project, "cortex-m55")
    ops = oc.diff(model, [backend_in(project, "cortex-m55")]).backends["k"].ops
    assert [op.verdict for op in ops if "CONV" in op.op] == ["identical"] * 9


def test_the_server_fits_in_8_kib(project):
    flags = ["-mcpu=cortex-m55", "-mfloat-abi=hard", "-O2", "-c", "-o", project / "server.o"]
    run_tool("arm-none-eabi-gcc", *flags, project / "onert/oc_server.c")
    assert int(run_tool("arm-none-eabi-size", project / "server.o").split()[6]) < 8192


def test_the_commands_find_it_in_the_config_file(project, monkeypatch):
    monkeypatch.chdir(project / "src")
    assert command("diff", MODEL, "-b", "k").status == 0
    assert command("run", MODEL, "-b", "k,cpu_numpy").status == 0
    assert command("conform", "K", "--op", "RELU", "--cases", 3, "--timeout", 9).status == 0
    assert "libkernels.so" in command("config").out


def test_the_profile_has_the_targets_own_times(project):
    backend, graph = backend_in(project), oc.Graph.cut([relu_node()])
    compiled = backend.compiler.compile(graph, oc.Hints())
    ((nodes, seconds),) = backend.compiler.profile(compiled, [CODES])
    assert nodes == list(graph.nodes)
    assert 0 <= seconds < 43


def test_a_models_nodes_are_offered_in_one_request(project, monkeypatch):
    kinds, ask = [], Connection.ask
    monkeypatch.setattr(Connection, "ask", lambda *a: (kinds.append(a[1]), ask(*a))[1])
    runner = oc.Runner(MODEL, backends=[backend_in(project, timeout=11), "cpu_numpy"])
    assert sum(placement.backend == "k" for placement in runner.placement) > 2
    assert kinds == [Kind.PREPARE]


def test_cases_fit_a_small_memory_and_a_larger_node_is_declined(planted, tmp_path):
    folder = new_project(tmp_path / "small")
    script = folder / "cortex-m55/link.ld"
    script.write_text(script.read_text().replace("LENGTH = 4M", "LENGTH = 12K"))
    build(folder, "cortex-m55")
    backend = backend_in(folder, "cortex-m55")
    (result,) = oc.conform(backend, "DEPTHWISE_CONV_2D", cases=20, graphs=0).results
    assert (result.verdict, result.declined) == ("identical", 0)
    with pytest.raises(oc.Unsupported, match="more than the target's 12,288 bytes"):
        oc.Runner(model_bytes([relu_node(size=7000)]), backends=[backend])


def test_a_failure_is_shrunk_and_its_repro_passes_once_the_kernel_is_mended(tmp_path, monkeypatch):
    monkeypatch.chdir(new_project(tmp_path / "k"))
    source = tmp_path / "k/src/kernels.c"
    right = source.read_text()
    source.write_text(right.replace("i < size; i++)\n", "i < size / 4 * 4; i++)\n"))
    build(".")
    (result,) = oc.conform("k", "RELU", cases=20, graphs=0, repro="repros").results
    assert (result.verdict, result.values) == ("wrong", 1)
    assert "unwritten" in result.summary
    (file,) = tmp_path.glob("k/repros/*/test_*.py")
    test = runpy.run_path(str(file))[file.stem]
    with pytest.raises(AssertionError, match="unwritten"):
        test()
    source.write_text(right)
    build(".")
    test()


def test_a_campaign_does_not_reuse_the_results_of_another_build(tmp_path, monkeypatch):
    from onert_core.campaign.builds import find_offers, our_version
    from onert_core.campaign.file import read_campaign

    monkeypatch.chdir(new_project(tmp_path / "k"))
    (tmp_path / "c.toml").write_text('backends = ["k"]\nops = "all"\nout = "out"\n')
    campaign, builds = read_campaign(tmp_path / "c.toml"), []
    for flags in ("-O0", "-O0", "-O1"):
        build(".", "host", f"CFLAGS={flags}")
        builds.append(find_offers(campaign, our_version())["k"].build)
    assert builds[0] == builds[1] != builds[2]
