from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.inputs import load_inputs
from support import fed

A, B = fed("int64", (), "a"), fed("int64", (), "b")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers = {"x/f10": 10, "x/f2": 2, "x/sub/f2": 3, "x/._f2": 0, "y/f2": 4, "y/g": 5, "y/h": 6}
    for name, number in (numbers | {"named/b": 8, "named/a": 7}).items():
        Path(name).parent.mkdir(exist_ok=True)
        np.save(name, number)
    Path("x/README.txt").write_text("not an input")
    Path("empty").mkdir()


def runs(values, *sources):
    loaded = load_inputs(values, sources)
    return {name: [*map(int, run)] for name, run in zip(loaded.names, loaded.runs, strict=True)}


def test_a_folder_gives_a_run_for_each_input_file_in_natural_order():
    assert [*runs([A], "x").items()] == [("f2.npy", [2]), ("f10.npy", [10]), ("sub/f2.npy", [3])]


def test_files_of_one_name_keep_their_results_apart():
    assert runs([A], "x/f2.npy", "y/f2.npy") == {"x/f2.npy": [2], "y/f2.npy": [4]}
    assert len(runs([A], "x/f2.npy", "x/f2.npy")) == 2


def test_folders_for_several_inputs_are_paired():
    assert [*runs([A, B], "b=x", "a=y").values()] == [[4, 2], [5, 10], [6, 3]]
    assert runs([A, B], "x/f2.npy", "y") == {"f2.npy": [2, 4], "g.npy": [2, 5], "h.npy": [2, 6]}


def test_files_that_are_named_for_inputs_go_to_those():
    assert [*runs([B, A], "named").values()] == [[8, 7]]


@pytest.mark.parametrize(
    ("sources", "message"),
    [(["empty"], "holds no arrays"), (["x"], "do not say"), (["x", "a=named"], "3 in x, 2 in")],
)
def test_a_folder_that_does_not_fit_says_why(sources, message):
    with pytest.raises(oc.InputError, match=message):
        load_inputs([A, B], sources)
