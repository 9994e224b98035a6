"""The launches of a recorded run."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query

from app.profiles import profile_reply
from app.routes.common import INSPECT, other_formats
from app.schemas.profile import ProfileOptions, ProfileReport
from app.web.route import BulkRoute

router = APIRouter(route_class=BulkRoute, tags=[INSPECT])

_LINES = (
    "Type,Accelerator Core,Duration(us),Block Dim,Input Shapes,Input Data Types,Input Formats,"
    "Output Shapes,Output Data Types,Output Formats",
    'RmsNorm,AI_VECTOR_CORE,9.5,21,"41,4096;4096",DT_BF16;DT_BF16,ND;ND,'
    '"41,4096;41,1",DT_BF16;FLOAT,ND;ND',
    'SwiGlu,AI_VECTOR_CORE,160.0,40,"2048,24576",DT_BF16,ND,"2048,12288",DT_BF16,ND',
    'Cast,AI_VECTOR_CORE,30.0,40,"2048,4096",DT_BF16,ND,"2048,4096",FLOAT,ND',
)
_EXAMPLES: Any = {"launches": {"summary": "Three made-up launches", "value": "\n".join(_LINES)}}


@router.post(
    "/profile",
    operation_id="profile",
    response_model=ProfileReport,
    response_description="Each distinct launch, with its tiling or the reason why it has none.",
    responses=other_formats(ProfileOptions),
)
def profile(
    body: Annotated[bytes, Body(media_type="text/csv", openapi_examples=_EXAMPLES)],
    options: Annotated[ProfileOptions, Query()],
) -> Any:
    """Tile the launches in a profiler's kernel_details.csv, and find those that leave cores idle.

    The body is that file, or msprof's `op_summary_*.csv`.
    """
    return profile_reply(body, options.platform, options.format)
