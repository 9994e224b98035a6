"""The decode command."""

import json
import re
from pathlib import Path
from typing import Any, BinaryIO, cast

import click

from app import jsontext
from app.cli import common, streams, views
from app.cli.backends import Backend, Expected, Question
from app.operations import Reply, json_reply
from tiling_core import TilingError
from tiling_core.inspect.api import as_decode_body
from tiling_core.inspect.decode import decode_dump
from tiling_core.inspect.dumps import ENCODINGS
from tiling_core.inspect.own_structs import decode_with_header
from tiling_core.request.registry import find_operator

_EXPECTED = Expected(fields=("struct", "decoded", "key_fields"))
_LOGGED = ("kernel_name", "tiling_key", "block_dim")
_STRETCH_OF_TEXT = re.compile(r'[\w\s.,:=()\[\]{}"/+-]{64}', re.ASCII)


header_option = click.option(
    "--header", type=common.input_file, help="A C++ header with a tiling struct of your own."
)
struct_option = click.option("--struct", help="Which struct, where the header has several.")


@click.command()
@click.argument("op", required=False, metavar="OP")
@click.argument("file", type=common.input_file, required=False)
@click.option("--key", "tiling_key", help="The tiling key, in decimal or as 0x....")
@click.option("--platform", help="The part, where families read one key in different ways.")
@click.option("--encoding", type=click.Choice(ENCODINGS))
@click.option("--offset", type=int, help="The byte at which the struct starts.")
@click.option("--block-dim", type=int)
@click.option("--request", type=common.input_file, help="A JSON request to compare with.")
@header_option
@struct_option
@common.output_option
@common.with_backend
def decode(
    backend: Backend,
    op: str | None,
    file: BinaryIO | None,
    request: BinaryIO | None,
    header: BinaryIO | None,
    output: Path,
    **fields: Any,
) -> None:
    """Name the fields of a dump or a key.

    FILE is a log, a tiling.bin, an answer of tile, or the JSON body of POST /decode/{op}.
    With --header, leave OP out.
    """
    if header:
        op, file = None, _only_file(op, file)
    elif op is None or fields["struct"]:
        raise click.UsageError("give an OP, or --header, which --struct needs too")
    elif file is None and fields["tiling_key"] is None:
        raise click.UsageError("give a FILE, or --key")
    body = _dump_fields(streams.read(file)) if file else {}
    if header:
        body = {name: body[name] for name in ("tiling_data", "encoding", "offset") if name in body}
        body["header"] = text_of(streams.read(header))
    body.update(common.given(**fields, request=request and jsontext.parse(streams.read(request))))

    def locally() -> Reply:
        answer = decode_with_header(body) if op is None else decode_dump(find_operator(op), body)
        return json_reply(answer)

    question = Question("decode", locally, _EXPECTED, op, body=json.dumps(body).encode())
    common.emit(backend.ask(question), output, view)


def text_of(content: bytes) -> str:
    """Logs and comments hold stray bytes, which must not stop the rest from being read."""
    return content.decode(json.detect_encoding(content), errors="replace")


def _only_file(first: str | None, second: BinaryIO | None) -> BinaryIO:
    if first is None or second:
        raise click.UsageError("with --header, give the dump's FILE and no OP")
    return cast(BinaryIO, common.input_file.convert(first, None, click.get_current_context()))


def _dump_fields(content: bytes) -> dict[str, Any]:
    try:
        text = jsontext.text_of(content)
    except TilingError:
        text = content.decode(errors="replace")
    # Every struct has a zero byte, by which it may pass for UTF-16 or UTF-32 without a mark. A log
    # may have some too, where its writer died.
    has_zeros = "\0" in text or json.detect_encoding(content).endswith(("-le", "-be"))
    if has_zeros and not _STRETCH_OF_TEXT.search(text):
        return as_decode_body(content, {})
    if not re.match(r'\s*\{\s*"', text):
        return {"tiling_data": text}
    fields: dict[str, Any] = jsontext.parse(content)
    if "workspaces" not in fields:
        return fields
    launch = {name: fields.get(name) for name in ("tiling_data", "tiling_key", "block_dim")}
    return launch | common.given(platform=_part_of(fields))


def _part_of(answer: views.Answer) -> object:
    platform = answer.get("platform")
    return platform.get("name") if isinstance(platform, dict) else None


def view(answer: views.Answer) -> views.Blocks:
    if logged := [(name, answer[name]) for name in _LOGGED if name in answer]:
        yield views.Table("In the log", logged)
    if answer["key_fields"]:
        yield views.Table("Key", answer["key_fields"].items())
    if answer["decoded"]:
        yield views.Table(answer["struct"] or "", views.members(answer["decoded"]))
        read = f"Read as {answer['encoding']} from byte {answer['offset']}"
        yield views.Line(f"{read}, with {answer['trailing_bytes']} bytes after the struct.")
    elif answer["struct"]:
        yield views.Line(f"The struct is {answer['struct']}.")
    elif answer["decoded"] is None:
        yield views.Line("The key names no single struct.")
    else:
        yield views.Line("This launch has no tiling data.")
    yield from (views.Line(note, "yellow") for note in answer.get("notes", ()))
    if answer.get("differences"):
        yield views.records("Differences", answer["differences"], "field", "got", "expected")
    elif "differences" in answer and answer["decoded"] is None:
        yield views.Line("Nothing given differs from the request's, but no data was compared.")
    elif "differences" in answer:
        yield views.Line("It is the tiling of the request.", "green")
