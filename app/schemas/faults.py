"""Pydantic's errors as faults. An error gives the place, and the schema there gives the rule."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tiling_core.model.errors import MAX_ERRORS, Fault, below, unknown_name
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import mistyped

Schema = dict[str, Any]
Path = tuple[str | int, ...]

_KINDS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_OUT_OF_RANGE = ("greater_than_equal", "less_than_equal")
_ABOUT_A_NAME = ("missing", "extra_forbidden")
# Each branch of a union reports, so a fault may take several errors.
_MOST_DETAILS = 5 * MAX_ERRORS


def faults_of(error: ValidationError, given: object, schema: Schema) -> list[Fault]:
    """Give one fault for each place. Of a union's branches, the one that got furthest speaks."""
    by_path: dict[Path, ErrorDetails] = {}
    for detail in error.errors(include_url=False, include_context=False)[:_MOST_DETAILS]:
        path = _path_of(detail, given)
        if path not in by_path or _is_mismatch(by_path[path]):
            by_path[path] = detail
    owners = {path[:length] for path in by_path for length in range(len(path))}
    return [_fault(path, detail, schema) for path, detail in by_path.items() if path not in owners]


def as_rule(message: str) -> str:
    """Make one of Pydantic's messages follow "must be"."""
    rule = message.removeprefix("Input should be ")
    return rule if rule != message else f"valid: {message.removeprefix('Value error, ')}"


def _is_mismatch(detail: ErrorDetails) -> bool:
    return detail["type"].endswith("_type")


def _path_of(detail: ErrorDetails, given: Any) -> Path:
    """Follow an error's location through the body, passing over the names of union branches."""
    steps, is_about_name = detail["loc"], detail["type"] in _ABOUT_A_NAME
    path: list[str | int] = []
    for step in steps[:-1] if is_about_name else steps:
        if given is detail["input"]:
            break
        is_member = isinstance(given, dict) and step in given
        if is_member or (isinstance(given, list) and isinstance(step, int)):
            path.append(step)
            given = given[step]
    return (*path, steps[-1]) if is_about_name else tuple(path)


def _fault(path: Path, detail: ErrorDetails, schema: Schema) -> Fault:
    if detail["type"] == "missing":
        owner = "the body" if len(path) == 1 else "this object"
        return Fault(_pointer(path), f"{owner} needs {quote(path[-1])}")
    if detail["type"] == "extra_forbidden":
        owners = _schemas_at(path[:-1], schema)
        names = dict.fromkeys(name for owner in owners for name in owner.get("properties", ()))
        return unknown_name(_pointer(path[:-1]), "a field here", path[-1], [*names])
    schemas = _schemas_at(path, schema)
    allowed = [choice for branch in schemas for choice in branch.get("enum", ())]
    rule = listed(allowed) or _rule(detail, schemas)
    (item,) = mistyped(detail["input"], _pointer(path), rule).errors
    return Fault(item["pointer"], item["message"], allowed)


def _rule(detail: ErrorDetails, schemas: list[Schema]) -> str:
    kinds = dict.fromkeys(_KINDS[s["type"]] for s in schemas if s.get("type") in _KINDS)
    ranges = [s for s in schemas if "minimum" in s and "maximum" in s]
    if kinds and _is_mismatch(detail):
        return listed(kinds)
    if ranges and detail["type"] in _OUT_OF_RANGE:
        return f"from {ranges[0]['minimum']} to {ranges[0]['maximum']}"
    if detail["type"] == "string_unicode":
        return "Unicode text, without lone surrogates"
    return as_rule(detail["msg"])


def _pointer(path: Path) -> str:
    return reduce(below, path, "")


def _schemas_at(path: Path, root: Schema) -> list[Schema]:
    """Give each schema that a value at this path may have."""
    schemas = [*_branches([root], root)]
    for step in path:
        schemas = [*_branches([_child(schema, step) for schema in schemas], root)]
    return schemas


def _child(schema: Schema, step: str | int) -> object:
    if isinstance(step, int):
        return schema.get("items")
    return schema.get("properties", {}).get(step) or schema.get("additionalProperties")


def _branches(schemas: Sequence[object], root: Schema) -> Iterator[Schema]:
    for schema in schemas:
        if not isinstance(schema, dict):
            continue
        if "$ref" in schema:
            yield from _branches([root["$defs"][schema["$ref"].rpartition("/")[2]]], root)
        elif choices := schema.get("anyOf") or schema.get("oneOf"):
            yield from _branches(choices, root)
        else:
            yield schema
