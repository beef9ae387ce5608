"""Random one-node ONNX models, with attributes that ONNX's own node tests do not combine."""

import numpy as np
from onnx import helper, numpy_helper

FAMILIES = {}


class Choices:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one(self, *options):
        return options[self.rng.integers(len(options))]

    def ints(self, low, high, count=None):
        return self.rng.integers(low, high + 1, count).tolist()

    def floats(self, *shape):
        return self.rng.uniform(-1, 1, shape).astype(np.float32)


def draw(family, seed):
    """A model and its inputs. Each operand but the first may be an initializer."""
    c = Choices(seed)
    op, opset, operands, attributes, results = FAMILIES[family](c)
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(operands) if x is not None}
    fed = {name: x for name, x in given.items() if name == "x0" or c.one(False, False, True)}
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    outputs = [f"y{i}" for i in range(results)]
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, **attributes)],
        family,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(x, name) for name, x in given.items() if name not in fed],
    )
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), list(fed.values())


def _family(function):
    FAMILIES[function.__name__] = function
    return function


def _window(c, rank):
    taps = c.ints(1, 3, rank)
    attributes = {"kernel_shape": taps, "strides": c.ints(1, 3, rank)}
    if c.one(True, False, False):  # ONNX Runtime leaves dilations out of these paddings.
        attributes["strides"] = np.minimum(attributes["strides"], taps).tolist()
        return attributes | {"auto_pad": c.one("SAME_UPPER", "SAME_LOWER", "VALID")}
    dilations = c.one([1] * rank, c.ints(1, 2, rank))
    return attributes | {"pads": [c.ints(0, n - 1) for n in taps * 2], "dilations": dilations}


@_family
def conv(c):
    rank, groups, (ins, outs) = c.one(1, 2, 2, 3), c.one(1, 1, 2, 3), c.ints(1, 3, 2)
    op, window = c.one("Conv", "ConvTranspose"), _window(c, rank)
    channels = (groups * outs, ins) if op == "Conv" else (groups * ins, outs)
    if op == "ConvTranspose" and "pads" in window:
        window["output_padding"] = [c.ints(0, n - 1) for n in window["strides"]]
    x, weights = (
        c.floats(2, groups * ins, *c.ints(5, 8, rank)),
        c.floats(*channels, *window["kernel_shape"]),
    )
    return op, 11, [x, weights, c.one(None, c.floats(groups * outs))], window | {"group": groups}, 1


@_family
def pool(c):
    rank, op = c.one(1, 2, 2, 3), c.one("MaxPool", "AveragePool", "LpPool")
    window, results = _window(c, rank), c.ints(1, 2) if op == "MaxPool" else 1
    if "pads" in window:
        window["ceil_mode"] = c.ints(0, 1)
    if op == "AveragePool" and max(window.get("dilations", [1])) == 1:
        window["count_include_pad"] = c.ints(0, 1)
    if op == "MaxPool":
        window["storage_order"] = c.ints(0, 1)
    return op, 19, [c.floats(2, 2, *c.ints(5, 8, rank))], window, results


@_family
def resize(c):
    x, mode = c.floats(1, 2, *c.ints(1, 7, 2)), c.one("nearest", "linear", "cubic")
    scales = np.float32([1, 1, c.one(1.5, 2, 3, 4), c.one(1, 2, 2.5)])
    if mode != "cubic" and c.one(True, False, False):
        op, opset = c.one(("Upsample", 9), ("Resize", 10))
        return op, opset, [x, scales], {"mode": mode}, 1
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": c.one(
            "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"
        ),
        "nearest_mode": c.one("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
    }
    # With sizes that are powers of two, ONNX Runtime's float32 positions break no ties.
    sizes = [1, 2, c.one(1, 2, 4, 8), c.one(2, 4, 16)]
    return "Resize", 19, c.one([x, None, scales], [x, None, None, sizes]), attributes, 1


