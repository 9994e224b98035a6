"""Operators that are data: a JSON record that an engine reads, checked as it loads."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from tiling_core.declare.examples import A5_PART
from tiling_core.declare.operator import Group, Operator, Tiler
from tiling_core.declare.recorded import NAMED_RULES
from tiling_core.declare.signature import Attr, AttrType, Port, Signature
from tiling_core.wire.keys import PackedKey, Param, number

# In `equal` and `identical`, the first output; its own name may be an input's too.
THE_OUTPUT = "output"

_R = TypeVar("_R", bound="Record")


@dataclass(frozen=True, kw_only=True)
class AttrRecord:
    type: AttrType
    meaning: str
    default: Any = None
    choices: list[Any] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class KeyField:
    """A parameter of a packed key. Its bits hold an index into `values`, if it has them."""

    name: str
    bits: int
    meaning: str
    values: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class RowRecord:
    """One kernel; an engine's row adds its figures.

    `dtypes` lists every input and then every output. `variant` tells apart the kernels of one mix
    of dtypes. `key` is the part of the key that the engine does not work out, as it is stored.
    """

    dtypes: list[str]
    variant: str = ""
    key: int = 0


@dataclass(frozen=True, kw_only=True)
class Record:
    """What every record says; an engine's record adds its own fields.

    `inputs` and `outputs` give each port's meaning. Of the inputs, those in `optional` may be
    absent, those in `lists` are lists, the tiler may read the value of those in `reads`, and the
    kernel reads one element of those in `read_once`, whatever their shape.

    The tensors in `equal` have one shape, as do those in `identical`, where [] also differs from
    [1]. Those in `single` have one element. `infer_from` gives the inputs that an output's shape is
    the broadcast of; any other output is shaped like the first input.

    `variant_from` names what chooses among the rows of one mix of dtypes, whose variants then read
    "reduction=mean,weight=absent": an attribute gives its value, an optional input `given` or
    `absent`, and a required one `single` or `tensor`. Without it, the operator's code chooses.

    `deduce` names, for an attribute or an input's value, the rule that finds it in a profile.

    `examples` are requests by title, on an Ascend950 unless they say otherwise. In the file,
    `every_row` holds the values that the rows share.
    """

    name: str
    summary: str
    notes: str = ""
    inputs: dict[str, str]
    outputs: dict[str, str]
    attrs: dict[str, AttrRecord] = field(default_factory=dict)
    optional: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    read_once: list[str] = field(default_factory=list)
    equal: list[str] = field(default_factory=list)
    identical: list[str] = field(default_factory=list)
    single: list[str] = field(default_factory=list)
    infer_from: dict[str, list[str]] = field(default_factory=dict)
    variant_from: list[str] = field(default_factory=list)
    key_fields: list[KeyField] = field(default_factory=list)
    unbuilt: list[str] = field(default_factory=list)
    deduce: dict[str, str] = field(default_factory=dict)
    examples: dict[str, dict[str, Any]]
    rows: Sequence[RowRecord]

    def __post_init__(self) -> None:
        for what in ("optional", "lists", "reads", "read_once"):
            self.check_names(what, getattr(self, what), self.inputs)
        for what in ("equal", "identical"):
            self.check_names(what, getattr(self, what), [*self.inputs, THE_OUTPUT])
        required = [name for name in self.inputs if name not in self.optional]
        self.check_names("single", self.single, required)
        self.check_names("infer_from", self.infer_from, self.outputs)
        for sources in self.infer_from.values():
            self.check_names("infer_from", sources, required)
        self.check_names("variant_from", self.variant_from, self.inputs | self.attrs)
        self.check_names("deduce", self.deduce, [*self.reads, *self.attrs])
        self.check_names("deduce", self.deduce.values(), NAMED_RULES)
        if self.variant_from:
            self._check_variants()

    def check_names(self, what: str, names: Iterable[str], among: Collection[str]) -> None:
        if unknown := [name for name in names if name not in among]:
            raise ValueError(f"{self.name}: {what} names {unknown}, but there are {[*among]}")

    def _check_variants(self) -> None:
        """Every request must find its row."""
        choices = [[f"{name}={word}" for word in self._words(name)] for name in self.variant_from]
        wanted, found = sorted(map(",".join, product(*choices))), defaultdict(list)
        for row in self.all_rows:
            found[tuple(row.dtypes)].append(row.variant)
        for dtypes, variants in found.items():
            if sorted(variants) != wanted:
                raise ValueError(f"{self.name}: {dtypes} has the variants {variants}, not {wanted}")

    def _words(self, name: str) -> Sequence[str]:
        if attr := self.attrs.get(name):
            return ("false", "true") if attr.type == "bool" else attr.choices
        return ("absent", "given") if name in self.optional else ("single", "tensor")

    @property
    def all_rows(self) -> Sequence[RowRecord]:
        return self.rows

    @cached_property
    def first_input(self) -> str:
        return next(iter(self.inputs))

    @cached_property
    def shape_sources(self) -> list[list[str]]:
        """The inputs that each output's shape is the broadcast of."""
        return [self.infer_from.get(name, [self.first_input]) for name in self.outputs]

    @cached_property
    def has_shape_rules(self) -> bool:
        return bool(self.equal or self.identical or self.single)

    @cached_property
    def params(self) -> list[Param]:
        """The `key_fields`, each with the values that the rows give it."""
        params, shift = [], 0
        for own in self.key_fields:
            stored = {(row.key >> shift) % (1 << own.bits) for row in self.all_rows}
            # Kernels are compiled for both values of one bit, even where a tiler sets just one.
            among = stored if own.bits > 1 else (0, 1)
            params.append(
                Param(own.name, own.bits, own.values, own.meaning)
                if own.values
                else number(own.name, own.bits, own.meaning, among)
            )
            shift += own.bits
        return params

    def key_values(self, row: RowRecord) -> tuple[int, ...]:
        """Give the value of each of the `key_fields` in a row's key."""
        return tuple(PackedKey(*self.params).read(row.key).values())

    def _input_port(self, name: str) -> Port:
        return Port(
            name,
            self.inputs[name],
            required=name not in self.optional,
            many=name in self.lists,
            reads_value=name in self.reads,
        )

    def operator(self, group: Group, *tilers: Tiler[Any]) -> Operator:
        signature = Signature(
            inputs=[*map(self._input_port, self.inputs)],
            outputs=[Port(name, meaning) for name, meaning in self.outputs.items()],
            attrs=[
                Attr(name, attr.type, attr.meaning, attr.default, tuple(attr.choices))
                for name, attr in self.attrs.items()
            ],
        )
        return Operator(
            name=self.name,
            summary=self.summary,
            notes=self.notes,
            group=group,
            signature=signature,
            tilers=tilers,
            unbuilt=self.unbuilt,
            deduce=[NAMED_RULES[rule](name) for name, rule in self.deduce.items()],
            examples={title: {"platform": A5_PART} | each for title, each in self.examples.items()},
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
