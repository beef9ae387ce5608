"""onert-core's pytest options.

pytest loads this plugin for every project in the environment. So it is a separate package, and
imports `onert_core` only when `--onert-backend` is given.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("onert-core", "onert-core's conformance suite").addoption
    add("--onert-backend", action="append", metavar="NAME", help="Add the suite for this backend.")
    add("--onert-known-failures", metavar="FILE", help="That suite's expected failures.")
    add("--onert-graphs", type=int, metavar="N", help="Random graphs for that suite.")
    add("--onert-timeout", type=float, metavar="SECONDS", help="Isolate that suite's backend.")
    add("--onert-cases", type=int, metavar="N", help="Cases for each op and dtype.")
    add("--onert-seed", type=int, metavar="S", help="The seed from which cases are drawn.")
    add("--onert-repro", metavar="DIR", help="Save each failure as a small model and test.")


@pytest.hookimpl(tryfirst=True)  # so that -k also filters these items
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    for name in dict.fromkeys(session.config.getoption("onert_backend") or ()):
        from onert_core.testing.collection import collect_suite

        items.extend(collect_suite(session, name))
