import pytest

import onert_core as oc
from onert_core import config
from support import add_then_maximum, command

MODEL = add_then_maximum()
FILE = """\
backends = ["CPU_NumPy"]  # r\u00e9f\u00e9rence
Threads = 2

[select]
"maximum:Float32" = "cpu_llvm"
"""
LLVM, NUMPY = "cpu_llvm", "cpu_numpy"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "deep/down").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "deep/down")
    return tmp_path


def placed(**arguments):
    return [p.backend for p in oc.Runner(MODEL, **arguments).placement]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_is_found_upward_however_it_was_saved(project, encoding):
    (project / "onert-core.toml").write_text(FILE, encoding, newline="\r\n")
    assert placed() == [NUMPY, LLVM]
    assert config.resolve().threads == 2


def test_pyproject_counts_only_with_our_table(project):
    (project / "pyproject.toml").write_text('[tool.onert-core]\nbackends = "cpu_numpy"')
    (project / "deep/pyproject.toml").write_text("not even = [ toml")
    assert placed() == [NUMPY, NUMPY]


def test_arguments_beat_the_environment_which_beats_the_file(project, monkeypatch):
    (project / "onert-core.toml").write_text('[select]\n"@0" = "cpu_numpy"\n"@1" = "cpu_numpy"')
    monkeypatch.setenv("ONERT_CORE_SELECT", "ADD=cpu_llvm")
    assert placed() == [LLVM, NUMPY]
    assert placed(select={"*:float32": NUMPY}) == [NUMPY, NUMPY]


