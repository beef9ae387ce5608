"""No fault of the compile cache costs more than a warning and a recompile."""

import errno
import os
import platform
import subprocess
import sys

import numpy as np
import pytest

import onert_core as oc
from onert_core.plugin import registry
from onert_cpu_llvm import building, target
from onert_cpu_llvm.native import cache, codegen
from onert_cpu_llvm.native.cache import CacheWarning
from onert_cpu_llvm.native.runtime import runtime
from support import constant, fed, model_bytes, node
from support.compiled import Net, tensor

pytestmark = pytest.mark.filterwarnings("error")

LARGE = 10_000


def adding(number, size=4):
    return model_bytes([node("ADD", fed("float32", (size,)), constant([number] * size))])


def assert_adds(number, size=4):
    runner = oc.Runner(adding(number, size), backends=["cpu_llvm"])
    assert runner.run([np.ones(size, np.float32)])[0].tolist() == [number + 1] * size


@pytest.fixture
def folder(tmp_path, monkeypatch):
    runtime()  # these two, so that only models' files land here
    registry.get_backend("cpu_llvm").claims("ADD", "float32")
    monkeypatch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(codegen, "_recent", {})
    return tmp_path / "cpu_llvm"


@pytest.fixture
def builds(monkeypatch):
    made, build = [], building.build
    monkeypatch.setattr(building, "build", lambda *given: made.append(given) or build(*given))
    return made


def test_a_model_is_planned_once_and_other_weights_reuse_its_code(folder, builds, monkeypatch):
    assert_adds(1)
    codegen._recent.clear()
    monkeypatch.delattr(codegen, "_Job")
    for number in (2, 1, 2):
        assert_adds(number)
    assert len(builds) == 2


def test_another_number_of_rows_reuses_the_code_for_one_row(folder, monkeypatch):
    def assert_sums(rows):
        net, x = Net(), np.arange(rows * 48, dtype=np.float32).reshape(rows, 48)
        net("SUM", tensor("float32", rows, 48), constant([1], "int32"))
        (sums,) = oc.Runner(net.model(), backends=["cpu_llvm"]).run([x])
        np.testing.assert_array_equal(sums, x.sum(axis=1))

    assert_sums(20)
    monkeypatch.delattr(codegen, "_Job")
    assert_sums(33)


def test_a_file_replaced_with_the_same_size_and_time_gives_the_new_results(folder, tmp_path):
    path = tmp_path / "model.tflite"
    for number in (1, 2):
        path.write_bytes(adding(number, LARGE))
        os.utime(path, (1e9, 1e9))
        assert oc.Runner(path).run([np.zeros(LARGE, np.float32)])[0][-1] == number


_START = """
import sys
import onert_core as oc
from onert_core.demo import MODEL

print(oc.Runner(MODEL).placement)
slow = "llvmlite.binding onert_cpu_llvm.building onert_core.judge circle_schema numpy.random"
slow += " difflib onert_core.specs.lstm onert_cpu_llvm.emit hashlib"
print([name for name in slow.split() if name in sys.modules])
"""


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="LLVM links")
def test_a_cached_start_loads_no_compiler_and_shows_the_same_placement(folder):
    command = [sys.executable, "-c", _START]
    cold, cached = (subprocess.check_output(command, text=True).splitlines() for _ in range(2))
    assert cached == [cold[0], "[]"]


def test_a_rule_or_a_new_kernel_wins_over_a_cached_program(folder, monkeypatch):
    assert_adds(1)
    assert oc.Runner(adding(1), select={"ADD": "cpu_numpy"}).placement[0].backend == "cpu_numpy"
    backend = registry.get_backend("cpu_llvm")
    monkeypatch.setattr(backend, "_kernels", {})
    backend.kernel("ADD")(lambda node: np.subtract)
    assert oc.Runner(adding(1)).run([np.ones(4, np.float32)])[0].tolist() == [0] * 4


def test_code_for_another_processor_is_not_reused(folder, builds, monkeypatch):
    for processor in ("one", "another"):
        monkeypatch.setattr(target, "_host_processor", lambda name=processor: name)
        assert_adds(1)
    assert len(builds) == 2


def test_code_for_another_instruction_set_is_not_reused(folder, builds, monkeypatch):
    for name in ("plain", "avx2-emulated"):
        monkeypatch.setenv("ONERT_CORE_ISA", name)
        assert_adds(1)
    assert len(builds) == 2


