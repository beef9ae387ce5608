"""The rebuilt bugs are real. `benchmarks/conformance.py --set reported` counts those caught."""

import pytest

from support.planted.reported import BUGS
from support.planted.witnesses import shows


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: f"{bug.cell} {bug.name}")
def test_a_reported_bug_shows_on_its_witness(bug):
    assert shows(bug), bug.source
