"""Generate the tests that `pytest --onert-backend NAME` adds."""

from collections.abc import Iterator
from types import ModuleType

import pytest

from onert_core.testing.suite import conformance_suite
from onert_core.util.errors import Error


class _GeneratedModule(pytest.Module):
    contents: ModuleType

    def _getobj(self) -> ModuleType:
        return self.contents


def collect_suite(session: pytest.Session, backend: str) -> Iterator[pytest.Item]:
    option = session.config.getoption
    try:
        test = conformance_suite(
            backend,
            graphs=option("onert_graphs"),
            known_failures=option("onert_known_failures"),
            timeout=option("onert_timeout"),
        )
    except Error as error:
        raise pytest.UsageError(f"--onert-backend: {error}") from None
    name = backend.replace(":", "_")  # colons separate the parts of a test's id
    module = _GeneratedModule.from_parent(session, path=session.path / name, nodeid=name)
    module.contents = ModuleType(name)
    vars(module.contents)["test_conforms"] = test
    return session.genitems(module)