DAMAGES = {
    "empty": lambda data: b"",
    "cut off": lambda data: data[: len(data) // 2],
    "a bit of the code": lambda data: data[:-600] + bytes([data[-600] ^ 1]) + data[-599:],
    "a bit of the index": lambda data: data[:66] + bytes([data[66] ^ 1]) + data[67:],
    "another version": lambda data: data[:15] + b"0" + data[16:],
    "text": lambda data: b"<html>" * 100,
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_program_is_compiled_and_stored_again(folder, builds, damage):
    assert_adds(1)
    (path,) = folder.glob("*.program")
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    with pytest.warns(CacheWarning, match=f"ignoring .*{path.name} and compiling again"):
        assert_adds(1)
    assert_adds(1)
    assert len(builds) == 2


def test_another_models_program_under_this_name_is_not_run(folder):
    assert_adds(1)
    (first,) = folder.glob("*.program")
    assert_adds(2)
    (second,) = set(folder.glob("*.program")) - {first}
    second.replace(first)
    with pytest.warns(CacheWarning, match="checksum"):
        assert_adds(1)


def test_a_file_in_the_place_of_the_folder_costs_a_warning(folder):
    folder.write_text("mine")
    with pytest.warns(CacheWarning, match="cannot store.*ONERT_CORE_CACHE_DIR"):
        assert_adds(1)
    assert folder.read_text() == "mine"


def test_a_read_only_cache_serves_what_it_has_and_warns_of_the_rest(folder, builds, monkeypatch):
    def refuse(*_, **__):  # permissions would not stop root
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    assert_adds(1)
    monkeypatch.setattr(cache, "_create_private", refuse)
    monkeypatch.setattr(cache.os, "utime", refuse)
    assert_adds(1)
    with pytest.warns(CacheWarning, match="Read-only"):
        assert_adds(2)
    assert len(builds) == 2


def test_a_write_that_fails_midway_leaves_nothing_behind(folder):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.warns(CacheWarning, match="cannot store"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            assert_adds(1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.suffix for path in folder.iterdir()} == {".written"}


def test_the_cache_keeps_to_its_size_and_drops_what_was_used_longest_ago(
    folder, builds, monkeypatch
):
    monkeypatch.setattr(cache, "size_limit", lambda: 120_000)
    for number in range(1, 7):
        assert_adds(number, size=7000)
        for path in folder.iterdir():  # a clock may tick too slowly to tell these uses apart
            os.utime(path, (path.stat().st_mtime - 60,) * 2)
        assert_adds(1, size=7000)
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 120_000
    assert len(builds) == 6


def test_small_files_count_as_whole_blocks_and_the_folder_is_seldom_scanned(folder, monkeypatch):
    scans, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scans.append(path) or scandir(path))
    monkeypatch.setenv("ONERT_CORE_CACHE_MIB", "1")
    for number in range(320):
        cache.write(str(number), b"small")
    assert len(scans) == 320 // 16
    assert 240 <= len(list(folder.glob("*.code"))) <= 256


def test_a_lower_limit_holds_at_once_also_after_a_higher_one(folder, monkeypatch):
    for mib, files in ((1, 1), (64, 20), (1, 1)):
        monkeypatch.setenv("ONERT_CORE_CACHE_MIB", str(mib))
        for number in range(files):
            cache.write(f"{mib} {number}", bytes(100_000 if mib > 1 else 1))
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 1 << 20


def test_a_size_that_is_no_number_costs_a_warning(folder, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_CACHE_MIB", "lots")
    with pytest.warns(CacheWarning, match='"lots", not a whole number'):
        assert_adds(1)


_FILL_AT_ONCE = """
import multiprocessing, sys
import numpy as np
import onert_core as oc
import onert_cpu_llvm.building

def fill(start):
    start.wait()
    for number, path in enumerate(sys.argv[1:]):
        assert oc.Runner(path, ["cpu_llvm"]).run([np.zeros(4, np.float32)])[0][0] == number

oc.Runner(sys.argv[1], ["cpu_numpy"])
context = multiprocessing.get_context("fork")
start = context.Barrier(8)
processes = [context.Process(target=fill, args=[start]) for _ in range(8)]
for process in processes:
    process.start()
for process in processes:
    process.join()
    assert process.exitcode == 0
"""


def test_eight_processes_fill_the_cache_at_once(folder, builds):
    paths = [folder.parent / f"{number}.tflite" for number in range(3)]
    for number, path in enumerate(paths):
        path.write_bytes(adding(number))
    command = [sys.executable, "-W", "error::UserWarning", "-c", _FILL_AT_ONCE, *paths]
    subprocess.run(command, check=True, timeout=300)
    for number in range(3):
        assert_adds(number)
    assert not builds
    assert {path.suffix for path in folder.iterdir()} == {".program", ".code", ".written"}
