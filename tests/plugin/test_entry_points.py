"""Entry points are found as `importlib.metadata` finds them."""

import os.path
import sys
import zipfile
from importlib import metadata

import pytest

from onert_core.plugin.entry_points import entry_points

LISTING = """
[other]
wrong = wrong

[onert_core]
# unused = comment
  joined=os.path:join [extra]
{name} = os.path

[onert_core.other]
wrong = wrong
"""


def files_of(folder, name, version):
    headers = "PKG-INFO" if folder.endswith("egg-info") else "METADATA"
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n\nName: in the description\n"
    return {f"{folder}/{headers}": about, f"{folder}/entry_points.txt": LISTING.format(name=name)}


@pytest.mark.parametrize("zipped", [False, True])
def test_each_distribution_counts_once_in_the_order_of_the_path(tmp_path, monkeypatch, zipped):
    files = (
        files_of("first/my_npu-2.0.dist-info", "my-npu", "2.0")
        | files_of("second/My.NPU-1.0.dist-info", "My.NPU", "1.0")
        | files_of("second/old.egg-info", "old", "0.1")
        | {"second/empty-1.0.dist-info/RECORD": "", "second/single-1.0.egg-info": "Name: single"}
    )
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    if zipped:
        with zipfile.ZipFile(tmp_path / "third", "w") as archive:
            for name, text in files_of("packed-3.dist-info", "packed", "3").items():
                archive.writestr(name, text)
    added = [str(tmp_path / name) for name in ("first", "second", "third")]
    monkeypatch.setattr(sys, "path", [*added, *sys.path])

    found = entry_points("onert_core")
    expected = metadata.entry_points(group="onert_core")
    assert sorted(found) == sorted((e.name, e.value, e.dist.name, e.dist.version) for e in expected)
    assert [entry.load() for entry in found[:2]] == [os.path.join, os.path]
    names = {entry.name for entry in found}
    assert {"my-npu", "old", "cpu_llvm"} <= names
    assert ("packed" in names, "My.NPU" in names) == (zipped, False)
