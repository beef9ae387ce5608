import ctypes
import multiprocessing
import threading
from dataclasses import replace

import llvmlite.binding as llvm
import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm.emit import I64, Module, call, call_void, ret, table
from onert_cpu_llvm.native.codegen import compile_module
from onert_cpu_llvm.native.float_mode import get_float_mode, set_float_mode
from onert_cpu_llvm.native.linker import link, link_by_llvm
from onert_cpu_llvm.native.objects import undefined_symbols
from onert_cpu_llvm.target import foreign_target, host_target


def calling(name, target):
    module = Module(target)
    with module.function("caller"):
        call_void(name)
    return compile_module(module)


@pytest.mark.parametrize("linker", [link, link_by_llvm])
def test_a_call_to_a_missing_function_is_refused_before_it_can_crash(linker):
    with pytest.raises(oc.BackendError, match="calls absent_from_any_library"):
        linker([calling("absent_from_any_library", host_target())], ["caller"])


@pytest.mark.parametrize("linker", [link, link_by_llvm])
def test_linked_code_finds_its_tables_and_the_c_library(linker):
    def looking_up(name, numbers):
        module = Module(host_target())
        with module.function(name, I64, returns=I64) as (index,):
            ret(call("labs", I64, table(np.int64(numbers))[index]))
        return compile_module(module)

    first, second = looking_up("first", [1, -2]), looking_up("second", [3, -4])
    loaded = linker([first, second, first], ["first", "second"])  # objects may repeat a function
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
    assert [signature(each.address)(1) for each in loaded.values()] == [2, 4]


@pytest.mark.parametrize("system", ["unknown-linux-gnu", "apple-darwin"])
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_undefined_symbols_are_found_in_elf_and_in_mach_o(processor, system):
    target = replace(foreign_target("plain"), triple=f"{processor}-{system}")
    code = calling("_absent", target)
    assert code.startswith(b"\x7fELF" if "linux" in system else b"\xcf\xfa\xed\xfe")
    assert undefined_symbols(code) == ["_absent"]


def test_arm_code_reads_and_writes_fpcr():
    module = Module(foreign_target("plain", "arm"))
    with module.function("swap", I64, returns=I64) as (mode,):
        before = get_float_mode()
        set_float_mode(mode)
        ret(before)
    code = compile_module(module)
    opcodes = set((np.frombuffer(code, "<u4", len(code) // 4) >> 5 << 5).tolist())
    assert {0xD53B4400, 0xD51B4400} <= opcodes  # mrs xN, fpcr and msr fpcr, xN


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_another_thread_is_inside_llvm_can_compile():
    inside, forked = threading.Event(), threading.Event()

    def stay_inside():
        if not inside.is_set():
            inside.set()
            forked.wait(0.5)

    callbacks = stay_inside, lambda: None
    llvm.ffi.register_lock_callback(*callbacks)
    compiling = threading.Thread(target=calling, args=("abort", host_target()))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: link([calling("abort", host_target())], ["caller"])
    )
    compiling.start()
    inside.wait()
    child.start()
    forked.set()
    compiling.join()
    llvm.ffi.unregister_lock_callback(*callbacks)
    child.join(60)
    child.kill()
    assert child.exitcode == 0
