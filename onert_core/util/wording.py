"""Small pieces of the sentences that users read."""

from collections.abc import Iterable


def near_miss(name: str, known: Iterable[str], likeness: float) -> str | None:
    """The known name that is most like `name` in any letter case, if it is at least this alike."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = _nearest(name.casefold(), by_folded, 1, likeness)
    return by_folded[nearest[0]] if nearest else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them if they are few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if (meant := near_miss(name, by_folded.values(), 0.6)) is not None:
        return f'Did you mean "{meant}"?'
    if len(by_folded) > 16:
        nearest = _nearest(name.casefold(), by_folded, 3, 0)
        return f"The nearest are {', '.join(by_folded[match] for match in nearest)}."
    return f"Choose from {', '.join(by_folded.values())}."


def _nearest(name: str, known: Iterable[str], count: int, likeness: float) -> list[str]:
    import difflib  # Only a program that makes a mistake pays for this import.

    return difflib.get_close_matches(name, known, count, likeness)


def counted(number: int, noun: str) -> str:
    """`1 op`, or `1,200 ops`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that a terminal shows it as it is."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
