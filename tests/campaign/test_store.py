import sqlite3
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

import onert_core as oc
from onert_core.campaign.store import open_store
from onert_core.campaign.tasks import TaskOutput
from onert_core.judge import Verdict
from onert_core.report.campaign_results import TaskResult

OUTPUT = TaskOutput(TaskResult("first", Verdict.WRONG, "36 values"), b"files")


def task(name="first", fingerprint="abc"):
    return SimpleNamespace(name=name, fingerprint=fingerprint)


def execute(out, script):
    with closing(sqlite3.connect(out / "state.sqlite")) as database:
        database.executescript(script)


@pytest.fixture
def out(tmp_path):
    with open_store(tmp_path) as store:
        store.save(task(), OUTPUT)
    return tmp_path


def test_a_result_holds_for_its_fingerprint_alone(out):
    with open_store(out) as store:
        assert store.load(task()) == OUTPUT
        assert not store.is_done(task(fingerprint="other"))
        store.save(task(fingerprint="other"), OUTPUT)
        assert not store.is_done(task())


def test_deaths_add_up_across_runs_until_there_is_a_result(out):
    for expected in (1, 2):
        with open_store(out) as store:
            assert store.add_death(task()) == expected
    with open_store(out) as store:
        store.save(task(), OUTPUT)
        assert store.add_death(task()) == 1


def test_a_second_driver_is_turned_away(out):
    refused = pytest.raises(oc.ConfigError, match="another campaign is running")
    with open_store(out), refused, open_store(out):
        pass


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 2", "has format 2, .* Upgrade onert-core"),
        ("PRAGMA application_id = 0", "is not a campaign's state file"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_and_left_as_it_is(out, script, message):
    execute(out, script)
    before = (out / "state.sqlite").read_bytes()
    with pytest.raises(oc.ConfigError, match=message), open_store(out):
        pass
    assert (out / "state.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"text" * 500,
        lambda content: content[:5000],
        lambda content: content[:4096] + b"\xff" * 4096 + content[8192:],
    ],
)
def test_a_damaged_file_is_kept_and_its_tasks_run_again(out, damage):
    damaged = damage((out / "state.sqlite").read_bytes())
    (out / "state.sqlite").write_bytes(damaged)
    with pytest.warns(match="kept as state.sqlite.damaged-1"), open_store(out) as store:
        assert not store.is_done(task())
    assert (out / "state.sqlite.damaged-1").read_bytes() == damaged


def test_a_flipped_bit_in_a_result_is_never_believed(out):
    file = out / "state.sqlite"
    file.write_bytes(file.read_bytes().replace(b"36 values", b"37 values"))
    with open_store(out) as store:
        assert not store.is_done(task())


def test_a_full_disk_is_named_and_loses_no_earlier_result(out):
    with pytest.raises(oc.Error, match="disk is full"), open_store(out) as store:
        store._database.execute("PRAGMA max_page_count = 1")
        store.save(task("second"), replace(OUTPUT, files=bytes(100_000)))
    with open_store(out) as store:
        assert (store.is_done(task()), store.is_done(task("second"))) == (True, False)


def test_an_out_that_is_a_file_is_refused(out):
    with pytest.raises(oc.ConfigError, match="as a folder"), open_store(out / "state.sqlite"):
        pass
