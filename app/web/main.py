"""The application. `ascend-tiling serve` runs it, and adds the limits on each connection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from fastapi import FastAPI

from app import openapi
from app.routes import ROUTERS
from app.settings import Settings
from app.web.errors import map_errors
from app.web.limits import Limits
from app.web.middleware import GzipMiddleware, HeadMiddleware, RoomMiddleware, TokenMiddleware
from app.web.telemetry import Metrics, TelemetryMiddleware


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    # `routes.docs` serves the document and Swagger UI, with no asset from another host.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        lifespan=_share_limits,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.openapi = cache(partial(openapi.document, bool(settings.tokens)))  # type: ignore[method-assign]
    app.state.limits, app.state.metrics = Limits(settings), Metrics()
    # In one list: an included router is searched twice, which costs as much as a tiling.
    app.router.routes += [route for router in ROUTERS for route in router.routes]
    # From the innermost to the outermost.
    app.add_middleware(GzipMiddleware)
    app.add_middleware(RoomMiddleware, app.state.limits)
    if settings.tokens:
        app.add_middleware(TokenMiddleware, settings.tokens)
    map_errors(app)
    app.add_middleware(TelemetryMiddleware, app.state.metrics)
    app.add_middleware(HeadMiddleware)
    return app


@asynccontextmanager
async def _share_limits(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    """Uvicorn hands this state to each connection."""
    yield {"limits": app.state.limits, "metrics": app.state.metrics}
