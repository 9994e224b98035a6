"""Reading what came back, which may not be the service's answer at all."""

import base64
import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any

from tiling_core import TilingError, TilingResult

# What reading raises for something that is not the answer expected.
MISREAD = (ValueError, LookupError, TypeError, RecursionError)

_RESULT_FIELDS = frozenset(field.name for field in dataclasses.fields(TilingResult))


def object_with(*fields: str) -> Callable[[bytes, Mapping[str, str]], dict[str, Any]]:
    """Make the reader of a JSON answer, which is known by having these fields."""

    def read(body: bytes, _: Mapping[str, str]) -> dict[str, Any]:
        answer = json.loads(body)
        if not isinstance(answer, dict) or not answer.keys() >= {*fields}:
            raise ValueError(f"not an object with {fields}")
        return answer

    return read


def read_result(answer: Mapping[str, Any]) -> TilingResult:
    """Pass over any field that a newer service has added."""
    fields = {name: answer[name] for name in _RESULT_FIELDS if name in answer}
    fields["tiling_data"] = base64.b64decode(answer["tiling_data"], validate=True)
    return TilingResult(**fields)


def read_refusal(problem: Mapping[str, Any]) -> TilingError:
    code, errors = problem["code"], problem["errors"]
    texts = [code, *(error[name] for error in errors for name in ("pointer", "message"))]
    if not errors or not all(isinstance(text, str) for text in texts):
        raise ValueError("not a problem document of the service")
    return TilingError(code, errors)
