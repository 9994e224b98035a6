"""Making a tiling readable."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from app.operations import Reply, explanation_reply, json_reply
from app.routes.common import INSPECT, OperatorName, other_formats
from app.schemas.answers import Decoding, Explanation
from app.schemas.options import ExplainOptions
from app.schemas.requests import DecodeRequest, TilingRequest
from app.web.route import BodyRoute
from tiling_core.inspect.decode import decode_dump
from tiling_core.request.registry import find_operator

router = APIRouter(route_class=BodyRoute, tags=[INSPECT])


@router.post(
    "/explain/{op}",
    operation_id="explain",
    response_model=Explanation,
    response_description="The decisions and the cores' shares.",
    responses=other_formats(ExplainOptions),
)
def explain(
    op: OperatorName,
    body: Annotated[TilingRequest, Body()],
    options: Annotated[ExplainOptions, Query()],
) -> Reply:
    """Say why a tiling is what it is, and draw each core's load."""
    return explanation_reply(find_operator(op), body, options)


@router.post(
    "/decode/{op}",
    operation_id="decode",
    response_model=Decoding,
    response_description="The named fields.",
)
def decode(op: OperatorName, body: Annotated[DecodeRequest, Body()]) -> Reply:
    """Name the fields of a dumped buffer or key, and compare them with a request."""
    return json_reply(decode_dump(find_operator(op), body))
