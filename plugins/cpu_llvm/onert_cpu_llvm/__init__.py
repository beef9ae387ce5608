"""The fast backend. It uses llvmlite to generate machine code for whole sequences of nodes."""

from collections.abc import Callable

import onert_core as oc

cpu_llvm = oc.Backend("cpu_llvm", "Vector kernels generated for each model with LLVM")


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    register(cpu_llvm)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend is cpu_llvm:
        from onert_cpu_llvm.compiler import LlvmCompiler

        backend.compiler = LlvmCompiler()
