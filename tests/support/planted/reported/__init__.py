"""Bugs of real kernels, each rebuilt from the public report or fix that it names."""

from support.planted.reported import convolution, elementwise, matmul, movement, pooling, reduction

_FAMILIES = (convolution, matmul, pooling, reduction, elementwise, movement)
BUGS = [bug for family in _FAMILIES for bug in family.BUGS]
