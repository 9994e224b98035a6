"""What each route does, with no web framework.

The service calls the functions that take a checked body; the command line, those that take bytes.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from app import jsontext
from app.media import BINARY, JSON, SVG, TEXT
from app.schemas.bodies import read_body, read_request
from app.schemas.options import ExplainOptions, TileOptions
from app.schemas.requests import DecodeRequest
from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator
from tiling_core.inspect.c_header import DEFAULT_NAME, as_c_header
from tiling_core.inspect.decode import decode_dump
from tiling_core.inspect.explain import as_text, explain_tiling, grid_of
from tiling_core.inspect.picture import as_svg
from tiling_core.inspect.statement import state_request
from tiling_core.model.errors import refuse
from tiling_core.request.answer import answer
from tiling_core.request.pipeline import Tiling, run


class Reply(NamedTuple):
    body: bytes
    media_type: str = JSON
    headers: Sequence[tuple[str, str]] = ()


def json_reply(value: object) -> Reply:
    return Reply(jsontext.encode(value))


def tile(op: Operator, body: bytes, options: TileOptions) -> Reply:
    return tiling_reply(op, read_request(body), options)


def explain(op: Operator, body: bytes, options: ExplainOptions) -> Reply:
    return explanation_reply(op, read_request(body), options)


def decode(op: Operator, body: bytes) -> Reply:
    return json_reply(decode_dump(op, read_body(DecodeRequest, body)))


def tiling_reply(op: Operator, request: Request, options: TileOptions) -> Reply:
    if options.name is not None and options.format != "c":
        raise refuse("", f"the parameter name goes with format c, not {options.format}")
    tiling = run(op, request)
    if options.format == "json":
        return Reply(jsontext.encode(answer(tiling, options.decoded)))
    headers = _launch_headers(tiling)
    if options.format == "bin":
        download = ("Content-Disposition", 'attachment; filename="tiling.bin"')
        return Reply(tiling.data, BINARY, [*headers, download])
    if options.format == "words":
        whole = tiling.data + bytes(-len(tiling.data) % 8)
        text = "".join([f"{word} " for (word,) in struct.iter_unpack("<q", whole)])
        return Reply(text.encode(), TEXT, headers)
    text = as_c_header(tiling, DEFAULT_NAME if options.name is None else options.name)
    file_name = ("Content-Disposition", 'inline; filename="tiling.h"')
    return Reply(text.encode(), TEXT, [*headers, file_name])


def _launch_headers(tiling: Tiling) -> list[tuple[str, str]]:
    launch, codes = tiling.launch, (warning["code"] for warning in tiling.call.warnings)
    values = {
        "X-Tiling-Key": launch.key and launch.key[0],
        "X-Block-Dim": launch.block_dim,
        "X-Schedule-Mode": launch.schedule_mode,
        "X-Local-Memory-Size": launch.local_memory_size,
        "X-Workspaces": ",".join(map(str, launch.workspaces)),
        "X-Tiling-Warnings": ",".join(dict.fromkeys(codes)),
    }
    return [(name, str(value)) for name, value in values.items() if value is not None]


def explanation_reply(op: Operator, request: Request, options: ExplainOptions) -> Reply:
    tiling = run(op, request)
    explanation = explain_tiling(tiling)
    if options.format == "json":
        return json_reply(explanation)
    title, stated = f"{op.name} on {tiling.call.platform.name}", state_request(op, request)
    if options.format == "text":
        return Reply(as_text(title, explanation, stated).encode(), TEXT)
    return Reply(as_svg(title, explanation, grid_of(tiling), stated).encode(), SVG)
