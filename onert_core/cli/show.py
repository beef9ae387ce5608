"""`onert-core show`: a model's summary, and its graph."""

from pathlib import Path
from typing import Annotated

import typer

from onert_core.cli import common
from onert_core.cli.destinations import check_destinations
from onert_core.cli.feeding import ModelInputs
from onert_core.cli.input_options import InputOptions
from onert_core.formats import read_model
from onert_core.util.errors import ConfigError, located
from onert_core.util.files import write_atomically
from onert_core.util.wording import printable


def show(
    model: common.ModelPath,
    signature: common.SignatureName = None,
    shape: common.Shapes = None,
    html: common.HtmlFile = None,
    colour: Annotated[
        Path | None,
        typer.Option(
            "--colour",
            "--color",
            metavar="REPORT",
            help="Colour the page's graph by a JSON report of diff or compare.",
        ),
    ] = None,
    config_file: common.ConfigFile = None,
) -> None:
    """Summarise a model, and draw its graph."""
    from onert_core.measure.summary import summarise
    from onert_core.report.graph_colours import read_marks
    from onert_core.report.summary_terminal import print_summary

    if colour and not html:
        raise ConfigError("--colour is for the page, so it needs --html FILE.")
    opened = read_model(model)
    check_destinations([(html, "HTML")], [model, colour])
    with located(opened.source):
        inputs = ModelInputs(opened, InputOptions(signature=signature, shape=shape))
        graph = inputs.graph
        summary = summarise(graph, [value.shape for value in inputs.shaped_values()])
    marks = read_marks(colour, graph) if colour else {}
    print(printable(model.name))
    if opened.signatures:
        names = (
            f"{name} (shown)" if entry.graph.nodes is graph.nodes else name
            for name, entry in opened.signatures.items()
        )
        print(printable(f"signatures: {', '.join(names)}"))
    input_names, output_names = [v.name for v in inputs.values], [v.name for v in inputs.outputs]
    print_summary(summary, input_names, output_names, common.console())
    if html:
        from onert_core.report.graph_page import graph_page

        write_atomically(html, graph_page(model.name, summary, marks))
