"""Generated index arithmetic, for tensors too large to test whole."""

import ctypes

from onert_cpu_llvm.emit import I64, Module, ret
from onert_cpu_llvm.loops.indexing import Partition
from onert_cpu_llvm.native.codegen import compile_module
from onert_cpu_llvm.native.linker import link
from onert_cpu_llvm.target import host_target


def test_the_panels_of_millions_of_rows_start_in_the_right_places():
    panels, module = Partition(total=60_000_000, size=6, parts=50_000), Module(host_target())
    with module.function("start", I64, returns=I64) as (part,):
        ret(panels.start(part))
    loaded = link([compile_module(module)], ["start"])["start"]
    start = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(loaded.address)
    assert [*map(start, (1, 430, 49_999, 50_000))] == [1200, 516_000, 59_998_800, 60_000_000]
