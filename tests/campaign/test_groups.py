"""A campaign groups failures by fields that come from the error, even from a worker process."""

from support import needs
from support.campaigns import install_plugin, report_of, write_campaign
from support.installed import run_python

FAULTS = """
@npu.kernel("ADD", dtypes=["float32"])
def add(node):
    def run(a, b):
        if a.size < 4:
            raise ValueError(f"cannot add {'one' if a.size == 1 else 'a few'}")
        if a.size < 8:
            raise oc.BackendError(f"the device refused {a.size} values on npu: {hex(id(a))}")
        return (a + b).ravel()

    return run
"""


def test_each_cause_is_one_group_whatever_its_message_says(tmp_path):
    needs("distributed")
    install_plugin(tmp_path / "site", more_code=FAULTS)
    file = write_campaign(tmp_path, [1, 2, 4, 6, 8, 10], backends=["npu"], isolate=True)

    line = "-m", "onert_core", "campaign", file, "--workers", 1
    status, printed = run_python(tmp_path / "site", *line)

    assert status == 1, printed
    groups = {group["symptom"].partition(" (line")[0]: group for group in report_of(file)["groups"]}
    assert {symptom: group["count"] for symptom, group in groups.items()} == {
        "it raised ValueError": 2,
        "it raised BackendError": 2,
        "it returned the wrong shape": 2,
    }
    assert groups["it raised BackendError"]["summary"].startswith("the device refused 4 values on")