def test_the_most_specific_rule_wins():
    keys = ["*", "*:float32", "ADD", "ADD:float32", "@0"]
    for count in range(1, len(keys) + 1):
        reason = oc.Runner(MODEL, select=dict.fromkeys(keys[:count], NUMPY)).placement[0].reason
        assert f'"{keys[count - 1]}"' in reason


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"BACKENDS": "cpu_numpy;cpu"}, [NUMPY, NUMPY]),
        ({"BACKENDS": "cpu"}, [LLVM, LLVM]),
        ({"BACKENDS": "postgres,redis", "NUM_THREADS": "auto"}, [LLVM, LLVM]),
        ({"OP_BACKEND_BinaryArithmetic": NUMPY}, [NUMPY, LLVM]),
        ({"OP_BACKEND_ALLOPS": NUMPY, "OP_BACKEND_ElementwiseBinary": "cpu"}, [NUMPY, LLVM]),
        (
            {"OP_BACKEND_MAP": "0=cpu;1=cpu_numpy", "OP_BACKEND_BinaryArithmetic": NUMPY},
            [LLVM, NUMPY],
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_onert_s_variables_are_honoured(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert placed() == expected


@pytest.mark.parametrize(
    "name", ["OP_BACKEND_URL", "OP_BACKEND_MAP", "OP_BACKEND_ALLOPS", "OP_BACKEND_LOG", "BACKENDS"]
)
@pytest.mark.filterwarnings("error")
def test_another_program_s_variable_is_listed_and_changes_nothing(monkeypatch, name):
    monkeypatch.setenv(name, "https://example.org/?a=1")
    assert placed() == [LLVM, LLVM]
    assert name in config.resolve().ignored[0]


@pytest.mark.parametrize(
    ("name", "value"), [("OP_BACKEND_Conv2", NUMPY), ("OP_BACKEND_Conv2D", "cpu_nunpy")]
)
def test_a_misspelt_variable_warns_with_the_nearest_name(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.warns(UserWarning, match="Did you mean"):
        assert placed() == [LLVM, LLVM]


# From onert's Operations.lst and Config.lst.
ONERT_OPS = """
AddN ArgMax ArgMinMax Attention BCQFullyConnected BCQGather BatchMatMul BatchToSpaceND
BinaryArithmetic BroadcastTo Bulk Comparison Concat Conv2D ConvertFp16ToFp32 ConvertFp32ToFp16
Custom DepthToSpace DepthwiseConv2D DetectionPostProcess DynamicUpdateSlice Einsum
ElementwiseActivation ElementwiseBinary ElementwiseUnary EmbeddingLookup ExpandDims Fill Floor
FullyConnected FusedBatchNorm Gather HashtableLookup If InstanceNorm L2Normalization LSTM
LocalResponseNormalization LogSoftmax Loss MatrixBandPart OneHot PReLU Pack Pad Permute Pool2D Pow
RNN Range Rank Reduce Reshape ResizeBilinear ResizeNearestNeighbor Reverse RmsNorm RoPE Select
Shape Slice Softmax SpaceToBatchND SpaceToDepth Split SplitV SquaredDifference Squeeze
StatelessRandomUniform StridedSlice Tile TopKV2 Transpose TransposeConv Unpack While
"""
ONERT_BACKENDS = "cpu;acl_cl;acl_neon;ruy;xnnpack;gpu_cl;trix;ggml;bcq"


@pytest.mark.filterwarnings("ignore:.*It is skipped")
@pytest.mark.parametrize("backend", ["cpu", "bcq", "builtin"])
def test_onert_s_own_names_never_stop_a_package(backend):
    lines = {f"OP_BACKEND_{op}": backend for op in ONERT_OPS.split()}
    lines |= {"BACKENDS": ONERT_BACKENDS, "NUM_THREADS": "1000", "RUY_THREADS": "2"}
    settings = config.resolve(package={"c.cfg": lines})
    assert (settings.backends, settings.threads) == ((LLVM, NUMPY), 1)
    assert any("Permute" in note for note in settings.ignored)


def test_a_value_that_is_not_utf_8_is_refused(project):
    (project / "onert-core.toml").write_text('check = "r\u00e9f"', "cp1252")
    with pytest.raises(oc.ConfigError, match="Save it as UTF-8"):
        placed()


def test_a_backend_that_only_onert_has_is_skipped_aloud(monkeypatch):
    monkeypatch.setenv("BACKENDS", "ruy;cpu_numpy")
    with pytest.warns(UserWarning, match="ruy"):
        assert placed() == [NUMPY, NUMPY]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('backend = ["cpu_numpy"]', '"backend". Did you mean "backends"'),
        ('backends = ["cpu_nunpy"]', 'backends: .*Did you mean "cpu_numpy"'),
        ('[select]\nCONV2D = "cpu_numpy"', r'\[select\]: .*Did you mean "CONV_2D"'),
        ('[select]\n"ADD:flaot32" = "cpu_numpy"', 'Did you mean "float32"'),
        ("[select]\nthreads = 2", r"Move it above \[select\]"),
        ("threads = 0", "whole number"),
        ("backends = []", "empty"),
        ("backends = [cpu_numpy]", "not valid TOML.*line 1"),
        ("```toml\nthreads = 2\n```", "Markdown fence"),
        ("threads =\u00a02", "unusual space"),
        ("check = \u201ccpu_numpy\u201d", "curly"),
        ("check = {smaple = 0.5}", 'Did you mean "sample"'),
        ("format = 2", "Upgrade"),
    ],
)
def test_a_mistake_gets_the_file_the_key_and_a_way_out(project, text, message):
    (project / "onert-core.toml").write_text(text, "utf-8")
    with pytest.raises(oc.ConfigError, match=f"onert-core.toml.*{message}"):
        oc.Runner(MODEL)


def test_a_rule_for_a_missing_node_is_an_error():
    with pytest.raises(oc.ConfigError, match="from 0 to 1"):
        oc.Runner(MODEL, select={"@2": NUMPY})


def test_the_config_command_prints_each_setting_with_its_source(project, monkeypatch):
    (project / "other.toml").write_text(FILE, "utf-8")
    monkeypatch.setenv("ONERT_CORE_THREADS", "3")
    lines = [
        line.split()
        for line in command("config", "--config", project / "other.toml").out.splitlines()
    ]
    assert ["threads", "3", "ONERT_CORE_THREADS"] in lines
    assert ["backends", NUMPY, str(project / "other.toml")] in lines
    assert ["check", "none", "default"] in lines
