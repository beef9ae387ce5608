"""How verdicts and outside text look in a terminal."""

from rich.text import Text

from onert_core.judge import Verdict
from onert_core.util.wording import printable

_STYLES = {
    Verdict.DECLINED: "dim",
    Verdict.IDENTICAL: "green",
    Verdict.ROUNDING: "cyan",
    Verdict.UNSPECIFIED: "yellow",
}


def styled(verdict: Verdict, text: str | None = None) -> Text:
    """The verdict's name, or `text`, in the verdict's colour."""
    return Text(text or verdict.value, _STYLES.get(verdict, "bold red"))


def plain(text: str, style: str = "") -> Text:
    """Text from a model or a backend, on one line. Markup and escape codes have no effect."""
    return Text(printable(text.replace("\n", " ")), style)
