"""Each method of the clients, written once: from its arguments to a request and its reader."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from tiling_client.answers import object_with, read_result
from tiling_client.transport import Call, Params
from tiling_core import TilingError, TilingResult
from tiling_core.declare.examples import Request
from tiling_core.flows.api import check_profile_arguments
from tiling_core.inspect.api import Dump, as_decode_body
from tiling_core.inspect.forms import check_decode_form, check_diagnose_form, check_header_form
from tiling_core.model.values import spell_float
from tiling_core.request.api import Fields, as_request
from tiling_core.request.form import check_form, check_string
from tiling_core.request.registry import find_operator

# Past every range, and still short enough for Python to print.
_HUGE = 10**400
_NAME_CHARACTERS = 200


def tile(
    op: str,
    platform: str | Fields = None,
    inputs: Fields = None,
    outputs: Fields = None,
    attrs: Fields = None,
    *,
    deterministic: bool | None = None,
    cann_version: str | None = None,
    decoded: bool = True,
    **unknown: object,
) -> Call[TilingResult]:
    """The same call and result as `tiling_core.tile`."""
    path = operator_path("tiling", op)
    request = as_request(platform, inputs, outputs, attrs, deterministic, cann_version, unknown)
    body = encode(checked_request(op, request))
    return Call(path, decoded_params(decoded), body, lambda text, _: read_result(json.loads(text)))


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
) -> Call[dict[str, Any]]:
    """The same call and result as `tiling_core.explain`."""
    path = operator_path("explain", op)
    request = as_request(platform, inputs, outputs, attrs, deterministic, cann_version, unknown)
    return Call(path, {}, encode(checked_request(op, request)), object_with("template", "steps"))


def decode(
    op: str | None = None, tiling_data: Dump = None, **fields: object
) -> Call[dict[str, Any]]:
    """The same call and result as `tiling_core.decode`."""
    read = object_with("struct", "decoded", "key_fields")
    if op is None:
        body = check_header_form(as_decode_body(tiling_data, fields))
        return Call("decode", {}, encode(body), read)
    path = operator_path("decode", op)
    with _unknown_operator_first(op):
        body = check_decode_form(as_decode_body(tiling_data, fields))
        if "request" in body:
            try:
                body["request"] = check_form(body["request"])
            except TilingError as error:
                raise error.moved(lambda pointer: f"/request{pointer}") from None
    return Call(path, {}, encode(body), read)


def diagnose(
    log: str,
    platform: str | Fields = None,
    header: str | None = None,
    struct: str | None = None,
) -> Call[dict[str, Any]]:
    """The same call and result as `tiling_core.diagnose`."""
    body = {"log": log, "platform": platform, "header": header, "struct": struct}
    return Call("diagnose", {}, encode(check_diagnose_form(body)), object_with("faults"), long=True)


def sweep(**body: object) -> Call[dict[str, Any]]:
    """The same call and result as `tiling_core.sweep`, within the service's limit on points."""
    return Call("sweep", {}, encode(_as_plain(body)), object_with("results"), long=True)


def profile(text: str, platform: str | None = None) -> Call[dict[str, Any]]:
    """The same call and result as `tiling_core.profile`, within the service's limit on bytes."""
    check_profile_arguments(text, platform)
    params = {"platform": platform[:_NAME_CHARACTERS]} if platform else {}
    body = text.encode(errors="replace")
    return Call("profile", params, body, object_with("launches", "groups"), long=True)


def _as_plain(value: Any) -> object:
    """Turn tuples and NumPy objects into JSON data. Anything else goes as its text."""
    if isinstance(value, Mapping):
        return {str(name): _as_plain(member) for name, member in value.items()}
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [*map(_as_plain, value)]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def operator_path(route: str, op: object) -> str:
    name = check_string(op, "/op")
    if not fits_a_path(name):
        # No operator has such a name, so this refuses it.
        find_operator(name)
    return path_to(route, name)


def fits_a_path(name: str) -> bool:
    return "/" not in name and bool(name.strip("."))


def path_to(route: str, name: str) -> str:
    return f"{route}/{quote(name[:_NAME_CHARACTERS], safe='', errors='replace')}"


def decoded_params(decoded: bool) -> Params:
    return {} if decoded else {"decoded": "false"}


def checked_request(op: str, request: object) -> Request:
    """Check the form here, as JSON cannot carry every mistake."""
    with _unknown_operator_first(op):
        return check_form(request)


@contextmanager
def _unknown_operator_first(op: str) -> Iterator[None]:
    try:
        yield
    except TilingError:
        find_operator(op)
        raise


def encode(value: object) -> bytes:
    """Write checked, plain data as JSON, with the numbers that JSON lacks spelt as we read them."""
    try:
        return json.dumps(value, allow_nan=False).encode()
    except ValueError:
        return json.dumps(_within_json(value)).encode()


def _within_json(value: object) -> object:
    if isinstance(value, dict):
        return {name: _within_json(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_within_json(item) for item in value]
    if type(value) is int:
        return max(-_HUGE, min(value, _HUGE))
    return spell_float(value) if isinstance(value, float) else value
