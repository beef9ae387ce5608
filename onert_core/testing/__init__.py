"""The conformance kit as pytest tests, for the authors of backends."""

from onert_core.testing.replay import assert_conforms
from onert_core.testing.suite import conformance_suite

__all__ = ["assert_conforms", "conformance_suite"]
