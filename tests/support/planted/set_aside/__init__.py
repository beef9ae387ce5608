"""A random third of the rebuilt bugs. They measure the generator: do not read them to tune it."""

from support.planted.set_aside import convolution, elementwise, matmul, pooling, reduction

_FAMILIES = (convolution, matmul, pooling, reduction, elementwise)
BUGS = [bug for family in _FAMILIES for bug in family.BUGS]
