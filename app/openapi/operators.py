"""An operator's own request schema and description, from its declaration."""

from collections.abc import Sequence
from typing import Any

from app.media import JSON
from tiling_core import CANN_VERSION
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port
from tiling_core.model.values import NON_FINITE
from tiling_core.model.wording import listed

Schema = dict[str, Any]

_FLOAT = {"anyOf": [{"type": "number"}, {"type": "string", "enum": [*NON_FINITE]}]}
_SWITCHES: dict[str, Schema] = {
    "deterministic": {"type": "boolean", "description": "The launch's switch.", "default": False},
    "cann_version": {"type": "string", "description": f"Only {CANN_VERSION} is covered."},
}
_ATTR_SCHEMAS: dict[str, Schema] = {
    "int": {"type": "integer", "format": "int64"},
    "float": _FLOAT,
    "bool": {"type": "boolean"},
    "string": {"type": "string"},
    "list_int": {"type": "array", "items": {"type": "integer", "format": "int64"}},
    "list_float": {"type": "array", "items": _FLOAT},
    "list_bool": {"type": "array", "items": {"type": "boolean"}},
}


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def operator_entry(op: Operator) -> Schema:
    samples = {
        f"example{number}": {"summary": title, "value": value}
        for number, (title, value) in enumerate(op.examples.items(), 1)
    }
    body = {JSON: {"schema": request_schema(op), "examples": samples}}
    return {
        "operationId": f"tile{op.name}",
        "tags": [op.group.title],
        "summary": op.summary,
        "description": description(op),
        "requestBody": {"required": True, "content": body},
    }


def request_schema(op: Operator) -> Schema:
    signature = op.signature
    parts = {
        "inputs": _tensors(op, signature.inputs, is_input=True),
        "outputs": _tensors(op, signature.outputs, is_input=False),
        "attrs": _object(
            {attr.name: (_attr(attr), attr.default is None) for attr in signature.attrs}
        ),
    }
    members = {
        name: (part, name != "outputs" and "required" in part) for name, part in parts.items()
    }
    switches = {name: (schema, False) for name, schema in _SWITCHES.items()}
    return _object({"platform": (ref("PlatformChoice"), True), **members, **switches})


def description(op: Operator) -> str:
    signature = op.signature
    lines = [f"Runs on {listed(op.rows, 'and')}. `GET /ops/{op.name}` has more.", ""]
    if op.notes:
        lines += [op.notes, ""]
    lines += ["| Input or attribute | Meaning | Takes |", "|---|---|---|"]
    for port in signature.inputs:
        meaning = _meaning(port).replace("|", "\\|")
        lines.append(f"| `{port.name}` | {meaning} | {', '.join(op.dtypes_of(port, True))} |")
    for attr in signature.attrs:
        default = (
            "required"
            if attr.default is None
            else f"by default {str(attr.default).lower() if attr.type == 'bool' else attr.default}"
        )
        lines.append(
            f"| `{attr.name}` | {attr.meaning} | {listed(attr.choices) or attr.type}; {default} |"
        )
    return "\n".join(lines)


def _meaning(port: Port) -> str:
    remarks = {
        "; a list": port.many,
        "; its `value` is read": port.reads_value,
        " (optional)": not port.required,
    }
    return port.meaning + "".join(remark for remark, holds in remarks.items() if holds)


def _object(members: dict[str, tuple[Schema, bool]]) -> Schema:
    """Make an object from each member's schema and whether it is required. The rest may be null."""
    required = [name for name, (_, needed) in members.items() if needed]
    properties = {name: s if needed else _nullable(s) for name, (s, needed) in members.items()}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": required} if required else schema


def _nullable(schema: Schema) -> Schema:
    if "type" in schema:
        choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
        return {**schema, "type": [schema["type"], "null"], **choices}
    notes = {key: schema[key] for key in schema.keys() & {"description", "default"}}
    options = schema.get("anyOf") or [{"$ref": schema["$ref"]}]
    return {"anyOf": [*options, {"type": "null"}], **dict(sorted(notes.items()))}


def _tensors(op: Operator, ports: Sequence[Port], is_input: bool) -> Schema:
    members = {}
    for port in ports:
        text = f"{_meaning(port)}: {listed(op.dtypes_of(port, is_input))}"
        many = {"anyOf": [{"type": "array", "items": ref("Tensor")}, ref("Tensor")]}
        schema = many if port.many else ref("Tensor")
        members[port.name] = ({**schema, "description": text}, port.required)
    return _object(members)


def _attr(attr: Attr) -> Schema:
    schema = {**_ATTR_SCHEMAS[attr.type], "description": attr.meaning}
    if attr.choices:
        schema["enum"] = [*attr.choices]
    return schema if attr.default is None else {**schema, "default": attr.default}
