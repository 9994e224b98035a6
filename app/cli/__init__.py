"""The `ascend-tiling` command."""

import base64
import json
import re
from pathlib import Path
from typing import Any, BinaryIO

import click

from app import jsontext
from app.cli import common
from app.cli.backends import Backend
from app.cli.batch import batch
from tiling_core import TilingError
from tiling_core.inspect.dumps import ENCODINGS


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ascend-tiling")
def main() -> None:
    """Tilings for Ascend NPU kernels, byte for byte as CANN 9.1.0 computes them.

    Answers are readable on a terminal and plain JSON in a pipe, and a file named - is standard
    input. The exit status is 0, 1 for a refused request, or 2 for wrong usage or a service that
    cannot be reached.
    """


main.add_command(batch)


@main.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port.  [default: 8000]")
@click.option("--workers", type=click.IntRange(1), help="Worker processes.  [default: 1]")
def serve(**overrides: Any) -> None:
    """Run the service. Its other settings are ASCEND_TILING_* variables."""
    from app.web import server

    server.serve(common.load_settings(**overrides))


@main.command()
@click.argument("op")
@click.argument("request", type=common.input_file)
@click.option("--format", "form", type=click.Choice(["json", "bin", "words", "c"]))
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
    output: Path | None,
) -> None:
    """Tile the JSON REQUEST for the operator OP."""
    if name is not None and form != "c":
        raise click.UsageError("--name goes with --format c")
    params = _given(format=form, name=name, decoded=decoded)
    common.emit(
        backend.post("tiling", op, request.read(), params), output, None if form else "tiling"
    )


@main.command()
@click.argument("op")
@click.argument("request", type=common.input_file)
@click.option("--format", "form", type=click.Choice(["json", "text", "svg"]))
@common.output_option
@common.with_backend
def explain(
    backend: Backend, op: str, request: BinaryIO, form: str | None, output: Path | None
) -> None:
    """Say why a tiling is what it is, and show each core's load."""
    params = {"format": form or ("text" if common.is_terminal(output) else "json")}
    common.emit(backend.post("explain", op, request.read(), params), output)


@main.command()
@click.argument("op")
@click.argument("file", type=common.input_file, required=False)
@click.option("--key", "tiling_key", help="The tiling key, in decimal or as 0x....")
@click.option("--encoding", type=click.Choice(ENCODINGS))
@click.option("--offset", type=int, help="The byte at which the struct starts.")
@click.option("--block-dim", type=int)
@click.option("--request", type=common.input_file, help="A JSON request to compare with.")
@common.output_option
@common.with_backend
def decode(
    backend: Backend,
    op: str,
    file: BinaryIO | None,
    request: BinaryIO | None,
    output: Path | None,
    **fields: Any,
) -> None:
    """Name the fields of a dump or a key.

    FILE is a log, a tiling.bin, an answer of tile, or the JSON body of POST /decode/{op}.
    """
    if file is None and fields["tiling_key"] is None:
        raise click.UsageError("give a FILE, or --key")
    body = _dump_fields(file.read()) if file else {}
    body.update(_given(**fields, request=request and jsontext.parse(request.read())))
    common.emit(backend.post("decode", op, json.dumps(body).encode(), {}), output, "decoding")


def _dump_fields(content: bytes) -> dict[str, Any]:
    try:
        text = jsontext.text_of(content)
    except TilingError:
        text = content.decode(errors="replace")
    # Every struct has a zero byte, and a raw buffer that passes for UTF-16 has a zero character.
    if "\0" in text:
        return {"tiling_data": base64.b64encode(content).decode(), "encoding": "base64"}
    if not re.match(r'\s*\{\s*"', text):
        return {"tiling_data": text}
    fields: dict[str, Any] = jsontext.parse(content)
    if "workspaces" in fields:
        return {name: fields.get(name) for name in ("tiling_data", "tiling_key", "block_dim")}
    return fields


@main.command()
@click.argument("op", required=False)
@common.output_option
@common.with_backend
def ops(backend: Backend, op: str | None, output: Path | None) -> None:
    """List the operators, or describe OP."""
    common.emit(backend.get("ops", op, {}), output, "operators")


@main.command()
@click.argument("name", required=False)
@click.option("--family", help="Keep the parts of this family.")
@click.option("--arch", type=int, help="Keep the parts of this architecture.")
@click.option("--op", help="Keep the parts that this operator runs on.")
@common.output_option
@common.with_backend
def platforms(backend: Backend, name: str | None, output: Path | None, **filters: Any) -> None:
    """List the parts, or describe the one called NAME."""
    if name and _given(**filters):
        raise click.UsageError("give either a NAME or filters")
    common.emit(backend.get("platforms", name, _given(**filters)), output, "platforms")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
