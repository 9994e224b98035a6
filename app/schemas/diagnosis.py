"""The bodies and answers of the routes that read fault logs and users' headers."""

from typing import Annotated, Any, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from app.schemas.answers import Answer
from app.schemas.requests import STRICT, Dump, Encoding, Offset, PlatformChoice

HeaderText = Annotated[
    str, Field(description="C++ with your tiling struct, plain or as BEGIN_TILING_DATA_DEF.")
]
StructName = Annotated[str, Field(description="Which struct, where the header has several.")]


@with_config(STRICT)
class DiagnoseRequest(TypedDict):
    """`platform` is the part that ran it, and `header` is for operators that are not covered."""

    log: Annotated[str, Field(description="A whole plog, or what the console showed.")]
    platform: NotRequired[PlatformChoice | None]
    header: NotRequired[HeaderText | None]
    struct: NotRequired[StructName | None]


@with_config(STRICT)
class HeaderDecodeRequest(TypedDict):
    """A dump, and the header that declares its struct. `#include` is never followed."""

    header: HeaderText
    struct: NotRequired[StructName | None]
    tiling_data: Dump
    encoding: NotRequired[Encoding | None]
    offset: NotRequired[Offset | None]


class FaultingLaunch(Answer):
    """What cannot be known is null, and a note says what would settle it."""

    line: int = Field(description="Where the log starts to tell of the launch.")
    kernel_name: str | None
    op: str | None
    tiling_key: int | None
    key_fields: dict[str, int] | None
    block_dim: int | None
    struct: str | None
    offset: int | None = Field(description="Where the struct lies in the data that was logged.")
    decoded: dict[str, Any] | None
    notes: list[str] = Field(description='Those that start with "Suspect:" come first.')


class Diagnosis(Answer):
    faults: list[FaultingLaunch]
