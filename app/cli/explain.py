"""The explain command."""

from pathlib import Path
from typing import BinaryIO

import click

from app import operations
from app.cli import common, streams
from app.cli.backends import Backend, Expected, Question
from app.media import SVG, TEXT
from app.operations import Reply
from app.schemas import ExplainOptions, read_options
from tiling_core.request.registry import find_operator

_EXPECTED = {
    "json": Expected(fields=("template", "steps")),
    "text": Expected(TEXT, opening=rb"\w+ on \S+: "),
    "svg": Expected(SVG, opening=rb"<svg "),
}


@click.command()
@click.argument("op")
@click.argument("request", type=common.input_file)
@click.option("--format", "form", type=click.Choice([*_EXPECTED]))
@common.output_option
@common.with_backend
def explain(backend: Backend, op: str, request: BinaryIO, form: str | None, output: Path) -> None:
    """Say why a tiling is what it is, and show each core's load."""
    form = form or ("text" if streams.is_terminal(output) else "json")
    params, body = {"format": form}, streams.read(request)

    def locally() -> Reply:
        options = read_options(ExplainOptions, params.items())
        return operations.explain(find_operator(op), body, options)

    question = Question("explain", locally, _EXPECTED[form], op, params, body)
    common.emit(backend.ask(question), output)
