"""Examples that need an operator, and so are made only when the document is.

An example's `x-op` is the operator that it is for; Swagger UI puts that in the path.
"""

import json
from base64 import b64encode
from typing import Any

from app.media import JSON
from tiling_core import tile
from tiling_core.request.registry import find_operator

Example = dict[str, Any]

_LOG_LINE = (
    "PrintTilingData[0]: Aligned TilingData Size: 144, data(uint32_t): "
    "0 0 0 0 0 0 0 0 0 0 0 0 0 0 103 0 0 0 300 0 40 0 5 0 64 0 44 0 163584 0 16384 0 2 0 "
    "16778496 0 "
)
_TOOLKIT_CALL = {
    "platform": "Ascend910B1",
    "optype": "DiagFlat",
    "inputs": [{"shape": [100, 3], "dtype": "float16", "format": "ND"}],
    "outputs": [{"shape": [302, 302], "dtype": "float16", "format": "ND"}],
    "attrs": [{"name": "diagonal", "dtype": "int", "value": 2}],
}


def add_to(operation: dict[str, Any]) -> None:
    content = operation.get("requestBody", {}).get("content")
    match operation["operationId"]:
        case "tile" | "explain":
            content[JSON]["examples"] = _numbered(_requests())
        case "decode":
            content[JSON]["examples"] = _numbered(_dumps())
        case "doOpTiling":
            content[JSON]["examples"] = _numbered([{"summary": "DiagFlat", "value": _TOOLKIT_CALL}])
        case "batch":
            content["text/plain"]["example"] = _batch()


def _numbered(examples: list[Example]) -> dict[str, Example]:
    return {f"example{number}": example for number, example in enumerate(examples, 1)}


def _first(name: str) -> Any:
    return next(iter(find_operator(name).examples.values()))


def _example(op: str, value: object, remark: str = "") -> Example:
    return {"summary": f"For {op}: {remark}".removesuffix(": "), "value": value, "x-op": op}


def _requests() -> list[Example]:
    names = ("DiagFlat", "Add", "ReduceSum", "FlashAttn", "FlashAttnMetadata")
    return [_example(name, _first(name)) for name in names]


def _dumps() -> list[Example]:
    own = tile("Add", **_first("Add"))
    answer = {"tiling_data": b64encode(own.tiling_data).decode(), "tiling_key": own.tiling_key}
    logged = {"tiling_data": _LOG_LINE, "request": _first("DiagFlat")}
    return [
        _example("DiagFlat", logged, "a line of the aclnn log, against its request"),
        _example("Add", answer, "the base64 and key of this service's own answer"),
        _example("FlashAttn", {"tiling_key": "0x50000"}, "a key alone"),
    ]


def _batch() -> str:
    lines = ({"id": op.lower(), "op": op, "request": _first(op)} for op in ("DiagFlat", "Add"))
    return "".join(json.dumps(line) + "\n" for line in lines)
