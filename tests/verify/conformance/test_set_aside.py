"""The rebuilt bugs are real. `benchmarks/conformance.py --set set-aside` counts those caught."""

import pytest

from support.planted.set_aside import BUGS
from support.planted.witnesses import shows


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_set_aside_shows_on_its_witness(bug):
    assert shows(bug), bug.source
