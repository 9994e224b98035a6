"""One tiling."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from app.operations import Reply, tiling_reply
from app.routes.common import COMPILE_FARMS, OperatorName, other_formats
from app.schemas.answers import Tiling
from app.schemas.options import TileOptions
from app.schemas.requests import TilingRequest
from app.web.route import BodyRoute
from tiling_core.request.registry import find_operator

router = APIRouter(route_class=BodyRoute, tags=[COMPILE_FARMS])


@router.post(
    "/tiling/{op}",
    operation_id="tile",
    response_model=Tiling,
    response_description="The tiling.",
    responses=other_formats(TileOptions),
)
def tile(
    op: OperatorName,
    body: Annotated[TilingRequest, Body()],
    options: Annotated[TileOptions, Query()],
) -> Reply:
    """Tile any operator, spelled as LinSpace, lin_space or linspace."""
    return tiling_reply(find_operator(op), body, options)
