import numpy as np
import pytest

import onert_core as oc
from support import constant, fed, node

A, B = np.float32([1, 2]), np.float32([10, 30])


@pytest.mark.parametrize("backend", ["cpu_numpy", "cpu_llvm"])
def test_kernel_for_takes_every_input_on_kernels_and_compilers_alike(backend):
    x = fed("float32", (2,))
    assert oc.kernel_for(node("SUB", x, x), backend)(A, B).tolist() == [-9, -28]
    assert oc.kernel_for(node("SUB", constant(B), x), backend)(B, A).tolist() == [9, 28]


def test_kernel_for_declines_what_the_backend_has_no_kernel_for():
    with pytest.raises(oc.Decline, match="no NEG kernel"):
        oc.kernel_for(node("NEG", fed("float32", (2,))), oc.Backend("empty"))
