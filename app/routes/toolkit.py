"""The call of the CANN toolkit."""

from typing import Annotated

from fastapi import APIRouter, Body

from app.operations import Reply, json_reply
from app.routes.common import COMPILE_FARMS
from app.schemas.answers import RunInfo
from app.schemas.requests import ToolkitCall
from app.web.route import BodyRoute
from tiling_core.flows import toolkit

router = APIRouter(route_class=BodyRoute, tags=[COMPILE_FARMS])


@router.post(
    "/compat/do_op_tiling",
    operation_id="doOpTiling",
    response_model=RunInfo,
    response_description="What the toolkit's function returns, with the data in hex.",
)
def do_op_tiling(body: Annotated[ToolkitCall, Body()]) -> Reply:
    """Answer the call that the CANN toolkit makes to do_op_tiling."""
    return json_reply(toolkit.do_op_tiling(body))
