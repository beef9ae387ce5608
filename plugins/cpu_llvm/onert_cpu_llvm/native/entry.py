"""The one native function through which Python runs any program.

It is a `METH_FASTCALL` builtin, because a call through ctypes takes longer than a tiny model.
"""

import time

from onert_cpu_llvm.emit import (
    BOOL,
    I32,
    I64,
    Expr,
    Module,
    Pointer,
    Record,
    Var,
    as_expr,
    call,
    call_void,
    instruction,
    loop,
    repeat,
    ret,
    stack,
    when,
)
from onert_cpu_llvm.native import pool
from onert_cpu_llvm.native.direct import array_data, define_direct
from onert_cpu_llvm.native.records import CallRecord, PatchRecord, RunRecord
from onert_cpu_llvm.target import Target

_CYCLES_PER_POLL = 1_000_000  # a poll reads the clock, which takes about 100 cycles
_SIGNAL_INTERVAL_NS = 100_000_000  # a check needs the GIL, for which it may wait some milliseconds


def entry_module(target: Target) -> Module:
    """Define `run`, `direct` and the pool's worker."""
    module = Module(target)
    pool.define_worker(module)
    define_direct(module)
    with module.function("run", I64, Pointer(I64), I64, returns=I64) as (_, arguments, count):
        run = Record(RunRecord, array_data(arguments[0]))
        with when((count - 1).ne(run["input_count"])):
            call("PyErr_BadArgument", I32)
            ret(as_expr(0))
        with loop(count - 1) as position:
            run.array("arrays")[position] = array_data(arguments[position + 1])
        results = _new_outputs(run)
        with loop(run["patch_count"]) as position:
            patch = Record(PatchRecord, run["patches"], position)
            patch.array("slot")[0] = run.array("arrays")[patch["array"]] + patch["offset"]

        with loop(run["fault_count"]) as position:
            run.array("faults")[2 * position] = 0
        thread_state = Var(as_expr(0))
        with when(run["releases_gil"].ne(0)):
            thread_state.value = call("PyEval_SaveThread", I64)
        interrupted = _run_calls(run, thread_state.value)
        with when(thread_state.value.ne(0)):
            call_void("PyEval_RestoreThread", thread_state.value)
        with when(interrupted):
            call_void("Py_DecRef", results)
            ret(as_expr(0))
        with loop(run["fault_count"]) as position, when(run.array("faults")[2 * position].ne(0)):
            call_void("Py_DecRef", results)
            ret(call("PyObject_CallNoArgs", I64, run["on_fault"]))
        ret(results)
    return module


def _new_outputs(run: Record) -> Expr:
    results = call("PyList_New", I64, run["output_count"])
    with when(results.eq(0)):
        ret(results)
    with loop(run["output_count"]) as position:
        like = f"{run.array('prototypes')[position]}, i32 0, ptr null, i32 0"  # in C order
        array = instruction(I64, f"call i64 {run.array('new_like').name}({like})")
        with when(array.eq(0)):
            call_void("Py_DecRef", results)
            ret(array)
        call("PyList_SetItem", I32, results, as_expr(position), array)
        run.array("arrays")[run["input_count"] + position] = array_data(array)
    return results


def _run_calls(run: Record, thread_state: Expr) -> Expr:
    """Run the calls. True if a signal handler raised an exception, which ends the run."""
    has_pool, interrupted = Var(as_expr(False, BOOL)), Var(as_expr(False, BOOL))
    next_check = Var(as_expr(0))
    with when(run["threads"] > 1):
        has_pool.value = pool.acquire(run["pool"], run["threads"])
    position, cycles, stamp = Var(as_expr(0)), Var(as_expr(0)), Var(as_expr(0))
    with when(run["clock"].ne(0)):
        stamp.value = _now()
    with when(run["call_count"] > 0), repeat() as again:
        record = Record(CallRecord, run["calls"], position.value)
        shared = has_pool.value & (record["parts"] > 1)
        with when(shared):
            pool.run_shared(run["pool"], record)
        with when(~shared):
            pool.run_range(record, record["scratch"], 0, record["work"])
        with when(run["clock"].ne(0)):
            totals, now = run.array("clock") + 2 * position.value, _now()
            totals[0], totals[1], stamp.value = totals[0] + now - stamp.value, totals[1] + 1, now
        position.value += 1
        with when(record["jump"] >= 0), when(Pointer.at(record.array("pointers")[0], I64)[0].ne(0)):
            position.value = record["jump"]
        cycles.value += record["cycles"]
        with when((cycles.value > _CYCLES_PER_POLL) & thread_state.ne(0)):
            cycles.value, interrupted.value = as_expr(0), _poll_signals(next_check, thread_state)
        again.value = (position.value < run["call_count"]) & ~interrupted.value
    with when(has_pool.value):
        pool.release(run["pool"])
    return interrupted.value


def _poll_signals(next_check: Var[Expr], thread_state: Expr) -> Expr:
    """Run Python's signal handlers if a check is due. The first poll only starts the interval."""
    now, raised = _now(), Var(as_expr(False, BOOL))
    with when(now >= next_check.value):
        with when(next_check.value.ne(0)):
            call_void("PyEval_RestoreThread", thread_state)
            raised.value = call("PyErr_CheckSignals", I32).ne(0)
            call("PyEval_SaveThread", I64)
        next_check.value = now + _SIGNAL_INTERVAL_NS
    return raised.value


def _now() -> Expr:
    """The time in nanoseconds."""
    clock = stack(I64, 2)
    call("clock_gettime", I32, as_expr(time.CLOCK_MONOTONIC, I32), clock)
    return clock[0] * 10**9 + clock[1]
