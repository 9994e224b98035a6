"""Reading a body's bytes into its model."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from app import jsontext
from app.schemas.faults import faults_of
from app.schemas.requests import BatchLine, TilingRequest
from tiling_core.declare.examples import Request
from tiling_core.model.errors import refusal
from tiling_core.request.form import check_form

_T = TypeVar("_T")

_adapter_of: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_validate_request = TypeAdapter(TilingRequest).validator.validate_json
_validate_line = TypeAdapter(BatchLine).validator.validate_json


def read_body(model: Any, body: bytes) -> Any:
    """Parse JSON strictly and validate it, or refuse it with a pointer to each fault."""
    if model is TilingRequest:
        return read_request(body)
    given, adapter = jsontext.parse(body), _adapter_of(model)
    try:
        return adapter.validate_python(given)
    except ValidationError as error:
        raise refusal(*faults_of(error, given, adapter.json_schema())) from None


def read_request(body: bytes) -> Request:
    """Read a tiling request in one pass. Its faults are worded by the core, as for `tile()`."""
    request: Request | None = _read_sound(_validate_request, body)
    return request or check_form(jsontext.parse(body))


def read_sound_line(line: bytes) -> BatchLine | None:
    """Give a batch line that is plainly well formed, or None for one that needs a closer look."""
    return _read_sound(_validate_line, line)


def _read_sound(validate: Callable[[bytes], _T], text: bytes) -> _T | None:
    try:
        value = validate(text)
    except ValidationError:
        return None
    # Pydantic silently keeps the last of a repeated name, which shows as a colon gone missing.
    return value if text.count(b":") == jsontext.encode(value).count(b":") else None
