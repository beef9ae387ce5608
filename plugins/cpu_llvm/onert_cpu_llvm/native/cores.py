"""How many cores this process may keep busy."""

import os
from functools import cache
from pathlib import Path


def usable_cores() -> int:
    """The cores that the affinity mask and the cgroup allow. More threads would slow each other."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *cgroup_quotas()])


@cache
def cgroup_quotas(root: Path = Path("/")) -> list[int]:
    """The CPU quotas of this process's cgroup and of its ancestors, in whole cores.

    A container may see its own cgroup at the top of the mount, so missing folders are skipped.
    """
    quotas = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers:  # cgroup v2
            mount, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):  # cgroup v1
            mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            words = [word for file in files for word in _read(root / mount / folder / file).split()]
            if len(words) == 2 and words[0].isdecimal():  # "max" and -1 mean no quota
                quotas.append(max(int(words[0]) // int(words[1]), 1))
    return quotas


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
