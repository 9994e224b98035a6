"""Swagger UI, from assets that the service serves itself."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from app import jsontext

_SCRIPT, _STYLE = "text/javascript; charset=utf-8", "text/css; charset=utf-8"
# By name: the package folder that holds it, and its media type.
_ASSETS = {
    "swagger-ui-bundle.js": ("fastapi_swagger", "resources", _SCRIPT),
    "swagger-ui.css": ("fastapi_swagger", "resources", _STYLE),
    "favicon-32x32.png": ("fastapi_swagger", "resources", "image/png"),
    "start.js": ("app.web", "static", _SCRIPT),
}
_POLICY = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'"

router = APIRouter()


@router.get("/")
async def home() -> Response:
    # Relative, like the page's own links, so that it works below a proxy's prefix.
    return RedirectResponse("docs")


@router.get("/docs")
def page() -> Response:
    html = files("app.web").joinpath("static/docs.html").read_bytes()
    return Response(html, media_type="text/html", headers={"Content-Security-Policy": _POLICY})


@router.get("/docs/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    package, folder, media_type = _ASSETS[name]
    content = files(package).joinpath(folder).joinpath(name).read_bytes()
    return Response(content, media_type=media_type, headers={"Cache-Control": "max-age=3600"})


@router.get("/openapi.json")
def openapi(request: Request) -> Response:
    secured = bool(request.app.state.settings.tokens)
    return Response(_document(secured), media_type="application/json")


@cache
def _document(secured: bool) -> bytes:
    from app.openapi import document  # It declares every operator, which most workers never need.

    return jsontext.encode(document(secured))
