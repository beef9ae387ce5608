import pytest

from support import command
from support.campaigns import Processes


@pytest.fixture
def processes(tmp_path):
    pytest.importorskip("distributed")
    started = Processes(tmp_path)
    yield started
    started.end()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of a cluster whose one worker is a thread of this process."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def campaign(scheduler):
    return lambda file, *more: command("campaign", file, "--scheduler", scheduler, *more)
