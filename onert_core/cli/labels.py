"""Read class labels, and match them to a model's outputs."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from onert_core.formats.tflite import metadata
from onert_core.ir.graph import Value
from onert_core.util.errors import InputError
from onert_core.util.files import UNDECODABLE, decode_text, reading
from onert_core.util.wording import printable

Labels = dict[int, str]

_NUMBERED = re.compile(r'"?([0-9]{1,7})(?:\.0)?"?(?:\s*[,;:|]|[.)]?\s)\s*(\S.*)')
_BACKGROUND = ("background", "__background__", "dummy", "???")
_IMAGENET_CLASSES = 1000


def find_labels(model: Path, given: Path | None, outputs: Sequence[Value]) -> list[Labels | None]:
    """For each output, the labels that match its number of classes."""
    if given is None:
        packed = metadata.packed_texts(model)
        return [_packed_labels(packed, value) for value in outputs]
    with reading(given, "labels"):
        lines = _lines(decode_text(given.read_bytes()))
    if problem := _undecodable(lines):
        raise InputError(f"{given}, {problem} Save the file as UTF-8.")
    fitted = [_fitted(lines, value) for value in outputs]
    if not any(fitted):
        raise InputError(
            f"{given} has {sum(map(bool, lines))} labels, but no output has that many classes: "
            f"they are {', '.join(map(repr, outputs))}. Give one label per line, with no header."
        )
    return fitted


def _packed_labels(texts: dict[str, str], value: Value) -> Labels | None:
    for name, text in texts.items():
        lines = _lines(text)
        if labels := _fitted(lines, value):
            if problem := _undecodable(lines):
                advice = "Give the labels with --labels FILE."
                warnings.warn(f"{printable(name)} in the model, {problem} {advice}", stacklevel=1)
            return labels
    return None


def _lines(text: str) -> list[str]:
    """The lines, without the empty cells and rows that a spreadsheet adds at the end."""
    lines = [line.strip().rstrip(",;\t ") or _punctuation(line) for line in text.split("\n")]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _punctuation(line: str) -> str:
    """A lone comma or semicolon is a label of a model that reads characters."""
    return line.strip() if len(line.strip()) == 1 else ""


def _undecodable(lines: Sequence[str]) -> str | None:
    numbers = (number for number, line in enumerate(lines, 1) if UNDECODABLE in line)
    return next((f"line {number}: this is not UTF-8 text." for number in numbers), None)


def _fitted(lines: Sequence[str], value: Value) -> Labels | None:
    if not value.rank or value.dtype.kind not in "fiu" or value.shape[-1] < 2:
        return None
    return next(filter(None, _readings(lines, value.shape[-1])), None)


def _readings(lines: Sequence[str], classes: int) -> Iterator[Labels | None]:
    """Each way to read the lines, most likely first. None where it does not give `classes`."""
    filled = [line for line in lines if line.strip(",;")]
    numbered = _numbered(filled)
    has_gaps = bool(numbered) and max(numbered) - min(numbered) >= len(numbered)
    if numbered and not has_gaps and min(numbered) <= 1:
        yield _by_number(numbered, classes)
    # Next come whole lines, so "10 years" and "20 years" are not classes 10 and 20.
    for names in (lines, filled):
        yield _aligned(dict(enumerate(map(_unquoted, names))), classes)
    if numbered:
        yield _by_number(numbered, classes)


def _numbered(lines: Sequence[str]) -> Labels:
    """The labels by number, if each line after a header starts with a number of its own."""
    matches = [_NUMBERED.fullmatch(line) for line in lines]
    rows = [match for match in matches if match]
    header = len(matches) - len(rows)
    labels = {int(row[1]): _unquoted(row[2]) for row in rows}
    if len(labels) < max(len(rows), 2) or header >= len(rows) or any(matches[:header]):
        return {}
    if len({name.removesuffix("s") for name in labels.values()}) == 1:  # "1 star", "2 stars"
        return {int(row[1]): row[0] for row in rows}
    return labels


def _by_number(labels: Labels, classes: int) -> Labels | None:
    if min(labels) == 1 and max(labels) == classes:
        return _shifted(labels, -1)
    return _aligned(labels, classes)


def _aligned(labels: Labels, classes: int) -> Labels | None:
    """Add or drop the background class, on which lists for one data set differ."""
    count = max(labels, default=-1) + 1
    if classes == count:
        return labels
    has_background = labels.get(0, "").lower() in _BACKGROUND
    if classes == count + 1 and count >= _IMAGENET_CLASSES and not has_background:
        return {0: "background"} | _shifted(labels, 1)
    if classes == count - 1 and has_background:
        return _shifted(labels, -1)
    return None


def _shifted(labels: Labels, by: int) -> Labels:
    return {number + by: name for number, name in labels.items() if number + by >= 0}


def _unquoted(cell: str) -> str:
    """A spreadsheet puts quotes around a cell that holds a comma or a quote."""
    is_quoted = re.fullmatch(r'"(?:[^"]|""){1,1000}"', cell)
    return next(csv.reader([cell]))[0] if is_quoted else cell
