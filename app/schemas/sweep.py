"""The body, query string and answer of a sweep."""

from typing import Annotated, Any, ClassVar, Literal, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from app.media import CSV, JSON, SVG, TEXT
from app.schemas.answers import Answer
from app.schemas.options import Options
from app.schemas.requests import STRICT, CaseId, Int64, PlatformChoice

_FAIL_FAST = Field(fail_fast=True)

Span = TypedDict("Span", {"from": Int64, "to": Int64, "step": NotRequired[Int64 | None]})
Values = Annotated[list[Int64], _FAIL_FAST] | Span


@with_config(STRICT)
class SweepLaunch(TypedDict):
    """`request` has no platform, and an integer in it may be an expression such as `"2 * T"`.

    A `value` or a list attribute may be a progression, `{"count", "start", "step"?}`.
    """

    id: NotRequired[CaseId | None]
    op: str
    request: dict[str, Any]


@with_config(STRICT)
class SweepRequest(TypedDict):
    """Each launch is tiled on each platform, for every mix of the variables that it uses."""

    platforms: Annotated[list[PlatformChoice], _FAIL_FAST]
    vars: NotRequired[Annotated[dict[str, Values], _FAIL_FAST] | None]
    launches: Annotated[list[SweepLaunch], _FAIL_FAST]


class SweepOptions(Options):
    FORMATS: ClassVar = {JSON: "json", TEXT: "text", CSV: "csv", SVG: "svg"}

    format: Literal["json", "text", "csv", "svg"] = Field(
        "json",
        description="`text`: a table for each launch. `csv`: a row for each point. `svg`: block "
        "dim and balance along the last variable.",
    )


class _Points(Answer):
    points: int
    ranges: list[dict[str, int | list[int]]] = Field(
        description="Runs `[first, last]` of the last variable, with the others fixed."
    )
    more_ranges: int = Field(0, description="The runs past the first 200.")


class SweptKey(_Points):
    tiling_key: int | None
    key_fields: dict[str, int]


class SweptWarning(_Points):
    code: str
    message: str = Field(description="That of the first point.")


class SweptRefusal(SweptWarning):
    pointer: str = Field(description="Into the launch's request.")


class LargestWorkspace(Answer):
    bytes: int
    at: dict[str, int] = Field(description="The first point that reaches it.")


class SweepResult(Answer):
    id: CaseId
    op: str
    platform: str
    points: int
    keys: list[SweptKey]
    refused: list[SweptRefusal]
    warnings: list[SweptWarning]
    max_workspace: LargestWorkspace | None = Field(description="Null where no point is tiled.")


class SweepSummary(Answer):
    results: list[SweepResult] = Field(description="Launch by launch, then platform by platform.")
