"""The query string and answer of a profile."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from app.media import CSV, JSON, TEXT
from app.schemas.answers import Answer, TilingWarning
from app.schemas.options import Options


class ProfileOptions(Options):
    FORMATS: ClassVar = {JSON: "json", TEXT: "text", CSV: "csv"}

    platform: str | None = Field(
        None,
        description="The part that ran it. Without one, the refusal lists the parts that fit.",
        json_schema_extra={"example": "Ascend910B4"},
    )
    format: Literal["json", "text", "csv"] = Field(
        "json", description="`text`: a summary for a person. `csv`: a row for each group."
    )


class ProfileGroup(Answer):
    """The launches that the file cannot tell apart. Only a tiled group has the tiling's fields."""

    op: str
    input_shapes: str = Field(description="As the file has them.")
    count: int
    time_us: float
    recorded_block_dim: int | None
    status: Literal["tiled", "not_covered", "needs_more", "refused"]
    reason: str = Field("", description="Why it is not tiled.")
    request: dict[str, Any] = Field({}, description="A body for `/tiling/{op}`, as far as known.")
    assumed: list[str] = Field([], description="What the request rests on, beyond the file.")
    tiling_key: int | None = None
    block_dim: int | None = None
    balance: float | None = Field(None, description="Null where the tiling divides no work.")
    idle_time_us: float | None = Field(
        None,
        description="`time_us * (1 - balance)`: an upper estimate of what an even split saves.",
    )
    warnings: list[TilingWarning] = Field([], description="The tiling's, and `block_dim_differs`.")


class ProfileReport(Answer):
    platform: str
    rows: int = Field(description="All of the file's rows.")
    launches: int = Field(description="The rows that ran on AI Cores. Each is in one group.")
    time_us: float
    tiled_launches: int
    tiled_time_us: float
    groups: list[ProfileGroup] = Field(description="The longest `time_us` first.")
