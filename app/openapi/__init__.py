"""The OpenAPI document. One route serves every operator, but here each has an entry of its own."""

from typing import Any

from pydantic import BaseModel, TypeAdapter

from app import service_version
from app.openapi import answers, paths
from app.openapi.operators import ref
from app.problems import PROBLEM_JSON
from app.schemas import BatchLine, TileOptions
from tiling_core import CANN_VERSION
from tiling_core.request.registry import all_operators

_ABOUT = f"""\
Before a kernel runs on an Ascend NPU, the host decides its *tiling*: which variant of the kernel,
how many cores, how much scratch memory, and a struct that tells each core its share. This service
gives the same bytes as CANN {CANN_VERSION}, with no toolkit and no NPU, and says what they mean.

Open an operator, press **Try it out** and then **Execute**. Send the same body to `/explain/{{op}}`
with `format` `svg` to see the load on each core. This project is independent of Huawei."""

_TAGS = {
    "Inspect": "Make a tiling readable.",
    "Discover": "What the service covers.",
    "Compile farms": "Any operator, batches, and the toolkit's own call.",
}


def document(secured: bool = False, each_operator: bool = True) -> dict[str, Any]:
    """`secured` says that the service has tokens, so that the document requires one."""
    operators = all_operators() if each_operator else []
    tags = _TAGS | dict(sorted({op.group for op in operators}))
    problem = {"description": "A refusal.", "content": {PROBLEM_JSON: {"schema": ref("Problem")}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "ascend-tiling", "version": service_version(), "description": _ABOUT},
        "security": [{"token": []}] if secured else [{}, {"token": []}],
        "tags": [{"name": name, "description": text} for name, text in tags.items()],
        "paths": paths.operator_paths(operators) | paths.body_paths() | paths.discovery_paths(),
        "components": {
            "schemas": _schemas(),
            "parameters": {p["name"]: p for p in paths.query_parameters(TileOptions)},
            "responses": {"Tiling": paths.TILING_RESPONSE, "Problem": problem},
            "securitySchemes": {
                "token": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "Needed where the service has ASCEND_TILING_TOKENS set.",
                }
            },
        },
    }


def _schemas() -> dict[str, Any]:
    models = [
        model
        for name, model in vars(answers).items()
        if isinstance(model, type) and issubclass(model, BaseModel) and model is not BaseModel
        if not name.startswith("_")
    ]
    adapters: list[TypeAdapter[Any]] = [TypeAdapter(model) for model in (*models, BatchLine)]
    _, schemas = TypeAdapter.json_schemas(
        [(index, "validation", adapter) for index, adapter in enumerate(adapters)],
        ref_template="#/components/schemas/{model}",
    )
    choice = {
        "description": "A part's name from `GET /platforms`, or a part with figures overridden.",
        "anyOf": [{"type": "string", "examples": ["Ascend950PR_9589"]}, ref("PlatformOverride")],
    }
    return {**schemas["$defs"], "PlatformChoice": choice}
