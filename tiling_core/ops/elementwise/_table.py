"""An operator that is the elementwise engine and a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.records import KeyField, Record, read_record
from tiling_core.declare.rules import check_rank_limit, empty_faults
from tiling_core.declare.signature import Row
from tiling_core.engines import elementwise as engine
from tiling_core.engines.common import check_element_limit
from tiling_core.engines.elementwise.tiler import Elementwise, Kernel
from tiling_core.engines.elementwise.wire import BASES
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refusal
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import A5
from tiling_core.model.wording import listed
from tiling_core.ops.elementwise import GROUP
from tiling_core.ops.elementwise._shapes import LOOSE_HAZARDS, RULES, Rule
from tiling_core.wire.keys import PackedKey, Param, PlainKey, number
from tiling_core.wire.scalars import FLOAT, INT32, INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# The row's variant ("" where a dtype has one row), and what the operator's own members read.
Chosen = tuple[str, Any]

_TAIL_TYPES = {"float32": FLOAT, "int32": INT32, "int64": INT64}


@dataclass(frozen=True, kw_only=True)
class ElementwiseRow:
    """The dtypes, the figures of a `Kernel`, its finished key, and a variant that code picks."""

    dtypes: list[str]
    min_bits: int
    max_bits: int
    buffers: int
    key: int
    variant: str = ""


@dataclass(frozen=True, kw_only=True)
class CopiedAttr:
    """A member after the engine's, which holds the attribute `attr`."""

    name: str
    type: Literal["float32", "int32", "int64"]
    meaning: str
    attr: str

    def member(self) -> Member:
        kind, attr = _TAIL_TYPES[self.type], self.attr
        return Member(kind, self.name, self.meaning, lambda figures: figures.problem.own[attr])


@dataclass(frozen=True, kw_only=True)
class ElementwiseRecord(Record):
    """`shapes` names one of the `RULES`, and `base` one of the engine's structs.

    The base is nested under the name `member`, if there is one, and `tail` follows it.
    """

    shapes: str = "input"
    max_rank: int | None = None
    workspace: int
    reserved_bytes: int = 0
    dcache_bytes: int | None = None
    struct: str
    base: str = "full"
    member: str | None = None
    tail: list[CopiedAttr] = field(default_factory=list)
    key_fields: list[KeyField] = field(default_factory=list)
    rows: list[ElementwiseRow]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_names("shapes", [self.shapes], RULES)
        self.check_names("base", [self.base], BASES)
        self.check_names("tail", [member.attr for member in self.tail], self.attrs)


def key_of(record: ElementwiseRecord) -> PlainKey | PackedKey:
    keys = sorted({row.key for row in record.rows})
    if not record.key_fields:
        inputs = {key: [row.dtypes[:-1] for row in record.rows if row.key == key] for key in keys}
        return PlainKey({key: listed(map("/".join, inputs[key])) for key in keys})
    params, shift = [], 0
    for own in record.key_fields:
        # The kernels are compiled for both values of a one-bit mode, though a tiler sets just one.
        stored = {(key >> shift) % (1 << own.bits) for key in keys} if own.bits > 1 else {0, 1}
        params.append(
            Param(own.name, own.bits, own.values, own.meaning)
            if own.values
            else number(own.name, own.bits, own.meaning, stored)
        )
        shift += own.bits
    return PackedKey(*params)


def rows_of(record: ElementwiseRecord, key: PlainKey | PackedKey, struct: Struct) -> list[Row]:
    """Give the dtype rows, each with its `Kernel` as facts."""
    rows = []
    for row in record.rows:
        kernel = Kernel(
            min_bits=row.min_bits,
            max_bits=row.max_bits,
            buffers=row.buffers,
            key=(row.key, key.read(row.key)),
            variant=row.variant,
            reserved_bytes=record.reserved_bytes,
            cache_bytes=record.dcache_bytes,
            workspace=record.workspace,
            struct=struct,
            member=record.member,
        )
        rows.append(Row(tuple(row.dtypes), kernel))
    return rows


def _struct(record: ElementwiseRecord, tail: Sequence[Member]) -> Struct:
    base = BASES[record.base]
    head = [Member(base, record.member, "the division of the work")] if record.member else []
    copies = [copied.member() for copied in record.tail]
    return Struct(record.struct, *(head or base.members), *copies, *tail)


def declare(
    file: str | Path,
    *,
    shapes: Rule | None = None,
    choose: Callable[[Call], Chosen] | None = None,
    tail: Sequence[Member] = (),
    hazards: Sequence[Hazard] = (),
) -> Operator:
    """`shapes` replaces the record's rule, and `tail` reads what `choose` gives: `problem.own`."""
    record = read_record(ElementwiseRecord, file)
    agree, key, struct = shapes or RULES[record.shapes], key_of(record), _struct(record, tail)
    names, (output_name,) = [*record.inputs], record.outputs

    def check(call: Call) -> tuple[Elementwise, Inferred | None]:
        inputs = [call.inputs[name] for name in names]
        tiled, shape = agree(call, inputs)
        if record.max_rank:
            check_rank_limit(inputs[0], record.max_rank)
        elements, unit = tiled.elements, "element"
        if elements == 0:
            raise refusal(*empty_faults(call, [tiled]))
        if BITS[tiled.dtype] == 4:
            # Two 4-bit elements are handled as one byte.
            elements, unit = ceil_div(elements, 2), "byte"
        check_element_limit(tiled, elements)
        row, own = call.rows[0], call.attrs
        if choose:
            variant, own = choose(call)
            row = next(row for row in call.rows if row.facts.variant == variant)
        inferred = None if shape is None else {output_name: (shape, row.dtypes[-1])}
        return Elementwise(row.facts, elements, own, unit), inferred

    tiler = Tiler(
        rows={A5: rows_of(record, key, struct)},
        check=check,
        templates=[engine.TEMPLATE],
        wires=[Wire(key, [struct])],
        hazards=[*(LOOSE_HAZARDS if record.shapes == "loose" else ()), *hazards],
    )
    return record.operator(GROUP, tiler)
