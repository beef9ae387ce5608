"""The thread pool, written as generated code. The process has one pool.

Each worker has a mailbox on its own cache line. The calling thread posts the call and its floating-
point mode in each mailbox, and runs the first part. Then it runs every part that no worker has
taken yet. So it never waits for a worker that is asleep or descheduled.
"""

from onert_cpu_llvm.emit import (
    BOOL,
    I32,
    I64,
    Expr,
    Index,
    Module,
    Pointer,
    Record,
    Var,
    as_expr,
    call,
    call_void,
    current_target,
    instruction,
    loop,
    repeat,
    statement,
    when,
)
from onert_cpu_llvm.native.float_mode import get_float_mode, set_float_mode
from onert_cpu_llvm.native.records import CallRecord, WorkerRecord

_EMPTY, _TAKEN = 0, 1  # otherwise a mailbox holds the address of a call
_SPINS = 1 << 14  # some hundreds of microseconds, before a worker sleeps or a caller yields
_SPINS_PER_YIELD = 128


def define_worker(module: Module) -> None:
    with module.function("pool_worker", I64) as (address,), repeat() as forever:
        slot = Record(WorkerRecord, address)
        spins = Var(as_expr(0))
        with repeat() as idle:
            _pause()
            mail = _load(slot.pointer("mail"))
            with when(mail > _TAKEN), when(_take(slot, mail)):
                with when(get_float_mode().ne(slot["float_mode"])):
                    set_float_mode(slot["float_mode"])
                _run_part(Record(CallRecord, mail), slot["part"])
                _store(slot.pointer("mail"), _EMPTY)
                spins.value = as_expr(0)
            spins.value += 1
            with when((spins.value % _SPINS_PER_YIELD).eq(0)):
                call("sched_yield", I32)  # the caller may be waiting for this core
            idle.value = spins.value < _SPINS
        _store(slot.pointer("asleep"), 1)
        call("PyThread_acquire_lock", I32, slot["lock"], as_expr(1, I32))
        forever.value = as_expr(True, BOOL)


def acquire(pool: Expr, threads: Expr) -> Expr:
    """Lock the pool, and start any missing workers. False if another run is using the pool."""
    own = Record(WorkerRecord, pool)
    taken = _replace(own.pointer("busy"), 0, 1)
    with when(taken), loop(own["started"] + 1, threads) as part:
        slot = Record(WorkerRecord, pool, part)
        slot.pointer("part")[0] = part
        slot.pointer("lock")[0] = lock = call("PyThread_allocate_lock", I64)
        with when(lock.ne(0)):
            call("PyThread_acquire_lock", I32, lock, as_expr(1, I32))
            call("PyThread_start_new_thread", I64, Pointer(I64, "@pool_worker"), slot.address)
        own.pointer("started")[0] = part
    return taken


def release(pool: Expr) -> None:
    _store(Record(WorkerRecord, pool).pointer("busy"), 0)


def run_shared(pool: Expr, record: Record) -> None:
    """Run all the parts of a call, and return when they are done."""
    parts, float_mode = record["parts"], get_float_mode()
    with loop(1, parts) as part:
        slot = Record(WorkerRecord, pool, part)
        slot.pointer("float_mode")[0] = float_mode
        _store(slot.pointer("mail"), record.address)
        with when(_load(slot.pointer("asleep")).ne(0)):
            _store(slot.pointer("asleep"), 0)
            call_void("PyThread_release_lock", slot["lock"])
    _run_part(record, 0)
    with loop(1, parts) as part:
        slot = Record(WorkerRecord, pool, part)
        with when(_load(slot.pointer("mail")) > _TAKEN), when(_take(slot, record.address)):
            _run_part(record, part)
            _store(slot.pointer("mail"), _EMPTY)
    with loop(1, parts) as part:
        spins = Var(as_expr(0))
        with repeat() as waiting:
            waiting.value = _load(Record(WorkerRecord, pool, part).pointer("mail")).ne(_EMPTY)
            with when(waiting.value):
                _pause()
                spins.value += 1
                with when(spins.value > _SPINS):
                    call("sched_yield", I32)


def run_range(record: Record, scratch: Expr, begin: Index, end: Index) -> None:
    arguments = record.array("pointers"), Pointer.at(scratch), as_expr(begin), as_expr(end)
    statement(f"call void {record.array('function').name}({', '.join(map(str, arguments))})")


def _take(slot: Record, mail: Expr) -> Expr:
    """Claim the part that is posted in a mailbox. False if another thread claimed it first."""
    return _replace(slot.pointer("mail"), mail, _TAKEN)


def _run_part(record: Record, part: Index) -> None:
    work, parts = record["work"], record["parts"]
    scratch = record["scratch"] + record["scratch_step"] * part
    run_range(record, scratch, work * part // parts, work * (part + 1) // parts)


def _load(pointer: Pointer) -> Expr:
    return instruction(I64, f"load atomic i64, {pointer} acquire, align 8")


def _store(pointer: Pointer, value: Index) -> None:
    statement(f"store atomic {as_expr(value)}, {pointer} release, align 8")


def _replace(pointer: Pointer, old: Index, new: Index) -> Expr:
    """Compare and swap atomically. True if the value was `old`."""
    pair = instruction(I64, f"cmpxchg {pointer}, {as_expr(old)}, {as_expr(new)} acq_rel acquire")
    return instruction(BOOL, f"extractvalue {{i64, i1}} {pair.name}, 1")


def _pause() -> None:
    if current_target().is_x86:
        call_void("llvm.x86.sse2.pause")
    elif current_target().is_arm:
        call_void("llvm.aarch64.isb", as_expr(15, I32))  # `yield` takes no time on most cores
