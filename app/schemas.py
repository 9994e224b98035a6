"""The form of requests and query strings, for Pydantic and the OpenAPI document.

Pydantic reads a well-formed request straight from its bytes. Anything else goes through the strict
parser and the core's own check of form, so that every way in gives the same errors.
"""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from app import jsontext
from tiling_core.declare.examples import Request
from tiling_core.model.arith import INT64_MAX, INT64_MIN
from tiling_core.model.errors import MAX_ERRORS, Fault, refusal, refuse
from tiling_core.model.tensors import MAX_RANK
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import CORE_BOUNDS, MAX_ID_CHARACTERS, UB_BOUNDS, check_form

_T = TypeVar("_T")
_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_FIRST_FIT = Field(union_mode="left_to_right")
_FAIL_FAST = Field(fail_fast=True)

Int64 = Annotated[int, Field(ge=INT64_MIN, le=INT64_MAX)]
Cores = Annotated[int, Field(ge=CORE_BOUNDS[0], le=CORE_BOUNDS[1])]
Number = Annotated[int | float | bool | str, _FIRST_FIT]
Shape = Annotated[list[Int64], Field(max_length=MAX_RANK), _FAIL_FAST]
Value = Annotated[int | float | Annotated[list[Number], _FAIL_FAST] | bool | str, _FIRST_FIT]
AttrValue = Annotated[int | str | float | bool | Annotated[list[Number], _FAIL_FAST], _FIRST_FIT]
CaseId = Annotated[str, Field(max_length=MAX_ID_CHARACTERS)] | Int64


@with_config(_STRICT)
class PlatformOverride(TypedDict):
    """A part with some of its figures changed, such as a device with cores held back."""

    name: Annotated[str, Field(examples=["Ascend950PR_9589"])]
    aiv_cores: NotRequired[Cores | None]
    aic_cores: NotRequired[Cores | None]
    ub_bytes: NotRequired[Annotated[int, Field(ge=UB_BOUNDS[0], le=UB_BOUNDS[1])] | None]


@with_config(_STRICT)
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


@with_config(_STRICT)
class TilingRequest(TypedDict):
    """Outputs that are left out are inferred, and attributes take their defaults."""

    platform: Annotated[str | PlatformOverride, _FIRST_FIT]
    inputs: NotRequired[Tensors | None]
    outputs: NotRequired[Tensors | None]
    attrs: NotRequired[Annotated[dict[str, AttrValue | None], _FAIL_FAST] | None]
    deterministic: NotRequired[bool | None]
    cann_version: NotRequired[Annotated[str, Field(examples=["9.1.0"])] | None]


@with_config(_STRICT)
class BatchLine(TypedDict):
    """One line of a batch. `id` is echoed in its answer."""

    id: NotRequired[CaseId | None]
    op: str
    request: TilingRequest


_validate_request = TypeAdapter(TilingRequest).validator.validate_json
_validate_line = TypeAdapter(BatchLine).validator.validate_json


def read_request(body: bytes) -> Request:
    request: Request | None = _read_sound(_validate_request, body)
    return request or check_form(jsontext.parse(body))


def read_sound_line(line: bytes) -> BatchLine | None:
    """Give a batch line that is plainly well formed, or None for one that needs a closer look."""
    return _read_sound(_validate_line, line)


def _read_sound(validate: Callable[[bytes], _T], text: bytes) -> _T | None:
    try:
        value = validate(text)
    except ValidationError:
        return None
    # Pydantic silently keeps the last of a repeated name, which shows as a colon gone missing.
    return value if text.count(b":") == jsontext.encode(value).count(b":") else None


class Options(BaseModel):
    """A query string with no parameters."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class BatchOptions(Options):
    decoded: bool = Field(True, description="`false` leaves out the decoded struct.")


class TileOptions(BatchOptions):
    format: Literal["json", "bin", "words", "c"] = Field(
        "json",
        description="`bin`: the raw bytes, with the launch in `X-` headers. `words`: signed int64 "
        "words, as CANN's unit tests print them. `c`: a header for C11 and C++.",
    )
    name: str | None = Field(
        None, description="With `format=c`, the name of the constant; by default, `tiling_data`."
    )


class ExplainOptions(Options):
    format: Literal["json", "text", "svg"] = Field("json", description="`svg` draws the load.")


class PlatformFilters(Options):
    family: str | None = Field(None, description="A family, such as `Ascend910B`.")
    arch: int | None = Field(None, description="An architecture, such as 3510.")
    op: str | None = Field(None, description="Keep the parts that this operator runs on.")


_Options = TypeVar("_Options", bound=Options)


def read_options(model: type[_Options], pairs: Iterable[tuple[str, Any]]) -> _Options:
    given: dict[str, Any] = {}
    for name, value in pairs:
        if given.setdefault(name, value) != value:
            raise refuse("", f"the parameter {quote(name)} is given two values; keep one")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        details = error.errors(include_url=False)[:MAX_ERRORS]
        raise refusal(*(_option_fault(model, detail) for detail in details)) from None


def _option_fault(model: type[Options], detail: Any) -> Fault:
    name, names = detail["loc"][0] if detail["loc"] else detail["input"], [*model.model_fields]
    if name not in names:
        message = f"{quote(name)} is not a parameter of this route, which has "
        return Fault("", message + (listed(names, "and") or "none"), names)
    annotation: Any = model.model_fields[name].annotation
    allowed = annotation.__args__ if detail["type"] == "literal_error" else ()
    rule = listed(allowed) or ("true or false" if annotation is bool else "an integer")
    return Fault(
        "", f"the parameter {name} is {quote(detail['input'])}, but must be {rule}", allowed
    )
