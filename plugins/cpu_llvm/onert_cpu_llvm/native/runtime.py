"""Load the generated functions that all programs share: the entry function and the thread pool."""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from onert_cpu_llvm.native.cache import cached
from onert_cpu_llvm.native.linker import link
from onert_cpu_llvm.native.numpy_api import ArrayObject, new_like_array
from onert_cpu_llvm.native.records import MAX_THREADS, WorkerRecord
from onert_cpu_llvm.target import host_identity, host_target

_METH_FASTCALL = 0x80


class Runtime(NamedTuple):
    run: Callable[..., Any]
    """Takes a NumPy array that holds a `RunRecord`, followed by the inputs. Returns the outputs."""
    run_address: int
    direct: Callable[..., Any]
    pool: int
    new_like: int


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@cache
def runtime() -> Runtime:
    key = repr(("entry", host_identity("plain"), sys.version, ArrayObject.data.offset))
    functions = link([cached(key, _compile)], ["run", "direct"])
    address, owner = functions["run"]
    # It is never unloaded: workers may be running it while the interpreter exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))
    direct = _as_builtin("direct", functions["direct"].address)
    return Runtime(_as_builtin("run", address), address, direct, _allocate_pool(), new_like_array())


def _as_builtin(name: str, address: int) -> Callable[..., Any]:
    """Wrap a native function `(self, arguments, count)` as a Python builtin."""
    definition = _MethodDef(name.encode(), address, _METH_FASTCALL, None)
    create = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    # The definition is passed as `self`, which keeps it alive as long as the function.
    return create(("PyCFunction_NewEx", ctypes.pythonapi))(
        ctypes.addressof(definition), definition, None
    )


def _allocate_pool() -> int:
    """The address of a new pool. It is never freed, since its workers outlive the interpreter."""
    slot = ctypes.sizeof(WorkerRecord)
    size = (MAX_THREADS + 1) * slot
    calloc = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    block = calloc(("PyMem_RawCalloc", ctypes.pythonapi))(size, 1)
    os.register_at_fork(after_in_child=lambda: ctypes.memset(block, 0, size))
    return block + -block % slot


def _compile() -> bytes:
    from onert_cpu_llvm.native.codegen import compile_module
    from onert_cpu_llvm.native.entry import entry_module

    return compile_module(entry_module(host_target("plain")))
