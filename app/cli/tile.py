"""The tile command."""

import base64
from pathlib import Path
from typing import BinaryIO

import click

from app import operations
from app.cli import common, streams, views
from app.cli.backends import Backend, Expected, Question
from app.media import BINARY, TEXT
from app.operations import Reply
from app.schemas import TileOptions, read_options
from tiling_core.request.registry import find_operator
from tiling_core.wire.keys import describe_key

# The one figure of a launch that every operator has.
_LAUNCH_HEADER = "x-local-memory-size"
_EXPECTED = {
    "json": Expected(fields=("op", "tiling_key", "block_dim", "tiling_data")),
    "bin": Expected(BINARY, header=_LAUNCH_HEADER),
    "words": Expected(TEXT, header=_LAUNCH_HEADER),
    "c": Expected(TEXT, header=_LAUNCH_HEADER),
}


@click.command()
@click.argument("op")
@click.argument("request", type=common.input_file)
@click.option("--format", "form", type=click.Choice([*_EXPECTED]))
@click.option("--name", help="With --format c, the name of the constant.")
@common.decoded_option
@common.output_option
@common.with_backend
def tile(
    backend: Backend,
    op: str,
    request: BinaryIO,
    form: str | None,
    name: str | None,
    decoded: bool,
    output: Path,
) -> None:
    """Tile the JSON REQUEST for the operator OP."""
    if name is not None and form != "c":
        raise click.UsageError("--name goes with --format c")
    params, body = common.given(format=form, name=name, decoded=decoded), streams.read(request)

    def locally() -> Reply:
        return operations.tile(find_operator(op), body, read_options(TileOptions, params.items()))

    question = Question("tiling", locally, _EXPECTED[form or "json"], op, params, body)
    common.emit(backend.ask(question), output, None if form else view)


def view(answer: views.Answer) -> views.Blocks:
    key = answer["tiling_key"]
    figures = [
        ("tiling key", key if key is None else describe_key((key, answer["key_fields"]))),
        ("block dim", answer["block_dim"]),
        ("schedule mode", answer["schedule_mode"]),
        ("workspaces", answer["workspaces"]),
        ("local memory", answer["local_memory_size"]),
        ("tiling data", f"{len(base64.b64decode(answer['tiling_data']))} bytes"),
    ]
    for name, output in answer["outputs"].items():
        if isinstance(output, list):
            figures += views.members(output, f"output {name}")
        else:
            figures.append((f"output {name}", output))
    yield views.Table(f"{answer['op']} on {answer['platform']['name']}", figures)
    if answer.get("decoded"):
        yield views.Table(answer["struct"] or "", views.members(answer["decoded"]))
    yield from views.warnings(answer["warnings"])
