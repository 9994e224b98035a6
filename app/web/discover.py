"""The routes that describe the service."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from app import service_version
from app.operations import Reply, json_reply
from app.schemas import Options, PlatformFilters
from app.web.exchange import options_of
from tiling_core import CANN_VERSION
from tiling_core.inspect import describe


async def _no_options(request: Request) -> None:
    options_of(Options, request.scope)


async def _filters(request: Request) -> PlatformFilters:
    return options_of(PlatformFilters, request.scope)


def respond(reply: Reply) -> Response:
    return Response(reply.body, media_type=reply.media_type, headers=dict(reply.headers))


router = APIRouter()
_PLAIN: dict[str, Any] = {"dependencies": [Depends(_no_options)]}


@router.get("/platforms")
def list_platforms(filters: Annotated[PlatformFilters, Depends(_filters)]) -> Response:
    return respond(json_reply(describe.list_platforms(filters.family, filters.arch, filters.op)))


@router.get("/platforms/{name}", **_PLAIN)
def describe_platform(name: str) -> Response:
    return respond(json_reply(describe.describe_platform(name)))


@router.get("/ops", **_PLAIN)
def list_operators() -> Response:
    return respond(json_reply(describe.list_operators()))


@router.get("/ops/{op}", **_PLAIN)
def describe_operator(op: str) -> Response:
    return respond(json_reply(describe.describe_operator(op)))


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def health() -> Response:
    return respond(json_reply({"status": "ok"}))


@router.get("/version", **_PLAIN)
def version() -> Response:
    return respond(json_reply({"version": service_version(), "cann_version": CANN_VERSION}))


@router.get("/metrics")
def metrics(request: Request) -> Response:
    return respond(request.app.state.metrics.render())
