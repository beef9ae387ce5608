"""Read and set a thread's floating-point mode: its rounding, and whether denormals are flushed."""

from onert_cpu_llvm.emit import I32, I64, Expr, as_expr, call, call_void, current_target, stack

_MXCSR_CONTROL_BITS = 0xFFC0  # the bits below these only record past exceptions


def get_float_mode() -> Expr:
    """x86's MXCSR or Arm's FPCR, as an I64. Other processors give 0."""
    if current_target().is_x86:
        word = stack(I32, 1)
        call_void("llvm.x86.sse.stmxcsr", word)
        return word[0].to(I64) & _MXCSR_CONTROL_BITS
    return call("llvm.aarch64.get.fpcr", I64) if current_target().is_arm else as_expr(0)


def set_float_mode(mode: Expr) -> None:
    if current_target().is_x86:
        word = stack(I32, 1)
        word[0] = mode.to(I32)
        call_void("llvm.x86.sse.ldmxcsr", word)
    elif current_target().is_arm:
        call_void("llvm.aarch64.set.fpcr", mode)
