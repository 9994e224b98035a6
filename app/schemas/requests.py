"""The form of the bodies. They are typed dicts, so that the core takes them as they are."""

from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, SkipValidation, with_config
from typing_extensions import TypedDict

from tiling_core.inspect.dumps import ENCODINGS
from tiling_core.model.arith import INT64_MAX, INT64_MIN
from tiling_core.model.tensors import MAX_RANK
from tiling_core.request.form import CORE_BOUNDS, MAX_ID_CHARACTERS, UB_BOUNDS

STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_OPEN = ConfigDict(strict=True, extra="allow")
_FIRST_FIT = Field(union_mode="left_to_right")
_FAIL_FAST = Field(fail_fast=True)

Int64 = Annotated[int, Field(ge=INT64_MIN, le=INT64_MAX)]
Cores = Annotated[int, Field(ge=CORE_BOUNDS[0], le=CORE_BOUNDS[1])]
Number = Annotated[int | float | bool | str, _FIRST_FIT]
Shape = Annotated[list[Int64], Field(max_length=MAX_RANK), _FAIL_FAST]
Value = Annotated[int | float | Annotated[list[Number], _FAIL_FAST] | bool | str, _FIRST_FIT]
AttrValue = Annotated[int | str | float | bool | Annotated[list[Number], _FAIL_FAST], _FIRST_FIT]
CaseId = Annotated[str, Field(max_length=MAX_ID_CHARACTERS)] | Int64


@with_config(STRICT)
class PlatformOverride(TypedDict):
    """A part with some of its figures changed, such as a device with cores held back."""

    name: Annotated[str, Field(examples=["Ascend950PR_9589"])]
    aiv_cores: NotRequired[Cores | None]
    aic_cores: NotRequired[Cores | None]
    ub_bytes: NotRequired[Annotated[int, Field(ge=UB_BOUNDS[0], le=UB_BOUNDS[1])] | None]


PlatformChoice = Annotated[str | PlatformOverride, _FIRST_FIT]


@with_config(STRICT)
class Tensor(TypedDict):
    """`value` is for a tensor whose content the tiler reads; `shape` may then be left out.

    `shape` is the logical one in any `format`, and `storage_shape` follows from it unless given.
    A tensor with `strides` is not covered.
    """

    shape: NotRequired[Shape | None]
    dtype: Annotated[str, Field(examples=["float16", "float32", "int32"])]
    value: NotRequired[Value | None]
    format: NotRequired[Annotated[str, Field(examples=["ND", "FRACTAL_NZ"])] | None]
    storage_shape: NotRequired[Shape | None]
    strides: NotRequired[Shape | None]


TensorOrList = Annotated[Tensor | Annotated[list[Tensor], _FAIL_FAST], _FIRST_FIT]
Tensors = Annotated[dict[str, TensorOrList | None], _FAIL_FAST]


@with_config(STRICT)
class TilingRequest(TypedDict):
    """Outputs that are left out are inferred, and attributes take their defaults."""

    platform: PlatformChoice
    inputs: NotRequired[Tensors | None]
    outputs: NotRequired[Tensors | None]
    attrs: NotRequired[Annotated[dict[str, AttrValue | None], _FAIL_FAST] | None]
    deterministic: NotRequired[bool | None]
    cann_version: NotRequired[Annotated[str, Field(examples=["9.1.0"])] | None]


@with_config(STRICT)
class BatchLine(TypedDict):
    """One line of a batch. `id` is echoed in its answer."""

    id: NotRequired[CaseId | None]
    op: str
    request: TilingRequest


Uint32 = Annotated[int, Field(ge=0, le=2**32 - 1)]
Dump = Annotated[
    str | Annotated[list[int], _FAIL_FAST], Field(description="As pasted, log prefixes and all.")
]
Encoding = Annotated[SkipValidation[str], Field(json_schema_extra={"enum": [*ENCODINGS]})]
Offset = Annotated[Uint32, Field(description="The byte at which the struct starts.")]
Key = Annotated[int | str, Field(description="A number, or a decimal or 0x string.")]


@with_config(STRICT)
class DecodeRequest(TypedDict, total=False):
    """A dump, a key or both. With a `request`, the answer lists how they differ from its tiling.

    `platform` is the part that ran it, as a key's meaning can differ by family.
    """

    tiling_data: Dump | None
    encoding: Encoding | None
    offset: Offset | None
    tiling_key: Key | None
    block_dim: Uint32 | None
    platform: PlatformChoice | None
    request: SkipValidation[TilingRequest] | None


@with_config(_OPEN)
class ToolkitTensor(TypedDict, total=False):
    """The toolkit sends more than any one tiler reads, so a member is checked when it is used."""

    shape: SkipValidation[list[int] | None]
    ori_shape: SkipValidation[list[int] | None]
    dtype: SkipValidation[str | None]
    format: SkipValidation[str | None]
    ori_format: SkipValidation[str | None]
    const_value: Any
    const_value_null_desc: Any
    is_null_output: SkipValidation[bool | None]


@with_config(_OPEN)
class ToolkitAttr(TypedDict):
    name: str
    dtype: NotRequired[Annotated[Any, Field(description="Not read: the operator declares it.")]]
    value: NotRequired[Any]
    value_null_desc: NotRequired[Any]


_ToolkitList = Annotated[list[ToolkitTensor | None], _FAIL_FAST]
ToolkitTensors = Annotated[list[ToolkitTensor | _ToolkitList | None], _FAIL_FAST]


@with_config(STRICT)
class ToolkitCall(TypedDict):
    """The arguments of the toolkit's `do_op_tiling`. Tensors are in the operator's order."""

    platform: PlatformChoice
    optype: str
    inputs: NotRequired[ToolkitTensors | None]
    outputs: NotRequired[ToolkitTensors | None]
    attrs: NotRequired[Annotated[list[ToolkitAttr | None], _FAIL_FAST] | None]
    compile_info: NotRequired[Any]
    extra_params: NotRequired[dict[str, Any] | None]
    deterministic: NotRequired[bool | None]
    cann_version: NotRequired[str | None]
    members: NotRequired[
        Annotated[bool, Field(description="Also list the members that CANN writes.")] | None
    ]
