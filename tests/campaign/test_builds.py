import numpy as np

from onert_core.campaign.builds import _read_code, find_offers
from onert_core.campaign.file import read_campaign
from support.campaigns import write_campaign


def test_a_build_changes_with_a_plugins_code_and_libraries_but_not_its_logs(tmp_path, monkeypatch):
    package = tmp_path / "some_plugin"
    package.mkdir()
    (package / "__init__.py").write_text("def load():\n    import numpy\n")
    monkeypatch.syspath_prepend(tmp_path)

    def after_writing(name):
        (package / name).write_text("# more")
        return _read_code.__wrapped__("some_plugin")

    digest, versions = after_writing("first.log")
    assert versions == {"numpy": np.__version__}
    assert after_writing("second.log")[0] == digest
    assert len({digest, after_writing("conv.py")[0], after_writing("libnpu.so.1")[0]}) == 3


def test_a_worker_with_another_release_offers_nothing(tmp_path):
    offers = find_offers(read_campaign(write_campaign(tmp_path)), "99.0")
    assert offers["cpu_numpy"].endswith("not 99.0.")
