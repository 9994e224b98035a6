"""Operators that are data: a JSON record that an engine reads, checked as it loads."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from tiling_core.declare.examples import A5_PART
from tiling_core.declare.operator import Group, Operator, Tiler
from tiling_core.declare.signature import Attr, AttrType, Port, Signature

_R = TypeVar("_R", bound="Record")


@dataclass(frozen=True, kw_only=True)
class AttrRecord:
    type: AttrType
    meaning: str
    default: Any = None
    choices: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class KeyField:
    """A parameter of a packed key. Its bits hold an index into `values`, if it has them."""

    name: str
    bits: int
    meaning: str
    values: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Record:
    """What every record says; an engine's record adds its own fields, and `rows`.

    `inputs` and `outputs` give each port's meaning, and `reads` names the inputs whose value the
    tiler may read. `example` is a request without its platform. In the file, `every_row` holds the
    values that the rows share.
    """

    name: str
    summary: str
    inputs: dict[str, str]
    outputs: dict[str, str]
    attrs: dict[str, AttrRecord] = field(default_factory=dict)
    reads: list[str] = field(default_factory=list)
    unbuilt: list[str] = field(default_factory=list)
    example: dict[str, Any]

    def __post_init__(self) -> None:
        self.check_names("reads", self.reads, self.inputs)

    def check_names(self, what: str, names: Sequence[str], among: dict[str, Any]) -> None:
        if unknown := [name for name in names if name not in among]:
            raise ValueError(f"{self.name}: {what} names {unknown}, but there are {[*among]}")

    def operator(self, group: Group, *tilers: Tiler[Any]) -> Operator:
        signature = Signature(
            inputs=[
                Port(name, meaning, reads_value=name in self.reads)
                for name, meaning in self.inputs.items()
            ],
            outputs=[Port(name, meaning) for name, meaning in self.outputs.items()],
            attrs=[
                Attr(name, attr.type, attr.meaning, attr.default, tuple(attr.choices))
                for name, attr in self.attrs.items()
            ],
        )
        return Operator(
            name=self.name,
            summary=self.summary,
            group=group,
            signature=signature,
            tilers=tilers,
            unbuilt=self.unbuilt,
            examples={"Typical": {"platform": A5_PART, **self.example}},
        )


def read_record(kind: type[_R], file: str | Path) -> _R:
    """Read a record's file, or the one that lies beside an operator's module."""
    path = Path(file).with_suffix(".json")
    fields = json.loads(path.read_bytes())
    shared = fields.pop("every_row", {})
    fields["rows"] = [shared | row for row in fields["rows"]]
    record: _R = _typed(kind, fields, path.name)
    return record


_hints = cache(get_type_hints)


def _typed(hint: Any, value: Any, place: str) -> Any:
    """Build the annotated type from JSON data, or raise with the place that does not fit it."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is Any or (origin is Literal and value in arguments):
        return value
    if origin is UnionType:
        return None if value is None else _typed(arguments[0], value, place)
    if dataclasses.is_dataclass(hint) and type(value) is dict:
        return _built(hint, value, place)
    if type(value) is not origin:
        raise ValueError(f"{place} is {value!r}, but must be {hint}")
    if origin is list:
        return [_typed(arguments[0], item, f"{place}/{n}") for n, item in enumerate(value)]
    if origin is dict:
        return {key: _typed(arguments[1], item, f"{place}/{key}") for key, item in value.items()}
    return value


def _built(kind: Any, value: dict[str, Any], place: str) -> Any:
    hints = _hints(kind)
    fields = {
        key: _typed(hints.get(key, Any), item, f"{place}/{key}") for key, item in value.items()
    }
    try:
        return kind(**fields)
    except TypeError as error:
        raise ValueError(f"{place}: {error}") from None
