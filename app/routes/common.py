"""What several routes declare alike. A handler's docstring starts with its summary."""

from typing import Annotated, Any

from fastapi import Path

from app.schemas.options import Options

INSPECT, DISCOVER, COMPILE_FARMS = "Inspect", "Discover", "Compile farms"

OperatorName = Annotated[
    str,
    Path(
        description="One of the operators of `GET /ops`.", json_schema_extra={"example": "DiagFlat"}
    ),
]


def other_formats(options: type[Options]) -> dict[int | str, dict[str, Any]]:
    """Declare the media types that a route answers in, beside its default."""
    _, *others = options.FORMATS
    return {200: {"content": {name: {"schema": {"type": "string"}} for name in others}}}
