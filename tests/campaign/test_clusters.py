"""Campaigns on real processes, which are killed, interrupted, and made to hang."""

import os
import signal
import socket
import sqlite3
from contextlib import closing, suppress

import pytest

from support import command
from support.campaigns import (
    HANGS,
    KILLS,
    RIGHT,
    WAITS,
    WRONG,
    install_plugin,
    report_of,
    until,
    verdicts_of,
    waiting_process,
    without_onert_core,
    write_campaign,
)

psutil = pytest.importorskip("psutil")
distributed = pytest.importorskip("distributed")

ZOO = RIGHT, WRONG, RIGHT, RIGHT, RIGHT, WAITS, WRONG, RIGHT
VERDICTS = ["wrong" if size == WRONG else "identical" for size in ZOO]
DIES_ON_LOADING = """
@oc.hookimpl
def register_kernels(backend):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def stored(file):
    with closing(sqlite3.connect(file.parent / "out" / "state.sqlite", timeout=60)) as database:
        return database.execute("SELECT count(*) FROM results").fetchone()[0]


def wait_for_workers(address, count):
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(count, timeout=180)


def have_ended(family):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return until(lambda: not any(map(lives, family)), 30)


def test_the_report_after_a_worker_is_killed_midway_equals_an_unbroken_runs(tmp_path, processes):
    site = tmp_path / "site"
    env, (_, address) = install_plugin(site), processes.scheduler()
    workers = [processes.worker(address, env) for _ in range(2)]
    wait_for_workers(address, 2)
    unbroken, broken = (write_campaign(tmp_path / n, ZOO, backends=["npu"], inputs=2) for n in "ab")
    assert command("campaign", unbroken, "--scheduler", address).status == 1

    (site / "gate").touch()
    driver = processes.driver(broken, "--scheduler", address)
    victim = waiting_process(site)
    next(worker for worker in workers if worker.pid == victim).kill()
    (site / "gate").unlink()

    assert driver.communicate(timeout=180)[1] == ""
    assert driver.returncode == 1
    assert verdicts_of(broken) == [verdict for verdict in VERDICTS for _ in range(2)]
    assert report_of(broken) == report_of(unbroken)


def test_a_killed_driver_takes_its_workers_along_and_the_same_command_resumes(tmp_path, processes):
    site = tmp_path / "site"
    env, file = install_plugin(site), write_campaign(tmp_path, ZOO, backends=["npu"])
    (site / "gate").touch()
    driver = processes.driver(file, "--workers", 1, env=env)
    waiting_process(site)
    until(lambda: stored(file) >= 2)
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    assert have_ended(family)
    assert not list(tmp_path.glob("process-*/onert-core-*"))
    finished = stored(file)
    (site / "gate").unlink()

    printed, _ = processes.driver(file, "--workers", 1, env=env).communicate(timeout=180)

    assert f"Tasks run now: {len(ZOO) - finished};" in printed
    assert verdicts_of(file) == VERDICTS


def test_ctrl_c_ends_a_local_cluster_that_listens_on_loopback_alone(tmp_path, processes):
    site = tmp_path / "site"
    file = write_campaign(tmp_path, [HANGS], backends=["npu"], isolate=True)
    driver = processes.driver(file, "--workers", 1, env=install_plugin(site))
    isolated = waiting_process(site)
    family = psutil.Process(driver.pid).children(recursive=True)
    sockets = [found for process in family for found in process.net_connections()]
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}
    assert isolated in [process.pid for process in family]

    os.killpg(driver.pid, signal.SIGINT)

    assert driver.communicate(timeout=60)[1].strip() == ""
    assert driver.returncode == 130
    assert have_ended(family)


def test_a_task_that_keeps_killing_workers_or_hangs_costs_only_itself(tmp_path, processes):
    sizes = RIGHT, KILLS, RIGHT, HANGS, WRONG
    file = write_campaign(tmp_path, sizes, backends=["npu"], task_timeout=8)
    # As on a machine so slow that Dask loses wait_seconds with a nanny before its new worker is up.
    impatient = {"DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "1ms"}
    driver = processes.driver(
        file, "--workers", 1, env=install_plugin(tmp_path / "site") | impatient
    )

    printed, complaints = driver.communicate(timeout=280)

    assert (driver.returncode, complaints) == (1, "")
    assert verdicts_of(file) == ["identical", "crashed", "identical", "timeout", "wrong"]
    assert "it killed 3 workers" in printed


def test_tasks_go_only_to_workers_with_the_backend_and_results_only_hold_for_its_version(
    tmp_path, processes
):
    scheduler, address = processes.scheduler()
    processes.worker(address)
    processes.worker(address, without_onert_core(tmp_path / "bare"))
    old = processes.worker(address, install_plugin(tmp_path / "old", "1.0"))
    wait_for_workers(address, 3)
    file = write_campaign(
        tmp_path, [RIGHT, WRONG, KILLS], backends=["npu", "cpu_numpy"], timeout=60
    )
    assert "Tasks run now: 6;" in command("campaign", file, "--scheduler", address).out
    assert verdicts_of(file)[::2] == ["identical", "wrong", "crashed"]
    assert report_of(file)["results"][4]["failures"][0]["op"] == "MAXIMUM"

    old.kill()
    processes.worker(address, install_plugin(tmp_path / "new", "1.1"))
    again = command("campaign", file, "--scheduler", address, "--wait", 180)
    assert "Tasks run now: 3;" in again.out
    assert report_of(file)["results"][0]["versions"]["npu-plugin"] == "1.1"

    file = write_campaign(tmp_path / "lost", [HANGS], backends=["npu"])
    driver = processes.driver(file, "--scheduler", address)
    waiting_process(tmp_path / "new")
    scheduler.kill()
    assert "the scheduler no longer answers" in driver.communicate(timeout=180)[1]
    assert driver.returncode == 2


def test_a_plugin_that_kills_each_worker_as_it_loads_is_no_endless_loop(tmp_path, processes):
    env = install_plugin(tmp_path / "site", more_code=DIES_ON_LOADING)
    driver = processes.driver(write_campaign(tmp_path, backends=["npu"]), "--workers", 1, env=env)
    assert "workers die as they load the backends" in driver.communicate(timeout=280)[1]
    assert driver.returncode == 2


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer_is_named(tmp_path, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        ran = command("campaign", write_campaign(tmp_path), "--scheduler", address, "--wait", 1)
    assert ran.status == 2
    assert f"the scheduler at {address} does not answer" in ran.err
