"""Bugs in shapes and broadcasting."""

import numpy as np

from support.planted.twists import (
    operand,
    planter,
    result,
    right,
    when,
    zeros,
)

BUGS, plant = planter("shapes")


def both_broadcast(node):
    return all(value.size < node.outputs[0].size for value in node.inputs)


def broadcasts_a_middle_axis(node):
    full = node.outputs[0].shape
    return any(v.rank == len(full) and v.shape[1:-1] != full[1:-1] for v in node.inputs)


def repeats_flat(node, a, b):
    shape = node.outputs[0].shape
    return np.resize(a, shape) + np.resize(b, shape)


def swaps_scalar(node, a, b):
    return right(node, a, b) if a.size > 1 or b.size == 1 else -right(node, a, b)


def picks_columns(node, condition, x, y):
    if condition.ndim == 1 and x.ndim > 1:
        return np.where(np.resize(condition, x.shape), x, y)
    return right(node, condition, x, y)


def first_batch(node, x, *rest):
    return right(node, np.broadcast_to(x[:1], x.shape).copy(), *rest)


plant("ADD:float32", "repeats an operand flat in place of broadcasting", repeats_flat)
plant("SUB:int32", "swaps the operands when the first is a scalar", swaps_scalar)
plant("MAXIMUM:int32", "leaves zeros above rank 4", when(lambda n: n.outputs[0].rank > 4, zeros))
plant("MUL:float32", "skips a result of rank 0", when(lambda n: n.outputs[0].rank == 0, zeros))
plant("ABS:float32", "divides by an empty tensor's size", lambda n, x: abs(x) * (x.size // x.size))
plant("SELECT:float32", "lays a rank-one condition along the rows", picks_columns)
plant("CONV_2D:float32", "reads the first image for every batch", first_batch)
plant(
    "TRANSPOSE:int8",
    "applies the inverse permutation",
    lambda n, x, p: x.transpose(np.argsort(p % x.ndim)).reshape(n.outputs[0].shape),
)
plant(
    "CONCATENATION:float32",
    "always joins along axis 0",
    lambda n, *parts: np.concatenate([p.ravel() for p in parts]).reshape(n.outputs[0].shape),
)
plant("ADD:int32", "leaves zeros at rank 6", when(lambda n: n.outputs[0].rank == 6, zeros))
plant("MINIMUM:float32", "cannot broadcast both operands at once", when(both_broadcast, zeros))
plant("MUL:qint8", "cannot broadcast a middle axis", when(broadcasts_a_middle_axis, zeros))
plant(
    "SUM:float32",
    "gives ones for an empty sum",
    when(lambda n: not n.inputs[0].size, result(np.ones_like)),
)
plant(
    "SELECT_V2:int64",
    "reads a scalar condition as true",
    when(lambda n: n.inputs[0].rank == 0, operand(0, np.ones_like)),
)
plant(
    "BATCH_MATMUL:float32",
    "cannot broadcast batches",
    when(lambda n: n.inputs[0].shape[:-2] != n.inputs[1].shape[:-2], zeros),
)
