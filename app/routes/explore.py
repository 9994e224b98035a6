"""The explorer: a page that asks only what any client may ask."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from app.routes.docs import FRESH

# With trusted types and no policy to make one, the browser refuses to read any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}

router = APIRouter(include_in_schema=False)


@router.get("/explore")
async def page() -> Response:
    headers = {"Content-Security-Policy": _POLICY, **FRESH}
    return Response(_files()["index.html"], media_type="text/html", headers=headers)


@router.get("/explore/")
async def page_with_slash() -> Response:
    return RedirectResponse("../explore")


# The address mirrors the folders, so that a module can import those that the two pages share.
@router.get("/docs/explore/{name}")
async def asset(name: str) -> Response:
    media_type = _MEDIA_TYPES.get(PurePath(name).suffix)
    if not media_type or name not in _files():
        raise HTTPException(404)
    return Response(_files()[name], media_type=media_type, headers=FRESH)


@cache
def _files() -> dict[str, bytes]:
    folder = files("app").joinpath("static/explore")
    return {file.name: file.read_bytes() for file in folder.iterdir()}
