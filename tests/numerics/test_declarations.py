import numpy as np
import pytest

import onert_core as oc
from onert_core import config
from onert_core.ir.float_format import FORMATS
from onert_core.runtime.declared import with_declarations
from onert_core.specs import builtin_specs


def holds(backend, op, dtype):
    declarations = with_declarations(backend, config.resolve()).declarations
    return declarations.for_op(builtin_specs()[op], dtype)


@pytest.mark.parametrize(
    ("key", "keywords", "advice"),
    [
        ("CONV2D", {"precision": "float16"}, 'Did you mean "CONV_2D"'),
        ("CONV_2D:flaot32", {"precision": "float16"}, 'Did you mean "float32"'),
        ("CONV_2D", {"precison": "float16"}, 'Did you mean "precision"'),
        ("CONV_2D", {"precision": "half"}, 'Did you mean "float16"'),
        ("CONV_2D", {"algorithm": "winnograd"}, 'Did you mean "winograd"'),
        ("*:qint8", {"rule": "single, 16 bit"}, 'Did you mean "single, 16-bit multiplier"'),
        ("CONV_2D", {}, "declares nothing"),
        ("CONV_2D", {"tile": 2}, 'Add algorithm="winograd"'),
        ("CONV_2D", {"algorithm": "winograd", "tile": 3}, "is 2 for"),
        ("LOGISTIC", {"max_error": -1}, "above 0"),
        ("LOGISTIC", {"max_error": float("inf")}, "finite"),
        ("*", {"alignment": 24}, "power of two"),
        ("*", {"equals": "cpu_numpy", "max_error": 0.1}, "contradicts max_error"),
        ("CONV_2D:qint8", {"precision": "float16"}, "no meaning here"),
        ("*:float32", {"rule": "single"}, "rule"),
        ("ADD", {"algorithm": "winograd"}, "no meaning here"),
        ("LOGISTIC:qint8", {"rule": "single"}, 'Choose from "float64, ties away"'),
    ],
)
def test_a_bad_declaration_is_refused_with_advice(key, keywords, advice):
    with pytest.raises(oc.ConfigError, match=advice):
        oc.Backend("npu").declare(key, **keywords)


def test_one_key_cannot_be_given_two_values():
    npu = oc.Backend("npu")
    npu.declare("CONV_2D", precision="float16")
    npu.declare("conv_2d", precision="float16", algorithm="winograd")
    with pytest.raises(oc.ConfigError, match="'float16' and as 'bfloat16'"):
        npu.declare("CONV_2D", precision="bfloat16")
    with pytest.raises(oc.ConfigError, match="contradicts"):
        npu.declare("CONV_2D", equals="cpu_numpy")


def test_each_keyword_comes_from_the_most_specific_key():
    npu = oc.Backend("npu")
    npu.declare("*", precision="float16", alignment=16)
    npu.declare("ADD:float32", precision="bfloat16")
    npu.declare("MUL", equals="cpu_numpy")
    add, mul = holds(npu, "ADD", "float32"), holds(npu, "MUL", "float32")
    assert (add.precision, add.alignment) == ("bfloat16", 16)
    assert (mul.precision, mul.equals, mul.alignment) == ("float32", "cpu_numpy", 16)
    assert holds(npu, "SUB", "float32").precision == "float16"
    assert holds(npu, "SUB", "qint8").is_standard


def test_a_rule_for_all_ops_binds_those_that_scale_products():
    npu = oc.Backend("npu")
    npu.declare("*:qint8", rule="single")
    bound = [op for op in ("CONV_2D", "MUL", "ADD", "TANH") if holds(npu, op, "qint8").rule]
    assert bound == ["CONV_2D", "MUL"]


@pytest.fixture
def config_file(tmp_path, monkeypatch):
    monkeypatch.setenv(config.CONFIG_VARIABLE, str(tmp_path / "onert-core.toml"))
    return tmp_path / "onert-core.toml"


def test_a_config_file_overrides_the_code(config_file):
    npu = oc.Backend("npu")
    npu.declare("ADD:float32", precision="bfloat16", alignment=8)
    config_file.write_text('[numerics.npu]\n"*" = { precision = "float16" }')
    add = holds(npu, "ADD", "float32")
    assert (add.precision, add.alignment) == ("float16", 8)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[numerics.cpu_nunpy]\nADD = { max_error = 0.1 }", 'Did you mean "cpu_numpy"'),
        ("[numerics.cpu_numpy]\nADD = { max_eror = 0.1 }", 'Did you mean "max_error"'),
        ('[numerics.cpu_numpy]\nprecision = "float16"', "and then a key"),
        ('[numerics]\nADD = { precision = "float16" }', "needs a backend's name"),
    ],
)
def test_a_bad_table_is_refused_with_advice(config_file, text, advice):
    config_file.write_text(text)
    with pytest.raises(oc.ConfigError, match=advice) as raised:
        holds(oc.Backend("npu"), "ADD", "float32")
    assert "onert-core.toml" in str(raised.value)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_a_format_rounds_as_its_dtype_does(name):
    numbers = np.random.default_rng(0).integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    numbers = np.append(numbers, np.float32([65519.9, 65520, 2**-25, 1 + 2**-11, 1 + 2**-8]))
    with np.errstate(all="ignore"):
        expected = numbers.astype(oc.Value.of(name, ()).dtype).astype(np.float32)
    np.testing.assert_array_equal(FORMATS[name].nearest(numbers), expected)
