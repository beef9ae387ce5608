"""The sentences of a diff report that the terminal and the page share."""

from collections import Counter
from collections.abc import Iterator

from onert_core.judge import Verdict
from onert_core.util.wording import counted
from onert_core.verify.findings import BackendFindings, OpFinding

_NO_RULE = "no known rule"
_MOST_REASONS = 2


def drift(found: BackendFindings, samples: int) -> str:
    """How far the model's outputs moved."""
    if not found.outputs:
        return "not compared"
    moved = [output for output in found.outputs if output.differing]
    if not moved:
        return "identical"
    furthest = max(moved, key=lambda output: output.largest)
    unit = furthest.unit.removesuffix("s") if furthest.largest == 1 else furthest.unit
    text = f"drift up to {furthest.largest:.3g} {unit}".rstrip()
    if unmeasured := sum(output.unmeasured for output in moved):
        unbounded = f"{counted(unmeasured, 'value')} off by a NaN, an infinity or a shape"
        text = f"{text}; {unbounded}" if furthest.largest else unbounded
    changed = {change["sample"] for output in moved for change in output.top_class_changes}
    if changed:
        return f"{text}; top class changes on {len(changed)} of {samples}"
    return f"{text}; same top class" if any(output.classifies for output in moved) else text


def rule_or_reason(op: OpFinding) -> str:
    if op.verdict is Verdict.ROUNDING and op.quantized and op.isolated is not None:
        return op.rule or _NO_RULE
    return "" if op.verdict is Verdict.IDENTICAL or op.verdict.failed else op.summary


def remarks(found: BackendFindings) -> Iterator[str]:
    """Sentences about a backend, other than its failures."""
    if rules := found.rules:
        named = (f"{rule or _NO_RULE} ({counted(n, 'op')})" for rule, n in rules.most_common())
        yield f"Rounding rules: {'; '.join(named)}."
    if found.runs:
        verdicts = Counter(run.verdict for run in found.runs).most_common()
        yield f"Fused runs: {', '.join(f'{n} {v}' for v, n in verdicts)}."
    declined = (op for op in found.ops if op.verdict is Verdict.DECLINED)
    reasons = Counter((op.op, op.summary.rstrip(".")) for op in declined)
    for (op, reason), count in reasons.most_common(_MOST_REASONS):
        yield f"Declined {count} {op}: {reason}."
    if others := reasons.total() - sum(n for _, n in reasons.most_common(_MOST_REASONS)):
        yield f"Declined {counted(others, 'other op')}."
    yield from found.on_declarations
    yield from found.notes
