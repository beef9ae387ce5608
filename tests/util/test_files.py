import errno
import os
import zipfile

import numpy as np
import pytest

import onert_core as oc
from onert_core.util.files import read_npz, write_atomically, write_npz

NAMES = [
    "file",
    "allow_pickle",
    "../y",
    "/abs",
    "a/b:0",
    "<b>[red]\x1b[2J",
    "100%2F",
    "x#strings",
    "",
]


def test_any_name_survives_a_round_trip_and_stays_inside_the_archive(tmp_path):
    write_npz(tmp_path / "a.npz", {name: np.array(i) for i, name in enumerate(NAMES)})
    assert read_npz(tmp_path / "a.npz") == {name: i for i, name in enumerate(NAMES)}
    for member in zipfile.ZipFile(tmp_path / "a.npz").namelist():
        assert (tmp_path / member).resolve().is_relative_to(tmp_path.resolve())
    assert np.load(tmp_path / "a.npz")["a/b:0"] == 4


def test_strings_survive_without_a_pickle(tmp_path):
    strings = {"plain": [b"a", b""], "ends in a zero": [b"a\0", b"b"]}
    write_npz(tmp_path / "a.npz", {key: np.array(items, object) for key, items in strings.items()})
    assert {key: array.tolist() for key, array in read_npz(tmp_path / "a.npz").items()} == strings


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([{}]))
    with pytest.raises(oc.InputError, match="never loaded"):
        read_npz(tmp_path / "a.npz")


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(tmp_path / "result", "earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(oc.Error, match="No space left"):
        write_atomically(tmp_path / "result", "later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (path := tmp_path / "report.json").touch(0o600)
    write_atomically(path, "{}")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("{}", 0o600)
