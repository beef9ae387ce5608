"""The native function behind `Compiler.direct_call`. It wraps the entry function."""

from onert_cpu_llvm.emit import (
    I32,
    I64,
    Expr,
    Module,
    Pointer,
    Record,
    as_expr,
    call,
    call_void,
    instruction,
    loop,
    ret,
    when,
)
from onert_cpu_llvm.native.numpy_api import C_ORDER_AND_ALIGNED, ArrayObject
from onert_cpu_llvm.native.records import DirectRecord

_PY_EQ = 2


def define_direct(module: Module) -> None:
    """Define a builtin that takes a NumPy array that holds a `DirectRecord`, and any inputs."""
    with module.function("direct", I64, Pointer(I64), I64, returns=I64) as (own, given, count):
        direct = Record(DirectRecord, array_data(given[0]))
        arguments, total = direct.array("arguments"), count + direct["load_count"]
        _decline_if(direct, (total - 1).ne(direct["input_count"]))
        with loop(1, count) as position:
            arguments[position] = given[position]
        with loop(direct["load_count"]) as position:
            held = call("PyDict_GetItem", I64, direct["state"], direct.array("loads")[position])
            _decline_if(direct, held.eq(0))
            arguments[count + position] = held
        with loop(total - 1) as position:
            _check(direct, arguments[position + 1], direct.array("prototypes")[position])

        entry = direct.array("entry").name
        results = instruction(I64, f"call i64 {entry}({own}, {arguments}, {total})")
        with when(results.ne(0) & direct["store_count"].ne(0)):
            _store_state(direct, results)
        ret(results)


def array_data(array: Expr) -> Expr:
    """The address of an array object's data."""
    return Record(ArrayObject, array)["data"]


def _check(direct: Record, given: Expr, prototype: Expr) -> None:
    """Decline anything but a plain, packed and aligned array of the prototype's shape and dtype."""
    array, wanted = Record(ArrayObject, given), Record(ArrayObject, prototype)
    _decline_if(direct, array["type"].ne(wanted["type"]))
    rank, flags = (array.pointer(field).cast(I32)[0] for field in ("rank", "flags"))
    _decline_if(direct, rank.ne(wanted.pointer("rank").cast(I32)[0]))
    _decline_if(direct, (flags & C_ORDER_AND_ALIGNED).ne(C_ORDER_AND_ALIGNED))
    with loop(rank.to(I64)) as axis:
        _decline_if(direct, array.array("shape")[axis].ne(wanted.array("shape")[axis]))
    dtypes = array["dtype"], wanted["dtype"]
    equal = call("PyObject_RichCompareBool", I32, *dtypes, as_expr(_PY_EQ, I32))
    with when(equal < 0):
        ret(as_expr(0))
    _decline_if(direct, equal.eq(0))


def _store_state(direct: Record, results: Expr) -> None:
    """Move the last results out of their list and into the state."""
    end = call("PyList_Size", I64, results)
    first = end - direct["store_count"]
    with loop(direct["store_count"]) as position:
        array = call("PyList_GetItem", I64, results, first + position)
        key = direct.array("stores")[position]
        _fail_if(results, call("PyDict_SetItem", I32, direct["state"], key, array) < 0)
    _fail_if(results, call("PyList_SetSlice", I32, results, first, end, as_expr(0)) < 0)


def _decline_if(direct: Record, condition: Expr) -> None:
    with when(condition):
        call_void("Py_IncRef", direct["none"])
        ret(direct["none"])


def _fail_if(results: Expr, condition: Expr) -> None:
    with when(condition):
        call_void("Py_DecRef", results)
        ret(as_expr(0))
