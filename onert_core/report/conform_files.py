"""A conformance report as an HTML page, and as JUnit XML."""

from onert_core.report.conform_coverage import coverage_headline, coverage_rows
from onert_core.report.conform_matrix import MARKS, Matrix, mark
from onert_core.report.html import render
from onert_core.report.junit import JunitCase, junit_xml
from onert_core.verify.conformance.results import CellResult, ConformReport, group_failures


def conform_page(report: ConformReport) -> str:
    matrix, failed = Matrix.of(report), group_failures(report.results)
    return render(
        "conform.html",
        report=report,
        matrix=matrix,
        failed=failed,
        mark=mark,
        marks=MARKS,
        coverage_headline=coverage_headline,
        coverage_rows=coverage_rows,
    )


def conform_junit(report: ConformReport) -> bytes:
    tests = list(map(_test, report.results))
    if not report.passed and not report.failures:  # CI would show only skipped tests as a pass
        tests.append(JunitCase("conform", "takes-something", "failure", report.headline))
    return junit_xml(f"onert-core conform {report.backend}", tests, report.declared)


def _test(result: CellResult) -> JunitCase:
    if result.verdict.failed and not result.unexpected:
        return JunitCase(result.op, result.label, "skipped", f"known to fail: {result.known}")
    return JunitCase.of(result.op, result.label, result.verdict, result.summary, result.details)
