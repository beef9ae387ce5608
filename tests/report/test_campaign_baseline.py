import json
from dataclasses import replace
from pathlib import Path

import pytest

import onert_core as oc
from onert_core.judge import Verdict
from onert_core.report.campaign_baseline import Baseline
from onert_core.report.campaign_results import TaskFailure, TaskResult

FORMAT_1 = Path(__file__).with_name("fixtures") / "report-1.json"
KNOWN = TaskFailure("npu", "MAXIMUM", "float32", Verdict.WRONG, "in other words", "op 1")
OTHER = TaskFailure("npu", "ADD", "float32", Verdict.WRONG, "", "op 0")


def result(model, verdict, *failures, seed=0):
    subject = f"zoo/{model}.tflite"
    name = f"diff {subject} on npu, seed {seed}"
    return TaskResult(name, verdict, kind="diff", subject=subject, backend="npu", failures=failures)


@pytest.mark.parametrize(
    ("now", "news", "fixed"),
    [
        (result("m1", Verdict.WRONG, KNOWN), [], False),
        (result("m1", Verdict.WRONG, KNOWN, seed=5), [], False),
        (result("m1", Verdict.WRONG, OTHER, KNOWN), [OTHER], False),
        (result("m0", Verdict.WRONG, KNOWN), [KNOWN], False),
        (result("added", Verdict.WRONG, KNOWN), [KNOWN], False),
        (result("m1", Verdict.ROUNDING), [], True),
        (result("m1", Verdict.DECLINED), [], False),
        (result("cut", Verdict.IDENTICAL), [], True),
    ],
)
def test_a_report_of_format_1_tells_what_is_new(now, news, fixed):
    baseline = Baseline.read(FORMAT_1)
    assert (baseline.new_problems(now), baseline.is_fixed(now)) == (news, fixed)


def test_a_crash_is_news_where_there_were_wrong_values():
    crash = replace(KNOWN, verdict=Verdict.CRASHED)
    assert Baseline.read(FORMAT_1).new_problems(result("m1", Verdict.CRASHED, crash)) == [crash]


def test_tasks_and_verdicts_alone_make_a_baseline(tmp_path):
    now = result("m1", Verdict.WRONG, KNOWN)
    text = json.dumps({"format": 1, "results": [{"task": now.task, "verdict": "wrong"}]})
    (tmp_path / "old.json").write_text(text, "utf-16")
    assert Baseline.read(tmp_path / "old.json").new_problems(now) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2, "results": []}', "has format 2"),
        ('{"format": 1, "backends": {}}', "is not a campaign's report"),
        (
            '{"format": 1, "results": [{"op": "ADD", "verdict": "wrong"}]}',
            "not a campaign's report",
        ),
        ('{"format": 1, "res', "cannot read .*old.json"),
    ],
)
def test_another_file_is_refused(tmp_path, text, message):
    (tmp_path / "old.json").write_text(text)
    with pytest.raises(oc.Error, match=message):
        Baseline.read(tmp_path / "old.json")


def test_failures_are_grouped_by_their_symptom_and_not_by_their_words():
    reworded = replace(KNOWN, summary="3 of 7 values are wrong", place="op 9")
    assert reworded.group == KNOWN.group
    assert replace(KNOWN, symptom="it returned the wrong shape").group != KNOWN.group
