"""Many tilings in one request."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.media import JSON_LINES
from app.routes.common import COMPILE_FARMS
from app.schemas.options import BatchOptions
from app.web.batches import BatchRun, read_lines
from app.web.responses import Stream
from app.web.route import BulkRoute

router = APIRouter(route_class=BulkRoute, tags=[COMPILE_FARMS])

_LINES = {"schema": {"type": "string"}}


@router.post(
    "/batch",
    operation_id="batch",
    response_class=Response,
    response_description="A `BatchAnswer` for each line, in order.",
    responses={200: {"content": {JSON_LINES: _LINES}}},
    openapi_extra={"requestBody": {"content": {"text/plain": _LINES, JSON_LINES: _LINES}}},
)
async def batch(request: Request, options: Annotated[BatchOptions, Query()]) -> Response:
    """Tile many requests, as JSON lines in and out.

    Each line is a `BatchLine`: `{"id"?, "op", "request"}`. Each answer is
    `{"index", "id"?, "result"}` or `{"index", "id"?, "error"}`.
    """
    # Common clients send everything before they read, so answering while reading would deadlock.
    lines = await read_lines(request)
    return Stream(BatchRun(lines, options.decoded, request).answers(), JSON_LINES)
