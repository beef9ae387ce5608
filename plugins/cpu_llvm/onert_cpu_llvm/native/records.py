"""Structures that Python fills and generated code reads. Every field is a 64-bit word."""

import ctypes
from typing import Any

WORD = 8
MAX_THREADS = 64

_LINE = 128  # two cache lines, as processors fetch them in pairs


def words(names: str, size: int = 0) -> list[tuple[str, Any]]:
    """The fields of a structure, padded to at least `size` bytes."""
    fields = [(name, ctypes.c_int64) for name in names.split()]
    return [*fields, ("padding", ctypes.c_char * max(size - WORD * len(fields), 0))]


class CallRecord(ctypes.Structure):
    """One call of a routine. The scratch areas of its `parts` are `scratch_step` bytes apart.

    The entry function adds up `cycles`, to know when to check for signals. `jump` is as in
    `RoutineCall`.
    """

    _fields_ = words("function pointers work parts scratch scratch_step cycles jump")


class PatchRecord(ctypes.Structure):
    """Tells the entry function to store at `slot` an address inside an input or output array."""

    _fields_ = words("slot array offset")


class RunRecord(ctypes.Structure):
    """All that the entry function needs to run one program.

    `arrays` receives the data address of each input and output. `prototypes` holds, for each
    output, an array of its shape and dtype. `on_fault` is a Python function. `clock`, if set,
    has two words for each call, which sum its nanoseconds and count how often it is made.
    """

    _fields_ = words(
        "input_count output_count arrays prototypes new_like patch_count patches call_count calls "
        "fault_count faults on_fault releases_gil pool threads clock"
    )


class DirectRecord(ctypes.Structure):
    """All that a direct call needs. It calls `entry` with `arguments`, whose first is set.

    `prototypes` holds an array like each of the program's inputs. `loads` and `stores` hold keys
    of the dict `state`. `none` is Python's None.
    """

    _fields_ = words(
        "entry arguments input_count prototypes state load_count loads store_count stores none"
    )


class WorkerRecord(ctypes.Structure):
    """A worker's state. Slot 0 belongs to the caller, and holds the pool's `busy` and `started`."""

    _fields_ = words("mail float_mode asleep lock part busy started", size=_LINE)
