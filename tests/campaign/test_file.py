from pathlib import Path

import pytest

import onert_core as oc
from onert_core.campaign.file import read_campaign
from onert_core.campaign.zoo import Zoo
from support.campaigns import write_campaign

TEXT = """\
backends = ["litert", "onert"]
out = "résultats"
models = ["zoo/*.tflite"]
inputs = "data"
ops = "all"
cases = 1000
"""


def read(folder, content):
    (folder / "c.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_campaign(folder / "c.toml")


def test_paths_are_relative_to_the_file(tmp_path):
    campaign = read(tmp_path, TEXT)
    assert (campaign.out, campaign.inputs) == (tmp_path / "résultats", tmp_path / "data")
    assert (campaign.backends, campaign.op_patterns) == (("litert", "onert"), None)
    assert read(tmp_path, TEXT.replace("data", "~/data")).inputs == Path.home() / "data"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace('["litert", "onert"]', '"LiteRT, onert, litert"'),
        TEXT.replace('["zoo/*.tflite"]', r"'zoo\*.tflite'"),
        TEXT.replace("cases = 1000", "Cases = 1e3\nformat = 1"),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved_or_typed(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("models", "modles", 'c.toml: no key is called "modles". Did you mean "models"?'),
        ('out = "résultats"', "", '"out" is missing'),
        ('["litert", "onert"]', "[]", "backends: the list is empty"),
        ("1000", "0", "cases: expected a whole number from 1"),
        ("1000", "true", "cases: expected a number, not True"),
        ('"data"', "2.5", "inputs: expected a whole number"),
        ('ops = "all"', "", '"cases" has no effect without "ops"'),
        ("zoo/*", r"zoo\t", "holds a backslash escape"),
        ("backends", "[campaign]\nbackends", "Remove the line [campaign]"),
        ("cases", "format = 2\ncases", "has format 2"),
        ("cases", "timeout = nan\ncases", "timeout: expected seconds"),
        ("cases", 'resize = "crops"\ncases', 'Did you mean "crop"?'),
        (TEXT[TEXT.index("models") :], "", "names no work"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(oc.ConfigError) as raised:
        read(tmp_path, TEXT.replace(old, new))
    assert message in str(raised.value)


def test_a_quoted_number_of_inputs_is_a_count_unless_a_folder_has_that_name(tmp_path):
    assert read(tmp_path, TEXT.replace("data", "3")).inputs == 3
    (tmp_path / "3").mkdir()
    assert read(tmp_path, TEXT.replace("data", "3")).inputs == tmp_path / "3"


def test_pixels_stands_for_a_mean_and_a_std(tmp_path):
    preparation = read(tmp_path, TEXT + 'pixels = "unit"').preparation
    assert (preparation.mean, preparation.std) == ((0,), (255,))
    with pytest.raises(oc.ConfigError, match="Remove one"):
        read(tmp_path, TEXT + 'pixels = "unit"\nmean = 1')


def test_patterns_find_each_model_once_and_neither_other_files_nor_repros(tmp_path):
    file = write_campaign(tmp_path, [2], models=["zoo/*", "**/*.tflite", "odd[1].bin"])
    (tmp_path / "out" / "tasks").mkdir(parents=True)
    for name in ("zoo/LICENSE", "zoo/._m0.tflite", "out/tasks/model.tflite", "odd[1].bin"):
        (tmp_path / name).touch()
    found = Zoo.of(read_campaign(file)).models
    assert [model.name for model in found] == ["odd[1].bin", "zoo/m0.tflite"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": ["zoo/*", "zo/*"]}, '"zo/*" matches no model'),
        ({"inputs": "data"}, "data is not a folder"),
        ({"inputs": "zoo"}, "holds no arrays, pictures or sound"),
    ],
)
def test_a_path_that_finds_nothing_is_refused(tmp_path, keys, message):
    with pytest.raises(oc.ConfigError) as raised:
        Zoo.of(read_campaign(write_campaign(tmp_path, **keys)))
    assert message in str(raised.value)


def test_a_link_out_of_an_nnpackage_is_not_sent_to_the_cluster(tmp_path):
    file = write_campaign(tmp_path, models="package")
    (tmp_path / "package" / "metadata").mkdir(parents=True)
    (tmp_path / "package" / "metadata" / "MANIFEST").write_text('{"models": ["a.tflite"]}')
    (tmp_path / "package" / "a.tflite").symlink_to(tmp_path / "zoo" / "m0.tflite")
    (model,) = Zoo.of(read_campaign(file)).models
    assert "a.tflite is a link that leads out of the package" in model.problem
    assert model.content() == b""
