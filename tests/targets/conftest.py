from functools import cache

import pytest

from support.c_targets import PLANTED, build, new_project


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Gives the folder of a project that has `planted.c`, built for a target."""

    @cache
    def built(target="host", *variables):
        folder = new_project(tmp_path_factory.mktemp("planted"), PLANTED)
        build(folder, target, *variables)
        return folder

    return built
