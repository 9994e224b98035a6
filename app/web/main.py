"""The application: `uvicorn --factory app.web.main:create_app`."""

from typing import NoReturn

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from app.settings import Settings
from app.web import discover, docs
from app.web.endpoints import body_routes
from app.web.gate import Gate
from app.web.telemetry import Metrics


def create_app(settings: Settings | None = None) -> ASGIApp:
    settings, metrics = settings or Settings(), Metrics()
    # The OpenAPI document has an entry for each operator, so `app.openapi` makes it instead.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.settings, app.state.metrics = settings, metrics
    app.include_router(discover.router)
    app.include_router(docs.router)
    app.add_exception_handler(HTTPException, _leave_to_gate)
    app.add_exception_handler(Exception, _leave_to_gate)
    return Gate(body_routes(settings, metrics), app, settings, metrics)


async def _leave_to_gate(_: Request, error: Exception) -> NoReturn:
    raise error
