"""Query strings."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.media import BINARY, JSON, SVG, TEXT
from app.schemas.faults import as_rule
from tiling_core.model.errors import MAX_ERRORS, Fault, refusal, refuse
from tiling_core.model.wording import listed, quote

_RULES = {"bool_parsing": "true or false", "int_parsing": "an integer"}


class Options(BaseModel):
    """A query string with no parameters.

    `FORMATS` gives the `format` that each media type in `Accept` asks for, the default first.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)
    FORMATS: ClassVar[Mapping[str, str]] = {}


class BatchOptions(Options):
    decoded: bool = Field(True, description="`false` leaves out the decoded struct.")


class TileOptions(BatchOptions):
    FORMATS: ClassVar = {JSON: "json", BINARY: "bin", TEXT: "words"}

    format: Literal["json", "bin", "words", "c"] = Field(
        "json",
        description="`bin`: the raw bytes, with the launch in `X-` headers. `words`: signed int64 "
        "words, as CANN's unit tests print them. `c`: a header for C11 and C++.",
    )
    name: str | None = Field(
        None, description="With `format=c`, the name of the constant; by default, `tiling_data`."
    )


class ExplainOptions(Options):
    FORMATS: ClassVar = {JSON: "json", TEXT: "text", SVG: "svg"}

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
    if detail["type"] == "missing":
        return Fault("", f"this route needs the parameter {name}")
    field = model.model_fields[name]
    allowed = get_args(field.annotation) if detail["type"] == "literal_error" else ()
    rule = listed(allowed) or _RULES.get(detail["type"]) or as_rule(detail["msg"])
    message = f"the parameter {name} is {quote(detail['input'])}, but must be {rule}"
    return Fault("", message, allowed)
