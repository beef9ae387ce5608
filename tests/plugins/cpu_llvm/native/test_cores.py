"""The files are laid out as in the kernel's documentation of cgroup v1 and v2."""

import pytest

import onert_core as oc
from onert_cpu_llvm import building
from onert_cpu_llvm.native import cores
from support.compiled import Net, tensor


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "wanted"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, [2]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/", {"cpu.max": "250000 100000"}, [2]),
        ("0::/", {"cpu.max": "5000 50000"}, [1]),
        ("0::/pod/a:b", {"pod/a:b/cpu.max": "max 100000", "pod/cpu.max": "150000 50000"}, [3]),
        ("0::/mine", {"other/cpu.max": "100000 100000"}, []),
        ("5:cpuset:/\n4:cpu,cpuacct:/job", v1("cpu/job", "400000") | v1("cpu", "-1"), [4]),
        ("4:cpuacct,cpu:/docker/1f2e\n0::/", v1("cpu", "300000"), [3]),
        ("", {}, []),
    ],
)
def test_quotas_are_read_from_the_cgroup_and_its_ancestors(tmp_path, membership, files, wanted):
    files = {f"sys/fs/cgroup/{name}": text + "\n" for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.cgroup_quotas(tmp_path) == wanted


def test_a_quota_caps_the_threads_that_a_model_is_compiled_for(monkeypatch, tmp_path):
    used, build = [], building.build
    monkeypatch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cores, "cgroup_quotas", lambda: [3, 1])
    monkeypatch.setattr(building, "build", lambda *given: used.append(given[2]) or build(*given))
    net = Net()
    net("NEG", tensor("float32", 4))
    oc.Runner(net.model(), backends=["cpu_llvm"], threads=8)
    assert [hints.threads for hints in used] == [1]
