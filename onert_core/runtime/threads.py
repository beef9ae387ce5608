"""Apply the `threads` setting to NumPy's BLAS and to PyTorch, only while a kernel runs."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from onert_core.ir.graph import Node
from onert_core.util.locks import fork_safe

_T = TypeVar("_T")

_FEWEST_VALUES_FOR_BLAS_THREADS = 1024
"""BLAS uses one thread for a node with fewer values than this, so such a node needs no limit."""


def limited(function: Callable[..., _T], node: Node, threads: int) -> Callable[..., _T]:
    """Wrap a function that works on `node`, so that its libraries use at most `threads` threads."""
    operands = [value for value in (*node.inputs, *node.outputs) if value]
    is_small = sum(abs(value.size) for value in operands) < _FEWEST_VALUES_FOR_BLAS_THREADS
    is_constant = all(value is None or value.data is not None for value in node.inputs)
    # These two cases let most models on cpu_llvm start without a search for the libraries.
    if (is_small or is_constant) and "torch" not in sys.modules:
        return function

    def run(*arguments: Any) -> _T:
        _find_libraries()
        _blas.enter(threads)
        try:
            return _openmp.call(threads, function, arguments)
        finally:
            _blas.leave()

    return run


class _Blas:
    """OpenBLAS has one thread count for the process. The last kernel to finish restores it."""

    def __init__(self) -> None:
        self.libraries: list[Any] = []
        self._lock = fork_safe(threading.Lock())
        self._running = 0
        self._original: dict[Any, int] = {}

    def enter(self, threads: int) -> None:
        with self._lock:
            self._running += 1
            for library in self.libraries:
                if (current := library.get_num_threads() or 0) > threads:
                    self._original.setdefault(library, current)
                    self._set(library, threads)

    def leave(self) -> None:
        with self._lock:
            self._running = max(self._running - 1, 0)
            if not self._running:
                self._restore()

    def after_fork(self) -> None:
        self._running = 0
        self._restore()

    def _restore(self) -> None:
        while self._original:
            self._set(*self._original.popitem())

    @staticmethod
    def _set(library: Any, count: int) -> None:
        library.set_num_threads(count)
        if library.internal_api == "openblas":
            # Otherwise threadpoolctl would ignore the limits that other threads set from now on.
            library.clear_controlling_thread()


class _OpenMP:
    """OpenMP, which PyTorch uses, and MKL have a thread count for each calling thread.

    `torch.set_num_threads` is not used, because threads that start meanwhile would keep its value.
    """

    def __init__(self) -> None:
        self.libraries: list[Any] = []
        self.torch: Any = None
        self.set_mkl_threads: Callable[[int], int] | None = None
        self._lost_workers = False

    def call(self, threads: int, function: Callable[..., _T], arguments: tuple[Any, ...]) -> _T:
        if not self.libraries:
            return function(*arguments)
        if self._lost_workers:
            threads = 1
        if self.torch:  # A thread's first call sets PyTorch's own count, so it must come first.
            threads = min(threads, self.torch.get_num_threads())
        set_mkl_threads = self.set_mkl_threads
        original = [
            (library, count)
            for library in self.libraries
            if (count := library.get_num_threads()) > threads
        ]
        original_mkl = set_mkl_threads(threads) if set_mkl_threads else 0
        try:
            for library, _ in original:
                library.set_num_threads(threads)
            return function(*arguments)
        finally:
            for library, count in original:
                library.set_num_threads(count)
            if set_mkl_threads:
                set_mkl_threads(original_mkl)

    def after_fork(self) -> None:
        """GNU OpenMP would wait for ever for workers that exist only in the parent."""
        self._lost_workers = bool(self.libraries)


_blas, _openmp = _Blas(), _OpenMP()
_modules_at_last_search = 0
os.register_at_fork(after_in_child=_blas.after_fork)
os.register_at_fork(after_in_child=_openmp.after_fork)


def _is_per_thread(library: Any) -> bool:
    layer = getattr(library, "threading_layer", None)
    return library.internal_api in ("openmp", "mkl") or layer == "openmp"


def _find_libraries() -> None:
    """Search the loaded libraries again after any import. A search takes milliseconds."""
    global _modules_at_last_search
    if len(sys.modules) == _modules_at_last_search:
        return
    from threadpoolctl import ThreadpoolController

    modules, found = len(sys.modules), ThreadpoolController().lib_controllers
    known = {library.filepath: library for library in _blas.libraries}
    _blas.libraries = [known.get(new.filepath, new) for new in found if not _is_per_thread(new)]
    _openmp.libraries = list(filter(_is_per_thread, found))
    torch: Any = sys.modules.get("torch")
    if hasattr(torch, "get_num_threads"):
        # On x86, PyTorch has MKL linked into its own library, where threadpoolctl does not look.
        native = ctypes.CDLL(torch._C.__file__)
        _openmp.torch = torch
        _openmp.set_mkl_threads = getattr(native, "MKL_Set_Num_Threads_Local", None)
    _modules_at_last_search = modules
