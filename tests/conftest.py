import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_settings(tmp_path_factory):
    """Keep the developer's settings out of the tests, and the tests out of their cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ONERT_CORE_", "OP_BACKEND_")) or name in (
                "BACKENDS",
                "NUM_THREADS",
            ):
                patch.delenv(name)
        patch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
