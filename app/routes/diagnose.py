"""Reading a whole fault log, and decoding with a user's own header."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from app.operations import Reply, json_reply
from app.routes.common import INSPECT
from app.schemas.answers import Decoding
from app.schemas.diagnosis import DiagnoseRequest, Diagnosis, HeaderDecodeRequest
from app.web.route import BodyRoute, BulkRoute
from tiling_core.inspect.diagnosis.report import diagnose_log
from tiling_core.inspect.own_structs import decode_with_header

log_router = APIRouter(route_class=BulkRoute, tags=[INSPECT])
header_router = APIRouter(route_class=BodyRoute, tags=[INSPECT])

_MACRO_HEADER = """BEGIN_TILING_DATA_DEF(AddCustomTilingData)
  TILING_DATA_FIELD_DEF(uint32_t, totalLength);
  TILING_DATA_FIELD_DEF(uint32_t, tileNum);
END_TILING_DATA_DEF;
"""
_PLAIN_HEADER = """constexpr int RANK = 2;
struct Cut { uint32_t each, last; };
struct MyTiling { int64_t shape[RANK]; Cut rows; };
"""


def _log(kernel: str, words: list[int], block_dim: int) -> str:
    args = ", ".join(map(hex, [0x120004400000, 0x120004600000, 0x120000A00018, *words]))
    return (
        "there is an aivec error exception, core id is 2, para base: 0x120000a00000.\n"
        f"GetArgsInfo:[AIC_INFO] args(0 to {len(words) + 2}) after execute:{args}.\n"
        f"GetArgsInfo:tilingKey = 0, print 1 Times, blockDim={block_dim}\n"
        f"[DFX_INFO]AI Core kernel execution failed, fault kernel_name={kernel}, program id=1.\n"
    )


_LOGS: dict[str, Any] = {
    "covered": {
        "summary": "An Add whose 8 shares were launched on 4 cores",
        "value": {
            "log": _log("Add_FLOAT16_high_performance_8", [16384, 8 << 32 | 2048], 4),
            "platform": "Ascend950PR_9589",
        },
    },
    "own": {
        "summary": "An operator of your own, with its header",
        "value": {
            "log": _log("AddCustom_1e04ee05_0", [8 << 32 | 16384], 8),
            "header": _MACRO_HEADER,
        },
    },
}
_DUMPS: dict[str, Any] = {
    "macros": {
        "summary": "The toolkit's macros, and hex",
        "value": {"header": _MACRO_HEADER, "tiling_data": "0040000008000000"},
    },
    "plain": {
        "summary": "Plain structs, and a list of int32",
        "value": {"header": _PLAIN_HEADER, "tiling_data": [300, 0, 512, 0, 64, 44]},
    },
}


@log_router.post(
    "/diagnose",
    operation_id="diagnose",
    response_model=Diagnosis,
    response_description="One entry for each faulting launch, in order.",
)
def diagnose(body: Annotated[DiagnoseRequest, Body(openapi_examples=_LOGS)]) -> Reply:
    """Find each fault in a log, name its key's fields and members, and say what is suspect."""
    return json_reply(diagnose_log(body))


@header_router.post(
    "/decode",
    operation_id="decodeWithHeader",
    response_model=Decoding,
    response_description="The named fields.",
)
def decode(body: Annotated[HeaderDecodeRequest, Body(openapi_examples=_DUMPS)]) -> Reply:
    """Name the fields of a dumped buffer with a struct from your own C++ header."""
    return json_reply(decode_with_header(body))
