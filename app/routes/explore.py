"""The explorer: a page that asks only what any client may ask."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from app.routes.docs import FRESH, asset_content, asset_response

# With trusted types and no policy to make one, the browser refuses to read any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)

router = APIRouter(include_in_schema=False)


@router.get("/explore")
async def page() -> Response:
    headers = {"Content-Security-Policy": _POLICY, **FRESH}
    return Response(asset_content("explore/index.html"), media_type="text/html", headers=headers)


@router.get("/explore/")
async def page_with_slash() -> Response:
    return RedirectResponse("../explore")


# The address mirrors the folders, so that a module can import those that the two pages share.
@router.get("/docs/explore/{name}")
async def asset(name: str) -> Response:
    return asset_response(f"explore/{name}")
