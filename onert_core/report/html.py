"""Self-contained HTML pages. Whatever a template inserts is escaped."""

from functools import cache
from typing import Any

import jinja2

from onert_core.util.wording import printable


def render(template: str, **context: Any) -> str:
    """Fill in one of the files in `templates/`."""
    return _environment().get_template(template).render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("onert_core.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment
