"""The profile command."""

from pathlib import Path
from typing import BinaryIO

import click

from app.cli import common, streams
from app.cli.backends import Backend, Expected, Question
from app.media import CSV, TEXT
from app.operations import Reply
from app.profiles import profile_reply

_EXPECTED = {
    "json": Expected(fields=("launches", "groups")),
    "text": Expected(TEXT, opening=rb"Tiled [0-9]"),
    "csv": Expected(CSV, opening=rb"op,input_shapes,"),
}


@click.command()
@click.argument("file", type=common.input_file)
@click.option("--platform", help="The part that ran it. Without one, those that fit are listed.")
@click.option("--format", "form", type=click.Choice([*_EXPECTED]))
@common.output_option
@common.with_backend
def profile(
    backend: Backend, file: BinaryIO, platform: str | None, form: str | None, output: Path
) -> None:
    """Tile the launches in FILE, a profiler's kernel_details.csv or op_summary_*.csv."""
    form = form or ("text" if streams.is_terminal(output) else "json")
    body = streams.read(file)

    def locally() -> Reply:
        return profile_reply(body, platform, form)

    params = {"format": form} | ({"platform": platform} if platform else {})
    question = Question("profile", locally, _EXPECTED[form], None, params, body, long=True)
    common.emit(backend.ask(question), output)
