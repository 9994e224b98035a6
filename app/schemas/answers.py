"""The form of the answers. The core writes them, and the tests hold it to these models."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.schemas.requests import CaseId, TilingRequest


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Fault(Answer):
    pointer: str = Field(description="A JSON pointer into the body; empty for the path or query.")
    message: str
    allowed: list[str | int] = Field([], description="The legal values, where they are few.")


class Problem(Answer):
    """An RFC 9457 problem document. `errors` has the root cause first."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    errors: list[Fault]


class TilingWarning(Answer):
    """The bytes are CANN's, but something is wrong with them or with the launch."""

    code: str
    message: str


class PlatformUsed(Answer):
    name: str
    aic_cores: int
    aiv_cores: int
    ub_bytes: int


class Output(Answer):
    shape: list[int]
    dtype: str
    format: str = "ND"


class _Launch(Answer):
    tiling_key: int | None = Field(description="Which compiled variant of the kernel runs.")
    block_dim: int | None = Field(description="How many cores are launched.")
    schedule_mode: int | None = Field(description="1 where they must be scheduled together.")
    local_memory_size: int
    workspaces: list[int] = Field(description="Bytes of device scratch memory.")
    warnings: list[TilingWarning]


class Tiling(_Launch):
    op: str
    cann_version: str
    platform: PlatformUsed
    key_fields: dict[str, int] = Field(description="A packed key's template parameters.")
    tiling_data: str = Field(description="The struct's bytes, in base64.")
    struct: str | None = Field(description="Null for a launch without tiling data.")
    decoded: dict[str, Any] = Field({}, description="The struct's members, by CANN's names.")
    outputs: dict[str, Output | list[Output]]


class BatchAnswer(Answer):
    """One line of the answer to a batch, with either `result` or `error`."""

    index: int
    id: CaseId | None = None
    result: Tiling | None = None
    error: Problem | None = None


class CoreWork(Answer):
    core: int
    work: int


class DeclinedTemplate(Answer):
    template: str
    reason: str


class Explanation(Answer):
    template: str
    declined: list[DeclinedTemplate] = Field(description="The templates that were tried first.")
    steps: list[str]
    unit: str
    total_work: int
    cores_available: int
    cores: list[CoreWork] = Field(description="The cores that get work, read from the tiling data.")
    balance: float | None = Field(description="total_work / (cores_available * the largest work).")
    warnings: list[TilingWarning]


class Difference(Answer):
    field: str
    got: int | float | str
    expected: int | float | str | None


class Decoding(Answer):
    struct: str | None = Field(description="Null where neither key nor data tells it.")
    decoded: dict[str, Any] | None = Field(description="Null where no data was given.")
    key_fields: dict[str, int]
    trailing_bytes: int
    encoding: str = Field("", description="How the data was read.")
    offset: int = Field(0, description="Where in the data the struct was found.")
    differences: list[Difference] = Field([], description="Present where `request` was given.")
    kernel_name: str = Field("", description="This and the next two are present where a log tells.")
    tiling_key: int = 0
    block_dim: int = 0
    notes: list[str] = Field([], description="Present with a fault's log, or a header.")


class WrittenMember(Answer):
    name: str
    offset: int
    format: str = Field(description="Its type for Python's `struct` module, such as `<q`.")


class RunInfo(_Launch):
    tiling_data: str = Field(description="The struct's bytes, in hex.")
    tiling_cond: Literal[0]
    aicpu_block_dim: Literal[0]
    clear_atomic: Literal[True]
    members: list[WrittenMember] = Field([], description="Present where the call asked for them.")


class Platform(PlatformUsed):
    family: str
    arch: int
    split_cores: bool
    l1_bytes: int
    l0a_bytes: int
    l0b_bytes: int
    l0c_bytes: int
    l2_bytes: int
    system_workspace_bytes: int


class PlatformList(Answer):
    platforms: list[Platform]


class PlatformDetail(Platform):
    ops: list[str]


class OperatorSummary(Answer):
    name: str
    summary: str
    families: list[str]
    group: str


class OperatorList(Answer):
    ops: list[OperatorSummary]


class OperatorDetail(OperatorSummary):
    notes: str = Field(description="Markdown.")
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    attrs: list[dict[str, Any]]
    dtype_rows: dict[str, list[dict[str, Any]]] = Field(description="By family.")
    closed_families: list[str] = Field(description="Where CANN tiles it with closed code.")
    unbuilt_families: list[str] = Field(description="Where its open tiler is not covered here.")
    key_fields: list[dict[str, Any]] = Field(description="The parameters of the first packed key.")
    keys: list[dict[str, Any]] = Field(description="The plain keys, where the key is not packed.")
    structs: list[dict[str, Any]]
    tilers: list[dict[str, Any]] = Field(description="The templates and keys, by family.")
    warnings: list[dict[str, str]]
    examples: list[TilingRequest]
    example_titles: list[str]


class Health(Answer):
    status: Literal["ok"]


class Version(Answer):
    version: str
    cann_version: str
