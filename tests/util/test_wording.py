import numpy as np
import pytest

from onert_core.util.errors import located, raised


def kernel():
    return np.stack([])


def test_an_exception_is_placed_in_the_backend_and_not_in_the_library_that_it_called():
    with pytest.raises(ValueError, match="at least one") as caught, located("op 0"):
        kernel()
    line = kernel.__code__.co_firstlineno + 1
    assert raised(caught.value).endswith(f"to stack (line {line} of {__name__})")
