"""The routes that describe the service."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from app import service_version
from app.operations import json_reply
from app.routes.common import DISCOVER, OperatorName
from app.schemas import answers
from app.schemas.options import Options, PlatformFilters
from app.web.reading import options_of
from app.web.responses import Whole
from app.web.telemetry import METRICS_TYPE
from tiling_core import CANN_VERSION
from tiling_core.inspect import describe

router = APIRouter(tags=[DISCOVER])

PartName = Annotated[
    str,
    Path(
        description="A part, in any case, with or without `Ascend`.",
        json_schema_extra={"example": "Ascend910B1"},
    ),
]


def _get(
    path: str, operation_id: str, answer: type, options: type[Options] = Options
) -> Callable[[Callable[..., Response]], Callable[..., Response]]:
    """Declare a route that refuses a parameter that is unknown, or given two values."""

    async def check_query(request: Request) -> None:
        options_of(options, request.scope)

    checks = [Depends(check_query)]
    return router.get(path, operation_id=operation_id, response_model=answer, dependencies=checks)


@router.get(
    "/healthz",
    operation_id="getHealth",
    response_model=answers.Health,
    openapi_extra={"security": []},
)
async def health() -> Response:
    """Say that the service is alive."""
    return Whole(json_reply({"status": "ok"}))


@_get("/ops", "listOps", answers.OperatorList)
def list_operators() -> Response:
    """List the operators."""
    return Whole(json_reply(describe.list_operators()))


@_get("/ops/{op}", "getOp", answers.OperatorDetail)
def describe_operator(op: OperatorName) -> Response:
    """Describe an operator, its key and its structs."""
    return Whole(json_reply(describe.describe_operator(op)))


@_get("/platforms", "listPlatforms", answers.PlatformList, PlatformFilters)
def list_platforms(filters: Annotated[PlatformFilters, Query()]) -> Response:
    """List the parts."""
    return Whole(json_reply(describe.list_platforms(filters.family, filters.arch, filters.op)))


@_get("/platforms/{name}", "getPlatform", answers.PlatformDetail)
def describe_platform(name: PartName) -> Response:
    """Describe a part, and list its operators."""
    return Whole(json_reply(describe.describe_platform(name)))


@_get("/version", "getVersion", answers.Version)
def version() -> Response:
    """Give the versions of the service and of CANN."""
    return Whole(json_reply({"version": service_version(), "cann_version": CANN_VERSION}))


@router.get(
    "/metrics",
    operation_id="getMetrics",
    response_class=Response,
    response_description="Prometheus text.",
    responses={200: {"content": {METRICS_TYPE: {"schema": {"type": "string"}}}}},
)
def metrics(request: Request) -> Response:
    """Give the metrics."""
    return Whole(request.app.state.metrics.render())
