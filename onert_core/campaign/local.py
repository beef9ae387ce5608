"""Start a Dask cluster on this machine. It ends with the driver, the process of the command.

The cluster has its own process group. So Ctrl-C does not reach the workers, and one signal ends
them all, even one that hangs.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from onert_core.util.errors import Error
from onert_core.util.processes import start_python

_LOOPBACK = "127.0.0.1"
_SETTINGS = {
    # A kernel may hold the GIL for long. The driver's own deadline deals with hangs.
    "distributed.scheduler.worker-ttl": None,
    # Otherwise Dask closes a nanny that is restarting its worker 15 s after a worker died.
    "distributed.deploy.lost-worker-timeout": "365d",
    # With Dask's default, each large array costs a new mmap and its page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.scheduler.work-stealing-interval": "100ms",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
}


@contextmanager
def local_cluster(workers: int, log: Path) -> Iterator[Callable[[], str]]:
    """Start the cluster, and give a function that waits for its address. It prints to `log`."""
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="onert-core-", ignore_cleanup_errors=True)
            )
            process = start_python(
                __name__,
                workers,
                scratch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(log.open("wb")),
                env={"TMPDIR": scratch},
                process_group=0,
            )
        except OSError as error:
            raise Error(f"the local cluster cannot start: {error}.") from None
        stack.enter_context(process)  # leaving it closes the cluster's stdin, and waits

        def address() -> str:
            if process.stdout and (line := process.stdout.readline()):
                return line.decode().strip()
            raise Error(f"the local cluster did not start. See {log}.")

        yield address


def _end_with_driver(scratch: str) -> None:
    sys.stdin.buffer.read()
    # Not SIGKILL: multiprocessing's resource tracker outlives this to remove its semaphores.
    os.killpg(os.getpid(), signal.SIGTERM)
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGTERM)  # a nanny may have replaced its worker meanwhile
    os._exit(0)


async def _serve(workers: int, scratch: str) -> None:
    import dask.config
    from distributed import LocalCluster

    to_driver = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    dask.config.set(_SETTINGS)
    cluster = await LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,  # near a limit, a worker would pause forever
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # it serves HTTP in any case
        local_directory=scratch,
        asynchronous=True,
    )
    print(cluster.scheduler_address, file=to_driver, flush=True)
    await asyncio.Event().wait()


def main(workers: str, scratch: str) -> None:
    """The entry point of the cluster's process."""
    signal.signal(signal.SIGTERM, lambda *_: None)  # unlike SIG_IGN, workers don't inherit this
    threading.Thread(target=_end_with_driver, args=[scratch], daemon=True).start()
    asyncio.run(_serve(int(workers), scratch))
