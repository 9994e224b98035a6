"""The Python entry points that look into a tiling."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from tiling_core.inspect.decode import decode_dump
from tiling_core.inspect.diagnosis.report import diagnose_log
from tiling_core.inspect.explain import explain_tiling
from tiling_core.inspect.own_structs import decode_with_header
from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote
from tiling_core.request.api import Fields, as_request
from tiling_core.request.form import check_string
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator

Dump = bytes | bytearray | memoryview | str | Sequence[int] | None


def explain(
    op: str,
    platform: str | Fields = None,
    inputs: Fields = None,
    outputs: Fields = None,
    attrs: Fields = None,
    *,
    deterministic: bool | None = None,
    cann_version: str | None = None,
    **unknown: object,
) -> dict[str, Any]:
    """Say why a tiling is what it is, and what each core gets, as `POST /explain/{op}` does.

    The arguments are those of `tile`, and a refusal raises `TilingError`.
    """
    operator = find_operator(check_string(op, "/op"))
    request = as_request(platform, inputs, outputs, attrs, deterministic, cann_version, unknown)
    return explain_tiling(run(operator, request))


def decode(op: str | None = None, tiling_data: Dump = None, **fields: object) -> dict[str, Any]:
    """Name the fields of a dump or a key, as `POST /decode/{op}` does.

    `tiling_data` is the raw bytes, text such as a log, or a list of numbers. `fields` are the rest
    of that route's body: `tiling_key`, `platform`, `request`, `block_dim`, `encoding` and `offset`.
    Without `op`, it is `POST /decode`: `header` is C++ text, and `struct` names one in it.
    """
    if op is None:
        return decode_with_header(as_decode_body(tiling_data, fields))
    operator = find_operator(check_string(op, "/op"))
    return decode_dump(operator, as_decode_body(tiling_data, fields))


def diagnose(
    log: str,
    platform: str | Fields = None,
    header: str | None = None,
    struct: str | None = None,
) -> dict[str, Any]:
    """Find each faulting launch in the text of a log, as `POST /diagnose` does.

    `header` is C++ text with a tiling struct of your own, and `struct` names one of several.
    """
    return diagnose_log({"log": log, "platform": platform, "header": header, "struct": struct})


def as_decode_body(tiling_data: Dump, fields: Mapping[str, object]) -> dict[str, object]:
    if not isinstance(tiling_data, bytes | bytearray | memoryview):
        return {"tiling_data": tiling_data, **fields}
    if (encoding := fields.get("encoding")) is not None:
        message = f"encoding is {quote(encoding)}, but raw bytes have none; pass text as a str"
        raise refuse("/encoding", message)
    text = base64.b64encode(bytes(tiling_data)).decode()
    return {"tiling_data": text, **fields, "encoding": "base64"}