@_family
def recurrent(c):
    op, gates = c.one(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction, (steps, batch, depth, units) = (
        c.one("forward", "reverse", "bidirectional"),
        c.ints(1, 4, 4),
    )
    sides, rows = 1 + (direction == "bidirectional"), gates * units
    optional = [
        c.floats(sides, 2 * rows),
        np.int32(c.ints(1, steps, batch)),
        *(c.floats(sides, batch, units) for _ in range(1 + (op == "LSTM"))),
        *[c.floats(sides, 3 * units)] * (op == "LSTM"),
    ]
    attributes = {"direction": direction, "hidden_size": units, **c.one({}, {}, {"clip": 0.5})}
    if op != "RNN":
        attributes["input_forget" if op == "LSTM" else "linear_before_reset"] = c.one(0, 0, 1)
    operands = [c.floats(steps, batch, depth), *(c.floats(sides, rows, n) for n in (depth, units))]
    return op, 14, operands + [c.one(None, x) for x in optional], attributes, 2 + (op == "LSTM")


@_family
def slices(c):
    x, count = c.floats(*c.ints(1, 5, 3)), c.ints(1, 3)
    ends = [[c.one(c.ints(-7, 7), c.ints(-2, 2), -(2**63)) for _ in range(count)] for _ in "ab"]
    axes = c.rng.permutation(3)[:count] - c.one(0, 3)
    return "Slice", 13, [x, *ends, axes, [c.one(1, 1, 2, -1, -3) for _ in axes]], {}, 1


@_family
def pad(c):
    mode, x = c.one("constant", "reflect", "edge", "wrap"), c.floats(*c.ints(5, 7, 3))
    pads = c.ints(0 if mode == "wrap" else -1, 2, 6)
    return "Pad", 19, [x, pads, c.one(None, c.floats())], {"mode": mode}, 1


@_family
def reduction(c):
    op = "Reduce" + c.one("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    x = (c.floats(*c.ints(1, 3, 3)) * 3).astype(c.one("float32", "float64", "int32"))
    axes = c.rng.permutation(3)[: c.ints(1, 3)] - c.one(0, 3)
    x = x.astype("float32") if op == "ReduceLogSumExp" else x
    return op, 18, [x, c.one(None, axes, axes)], {"keepdims": c.ints(0, 1)}, 1


@_family
def softmax(c):
    op, x = c.one("Softmax", "LogSoftmax", "Hardmax"), c.floats(*c.ints(1, 4, 3)) * 5
    return op, c.one(11, 13), [x], {"axis": c.ints(-3, 2)}, 1


@_family
def matmul(c):
    rows, depth, columns = c.ints(1, 4, 3)
    batch = c.ints(1, 2, 4)
    a, b = ([c.one(n, 1) for n in batch[c.ints(0, 4) :]] for _ in "ab")
    shapes = c.one([depth], *[[*a, rows, depth]] * 3), c.one([depth], *[[*b, depth, columns]] * 3)
    kind = c.one("float32", "float32", "float64", "int32")
    return "MatMul", 13, [(c.floats(*shape) * 4).astype(kind) for shape in shapes], {}, 1


@_family
def einsum(c):
    extents = dict(zip("abcd", c.ints(2, 3, 4), strict=True))
    terms = ["".join(c.rng.permutation([*"abcd"])[: c.ints(1, 3)]) for _ in range(c.ints(1, 3))]
    used = c.rng.permutation(sorted(set("".join(terms))))
    equation = ",".join(terms) + c.one("", *["->" + "".join(used[: c.ints(0, 3)])] * 3)
    operands = [c.floats(*map(extents.get, term)) for term in terms]
    return "Einsum", 12, operands, {"equation": equation}, 1


@_family
def integers(c):
    kind = c.one("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
    limits, op = np.iinfo(kind), c.one("Add", "Sub", "Mul", "Div", "Mod", "Less", "BitwiseXor")
    a, b = c.rng.integers(limits.min + 1, limits.max, (2, 16), kind)
    b = (b >> c.rng.integers(0, limits.bits, 16, kind)) | 1
    return op, 18, [a, b], {}, 1


@_family
def searching(c):
    x, axis = np.float32(c.ints(0, 2, c.ints(1, 5, 2))), c.ints(-2, 1)
    return c.one(
        ("Unique", 11, [x], {"sorted": c.ints(0, 1), **c.one({}, {"axis": axis})}, 4),
        ("TopK", 11, [x, [c.ints(1, x.shape[axis])]], {"axis": axis, "largest": c.ints(0, 1)}, 2),
        ("ArgMin", 13, [x], {"axis": axis, "select_last_index": c.ints(0, 1)}, 1),
        ("Compress", 11, [x, np.bool_(c.ints(0, 1, x.shape[axis]))], {"axis": axis}, 1),
        ("NonZero", 13, [x], {}, 1),
    )


@_family
def suppression(c):
    batch, classes, count = c.ints(1, 2), c.ints(1, 3), c.ints(1, 12)
    boxes, scores = abs(c.floats(batch, count, 4)), c.floats(batch, classes, count).round(1)
    limits = [c.one(1, 3, 2**63 - 1)], np.float32([c.one(0, 0.2, 1)]), c.one(None, np.float32([0]))
    return "NonMaxSuppression", 11, [boxes, scores, *limits], {"center_point_box": c.ints(0, 1)}, 1


@_family
def sampling(c):
    x = c.floats(2, 2, *c.ints(2, 6, 2))
    if c.one(True, False):
        attributes = {
            "mode": c.one("linear", "nearest", "cubic"),
            "padding_mode": c.one("zeros", "border", "reflection"),
            "align_corners": c.ints(0, 1),
        }
        return "GridSample", 20, [x, c.floats(2, 3, 4, 2) * 2], attributes, 1
    regions = np.sort(c.floats(3, 2, 2) * 5 + 3, 1).reshape(3, 4)
    attributes = {
        "coordinate_transformation_mode": c.one("half_pixel", "output_half_pixel"),
        "sampling_ratio": c.ints(0, 2),
        "output_height": 2,
        "output_width": 3,
    }
    return "RoiAlign", 16, [x, regions, c.ints(0, 1, 3)], attributes, 1


@_family
def norms(c):
    x, vectors = c.floats(2, 4, *c.ints(2, 4, c.ints(1, 3))), abs(c.floats(4, 4)) + 0.1
    return c.one(
        ("BatchNormalization", c.one(7, 9, 15), [x, *vectors], {}, 1),
        ("InstanceNormalization", 7, [x, *vectors[:2]], {}, 1),
        ("GroupNormalization", 21, [x, *vectors[:2]], {"num_groups": 2}, 1),
        ("LayerNormalization", 17, [x, c.floats(*x.shape[-2:])], {"axis": -2}, 3),
        ("LpNormalization", 7, [x], {"axis": c.ints(-3, 2), "p": c.ints(1, 2)}, 1),
    )
