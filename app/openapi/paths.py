"""The document's paths."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.openapi import examples
from app.openapi.operators import Schema, description, ref, request_schema
from app.operations import BINARY, JSON, SVG, TEXT
from app.schemas import BatchOptions, ExplainOptions, Options, PlatformFilters, TileOptions
from app.web.batches import JSON_LINES
from app.web.telemetry import METRICS_TYPE
from tiling_core.declare.operator import Operator

_STRING = {"schema": {"type": "string"}}
_PROBLEM = {"$ref": "#/components/responses/Problem"}

TILING_RESPONSE = {
    "description": "The tiling.",
    "content": {JSON: {"schema": ref("Tiling")}, BINARY: {}, TEXT: _STRING},
}


def query_parameters(model: type[Options]) -> list[Schema]:
    parameters = []
    for name, schema in model.model_json_schema()["properties"].items():
        kept = {key: schema[key] for key in ("type", "enum", "default") if schema.get(key)}
        inner = schema["anyOf"][0] if "anyOf" in schema else kept
        parameters.append(
            {"name": name, "in": "query", "description": schema["description"], "schema": inner}
        )
    return parameters


def _operation(name: str, tag: str, summary: str, answer: Schema, **more: Any) -> Schema:
    responses = {"200": answer, "4XX": _PROBLEM} | ({"503": _PROBLEM} if name == "batch" else {})
    return {"operationId": name, "tags": [tag], "summary": summary, **more, "responses": responses}


def _answer(text: str, model: str, *other_types: str) -> Schema:
    content = {JSON: {"schema": ref(model)}, **dict.fromkeys(other_types, _STRING)}
    return {"description": text, "content": content}


def _body(schema: Schema, by_title: Mapping[str, Any]) -> Schema:
    samples = {
        f"example{number}": {"summary": title, "value": value}
        for number, (title, value) in enumerate(by_title.items(), 1)
    }
    return {"required": True, "content": {JSON: {"schema": schema, "examples": samples}}}


def _in_path(name: str, text: str, example: str) -> Schema:
    return {
        "name": name,
        "in": "path",
        "required": True,
        "description": text,
        **_STRING,
        "example": example,
    }


def operator_paths(operators: Sequence[Operator]) -> dict[str, Schema]:
    options = [{"$ref": f"#/components/parameters/{name}"} for name in TileOptions.model_fields]
    return {
        f"/tiling/{op.name}": {
            "post": _operation(
                f"tile{op.name}",
                op.group.title,
                op.summary,
                {"$ref": "#/components/responses/Tiling"},
                description=description(op),
                parameters=options,
                requestBody=_body(request_schema(op), op.examples),
            )
        }
        for op in operators
    }


def body_paths() -> dict[str, Schema]:
    op = _in_path("op", "One of the operators of `GET /ops`.", "DiagFlat")
    any_request = _body(ref("TilingRequest"), examples.REQUESTS)
    operations = {
        "/explain/{op}": _operation(
            "explain",
            "Inspect",
            "Say why a tiling is what it is, and draw each core's load.",
            _answer("The decisions and the cores' shares.", "Explanation", TEXT, SVG),
            parameters=[op, *query_parameters(ExplainOptions)],
            requestBody=any_request,
        ),
        "/decode/{op}": _operation(
            "decode",
            "Inspect",
            "Name the fields of a dumped buffer or key, and compare them with a request.",
            _answer("The named fields.", "Decoding"),
            parameters=[op],
            requestBody=_body(ref("DecodeRequest"), examples.DECODE),
        ),
        "/tiling/{op}": _operation(
            "tile",
            "Compile farms",
            "Tile any operator, spelled as LinSpace, lin_space or linspace.",
            {"$ref": "#/components/responses/Tiling"},
            parameters=[op, *query_parameters(TileOptions)],
            requestBody=any_request,
        ),
        "/batch": _operation(
            "batch",
            "Compile farms",
            "Tile many requests, as JSON lines in and out.",
            {
                "description": "A `BatchAnswer` for each line, in order.",
                "content": {JSON_LINES: _STRING},
            },
            description='Each line is a `BatchLine`: `{"id"?, "op", "request"}`. Each answer is '
            '`{"index", "id"?, "result"}` or `{"index", "id"?, "error"}`.',
            parameters=query_parameters(BatchOptions),
            requestBody={
                "content": {
                    "text/plain": {**_STRING, "example": examples.BATCH},
                    JSON_LINES: _STRING,
                }
            },
        ),
        "/compat/do_op_tiling": _operation(
            "doOpTiling",
            "Compile farms",
            "Answer the call that the CANN toolkit makes to do_op_tiling.",
            _answer("What the toolkit's function returns, with the data in hex.", "RunInfo"),
            requestBody=_body(ref("ToolkitCall"), examples.TOOLKIT),
        ),
    }
    return {path: {"post": operation} for path, operation in operations.items()}


def discovery_paths() -> dict[str, Schema]:
    def get(name: str, summary: str, model: str, *parameters: Schema) -> Schema:
        answer = _answer("The answer.", model)
        return {"get": _operation(name, "Discover", summary, answer, parameters=[*parameters])}

    part = _in_path("name", "A part, in any case, with or without `Ascend`.", "Ascend910B1")
    op = _in_path("op", "An operator.", "DiagFlat")
    metrics = {"description": "Prometheus text.", "content": {METRICS_TYPE: _STRING}}
    return {
        "/ops": get("listOps", "List the operators.", "OperatorList"),
        "/ops/{op}": get(
            "getOp", "Describe an operator, its key and its structs.", "OperatorDetail", op
        ),
        "/platforms": get(
            "listPlatforms", "List the parts.", "PlatformList", *query_parameters(PlatformFilters)
        ),
        "/platforms/{name}": get(
            "getPlatform", "Describe a part, and list its operators.", "PlatformDetail", part
        ),
        "/version": get("getVersion", "Give the versions of the service and of CANN.", "Version"),
        "/healthz": {
            "get": get("getHealth", "Say that the service is alive.", "Health")["get"]
            | {"security": []}
        },
        "/metrics": {"get": _operation("getMetrics", "Discover", "Give the metrics.", metrics)},
    }
