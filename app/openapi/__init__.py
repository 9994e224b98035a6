"""FastAPI's OpenAPI document, with the refusals, and an entry for each operator."""

from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from app import service_version
from app.openapi import examples
from app.openapi.operators import Schema, operator_entry, ref
from app.problems import PROBLEM_JSON, PROBLEMS
from app.routes import ROUTERS
from app.routes.common import COMPILE_FARMS, DISCOVER, INSPECT
from app.schemas.answers import BatchAnswer
from app.schemas.requests import BatchLine
from tiling_core import CANN_VERSION
from tiling_core.declare.operator import Operator
from tiling_core.model.catalog import CLOSED_OPERATORS, open_operators
from tiling_core.request.registry import all_operators

_ABOUT = f"""\
Before a kernel runs on an Ascend NPU, the host decides its *tiling*: which variant of the kernel,
how many cores, how much scratch memory, and a struct that tells each core its share. This service
gives the same bytes as CANN {CANN_VERSION}, with no toolkit and no NPU, and says what they mean.

Open an operator, press **Try it out** and then **Execute**. Send the same body to `/explain/{{op}}`
with `format` `svg` to see the load on each core. This project is independent of Huawei."""

_TAGS = {
    INSPECT: "Make a tiling readable.",
    DISCOVER: "What the service covers.",
    COMPILE_FARMS: "Any operator, batches, and the toolkit's own call.",
}
_TOKEN = {
    "type": "http",
    "scheme": "bearer",
    "description": "Needed where the service has ASCEND_TILING_TOKENS set.",
}
_PLATFORM_CHOICE = {
    "description": "A part's name from `GET /platforms`, or a part with figures overridden.",
    "anyOf": [{"type": "string", "examples": ["Ascend950PR_9589"]}, ref("PlatformOverride")],
}
_REFUSALS = {"get": (401, 404, 422, 500, 503), "post": (400, 401, 404, 408, 413, 422, 500, 503)}


def document(secured: bool = False, each_operator: bool = True) -> dict[str, Any]:
    """`secured` says that the service has tokens, so that the document requires one."""
    operators = all_operators() if each_operator else []
    tags = _TAGS | dict(sorted({op.group for op in operators}))
    spec = get_openapi(
        title="ascend-tiling",
        version=service_version(),
        description=_ABOUT,
        routes=[route for router in ROUTERS for route in router.routes],
        tags=[{"name": name, "description": text} for name, text in tags.items()],
        separate_input_output_schemas=False,
    )
    for operations in spec["paths"].values():
        for method, operation in operations.items():
            _complete(operation, method)
    spec["security"] = [{"token": []}] if secured else [{}, {"token": []}]
    spec["components"] = {
        "schemas": _schemas(spec["components"]["schemas"]),
        "responses": {f"Problem{status}": _refusal(status) for status in _REFUSALS["post"]},
        "securitySchemes": {"token": _TOKEN},
    }
    _add_operators(spec, operators)
    if each_operator:
        # For Swagger UI's search, to say why it finds nothing.
        covered = {op.name for op in operators}
        spec["x-not-covered"] = sorted({*open_operators(), *CLOSED_OPERATORS} - covered)
    return spec


def _complete(operation: Schema, method: str) -> None:
    summary, _, rest = operation.pop("description", operation["summary"]).partition("\n\n")
    operation.update({"summary": summary} | ({"description": rest} if rest else {}))
    for status in _REFUSALS[method]:
        operation["responses"][str(status)] = {"$ref": f"#/components/responses/Problem{status}"}
    operation["responses"] = dict(sorted(operation["responses"].items()))
    for parameter in operation.get("parameters", ()):
        parameter["schema"] = _parameter_schema(parameter)
    examples.add_to(operation)


def _parameter_schema(parameter: Schema) -> Schema:
    """A query has no null. `format` has no default either: without it, `Accept` decides."""
    schema: Schema = parameter["schema"]
    left_out = {"title", "description", "default" if parameter["name"] == "format" else ""}
    plain = schema["anyOf"][0] if "anyOf" in schema else schema
    return {key: value for key, value in plain.items() if key not in left_out}


def _refusal(status: int) -> Schema:
    codes = [f"`{code}`: {title}" for code, (own, title) in PROBLEMS.items() if own == status]
    content = {PROBLEM_JSON: {"schema": ref("Problem")}}
    return {"description": ". ".join(codes) + ".", "content": content}


def _schemas(of_routes: Schema) -> Schema:
    """Add the models that stand in lines or refusals, and drop those of FastAPI's own 422."""
    _, of_lines = TypeAdapter.json_schemas(
        [(line, "validation", TypeAdapter(line)) for line in (BatchLine, BatchAnswer)],
        ref_template="#/components/schemas/{model}",
    )
    schemas = of_routes | of_lines["$defs"] | {"PlatformChoice": _PLATFORM_CHOICE}
    return {name: schemas[name] for name in sorted(schemas) if "ValidationError" not in name}


def _add_operators(spec: Schema, operators: list[Operator]) -> None:
    """One route serves them all, so their entries refer to its parameters and answer."""
    shared, components = spec["paths"]["/tiling/{op}"]["post"], spec["components"]
    components["parameters"] = {p["name"]: p for p in shared["parameters"] if p["in"] == "query"}
    components["responses"]["Tiling"] = shared["responses"]["200"]
    shared["responses"]["200"] = {"$ref": "#/components/responses/Tiling"}
    common = {
        "parameters": [{"$ref": f"#/components/parameters/{n}"} for n in components["parameters"]],
        "responses": shared["responses"],
    }
    entries = {f"/tiling/{op.name}": {"post": operator_entry(op) | common} for op in operators}
    spec["paths"] = entries | spec["paths"]
