"""Swagger UI, from assets that the service serves itself."""

from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath
from threading import Lock

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from app import jsontext
from app.media import JSON

POLICY = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'"
# After an upgrade, an old module must not meet a new one.
FRESH = {"Cache-Control": "no-cache"}

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".png": "image/png"}
_FROM_SWAGGER = ("swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png")
_one_at_a_time = Lock()

router = APIRouter(include_in_schema=False)


# Redirects are relative, like the page's own links, so that they work below a proxy's prefix.
@router.get("/")
async def home() -> Response:
    return RedirectResponse("docs")


@router.get("/docs/")
async def page_with_slash() -> Response:
    return RedirectResponse("../docs")


@router.get("/docs")
def page() -> Response:
    html = files("app").joinpath("static/docs.html").read_bytes()
    return Response(html, media_type="text/html", headers={"Content-Security-Policy": POLICY})


@router.get("/docs/{name}")
async def asset(name: str) -> Response:
    return asset_response(name)


def asset_response(name: str) -> Response:
    """Give a script, style or picture of either page, by its path below `static`."""
    media_type = _MEDIA_TYPES.get(PurePath(name).suffix)
    if not media_type or name not in _assets():
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=3600"} if name in _FROM_SWAGGER else FRESH
    return Response(asset_content(name), media_type=media_type, headers=headers)


@router.get("/openapi.json")
def openapi(request: Request) -> Response:
    with _one_at_a_time:
        return Response(_document(request.app), media_type=JSON)


@cache
def _assets() -> dict[str, Traversable]:
    swagger = files("fastapi_swagger").joinpath("resources")
    static = files("app").joinpath("static")
    own = {file.name: file for file in static.iterdir()}
    own |= {f"explore/{file.name}": file for file in static.joinpath("explore").iterdir()}
    return own | {name: swagger.joinpath(name) for name in _FROM_SWAGGER}


@cache
def asset_content(name: str) -> bytes:
    return _assets()[name].read_bytes()


@lru_cache(maxsize=1)
def _document(app: FastAPI) -> bytes:
    return jsontext.encode(app.openapi())
