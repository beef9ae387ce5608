"""Small models with loops, branches, variables and tables."""

import onert_core as oc
from onert_core.formats import write_model
from onert_core.plugin import registry
from support import constant, fed, node


def core_node(op, inputs=(), outputs=(), bodies=(), **options):
    spec = registry.find_spec(op)
    return oc.Node(spec(**options), tuple(inputs), tuple(outputs), bodies=tuple(bodies))


def unary(op, number, kind="float32", shape=(2,)):
    """The graph of `op(x, number)`."""
    return oc.Graph.cut([node(op, fed(kind, shape), constant(number, kind))])


def count_to(limit, step=1):
    """Add `step` to the input while it is below `limit`."""
    bodies = [unary("LESS", limit, "int32", ()), unary("ADD", step, "int32", ())]
    loop = core_node("WHILE", [fed("int32", (), "start")], [fed("int32", ())], bodies)
    return write_model(oc.Graph.cut([loop]))


def branch(op="IF", selector="bool", **options):
    """Add 10 to the second input, or multiply it by 10."""
    inputs = [fed(selector, ()), fed("float32", (2,))]
    bodies = [unary("ADD", 10), unary("MUL", 10)]
    return write_model(
        oc.Graph.cut([core_node(op, inputs, [fed("float32", (2,))], bodies, **options)])
    )


def _handle():
    return core_node("VAR_HANDLE", [], [fed("resource", ())], shared_name="total")


def accumulator():
    """Give 100 plus the sum of all inputs so far."""
    first = _handle()
    assign = core_node("ASSIGN_VARIABLE", [*first.outputs, constant([100, 100])])
    setup = core_node("CALL_ONCE", bodies=[oc.Graph((first, assign), (), ())])
    handle, x = _handle(), fed("float32", (2,), "x")
    read = core_node("READ_VARIABLE", handle.outputs, [fed("float32", (2,))])
    add = node("ADD", *read.outputs, x)
    store = core_node("ASSIGN_VARIABLE", [*handle.outputs, *add.outputs])
    return write_model(oc.Graph((setup, handle, read, add, store), (x,), add.outputs))


def dictionary(words):
    """Give each word's position in `words`, or -1, and the table's size."""

    def table():
        types = {"key_dtype": "STRING", "value_dtype": "INT64"}
        return core_node("HASHTABLE", [], [fed("resource", (1,))], table_id=7, **types)

    first, keys, values = table(), constant(words, "string"), constant(range(len(words)), "int64")
    fill = core_node("HASHTABLE_IMPORT", [*first.outputs, keys, values])
    setup = core_node("CALL_ONCE", bodies=[oc.Graph((first, fill), (), ())])
    handle, x = table(), fed("string", (3,), "words")
    operands = [*handle.outputs, x, constant([-1], "int64")]
    find = core_node("HASHTABLE_FIND", operands, [fed("int64", (3,))])
    size = core_node("HASHTABLE_SIZE", handle.outputs, [fed("int64", (1,))])
    return write_model(oc.Graph((setup, handle, find, size), (x,), find.outputs + size.outputs))
