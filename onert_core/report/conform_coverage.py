"""What the cases of one op and dtype covered, in words for the terminal and the HTML page."""

from collections.abc import Iterable, Mapping

from onert_core.util.wording import counted
from onert_core.verify.conformance.results import CellResult, Coverage


def coverage_headline(result: CellResult) -> str:
    """How many cases were compared, and how the backend rounds."""
    words = f"{counted(result.compared, 'case')} compared"
    words += f", {result.declined} declined" if result.declined else ""
    if not result.coverage or (steps := result.coverage["steps"]) is None:
        return words
    if not steps:
        return f"{words}; it rounds as the reference does"
    rule = result.coverage["rule"]
    rounding = f'its rounding rule is "{rule}"' if rule else "no named rounding rule fits"
    return f"{words}; up to {counted(steps, 'step')} from the reference; {rounding}"


def coverage_rows(coverage: Coverage) -> dict[str, str]:
    """A line for each heading that has something under it."""
    features, sizes = coverage["features"], coverage["sizes"]
    taken = {
        name: feature["taken"]
        for name, feature in features.items()
        if name.removesuffix(" mod 16") not in sizes and len(feature["taken"]) > 1
    }
    rows = {
        "sizes": "; ".join(f"{name} {low:,} to {high:,}" for name, (low, high) in sizes.items()),
        "taken": _listed(taken),
        "declined": _listed({name: feature["declined"] for name, feature in features.items()}),
        "why": "; ".join(f"{reason} ({n})" for reason, n in coverage["declines"].items()),
        "never drawn": _listed({name: one["never_drawn"] for name, one in features.items()}),
    }
    return {heading: text for heading, text in rows.items() if text}


def _listed(classes: Mapping[str, Iterable[str]]) -> str:
    return "; ".join(f"{name} {', '.join(some)}" for name, some in classes.items() if some)
