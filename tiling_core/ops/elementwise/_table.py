"""An operator that is the elementwise engine and a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.records import Record, read_record
from tiling_core.declare.rules import check_rank_limit
from tiling_core.declare.signature import Row
from tiling_core.engines import elementwise as engine
from tiling_core.engines.elementwise.shapes import LOOSE_HAZARDS, RULES, Rule, run_length
from tiling_core.engines.elementwise.tiler import Elementwise, ElementwiseRow, Kernel
from tiling_core.engines.elementwise.wire import BASES
from tiling_core.engines.records import check_shapes, hazards_of, outputs_of, pick_row
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import A5
from tiling_core.model.wording import listed
from tiling_core.ops.elementwise import GROUP
from tiling_core.wire.keys import PackedKey, PlainKey
from tiling_core.wire.scalars import FLOAT, INT32, INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# The row's variant ("" where code need not choose), and what the operator's own members read.
Chosen = tuple[str, Any]

_TAIL_TYPES = {"float32": FLOAT, "int32": INT32, "int64": INT64}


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

    The base is nested under the name `member`, if there is one, and `tail` follows it. A row's
    `key` is the whole key.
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
    rows: list[ElementwiseRow]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_names("shapes", [self.shapes], RULES)
        self.check_names("base", [self.base], BASES)
        self.check_names("tail", [member.attr for member in self.tail], self.attrs)


def key_of(record: ElementwiseRecord) -> PlainKey | PackedKey:
    if record.key_fields:
        return PackedKey(*record.params)

    def meaning(key: int) -> str:
        mixes = (row.dtypes[: len(record.inputs)] for row in record.rows if row.key == key)
        return listed(dict.fromkeys(map("/".join, mixes)))

    return PlainKey({key: meaning(key) for key in sorted({row.key for row in record.rows})})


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
            chooser="the request" if record.variant_from else "the attributes",
        )
        rows.append(Row(tuple(row.dtypes), kernel))
    return rows


def _struct(record: ElementwiseRecord, tail: Sequence[Member]) -> Struct:
    base = BASES[record.base]
    head = [Member(base, record.member, "the division of the work")] if record.member else []
    copies = [copied.member() for copied in record.tail]
    return Struct(record.struct, *(head or base.members), *copies, *tail)


def tiler_of(
    record: ElementwiseRecord,
    *,
    shapes: Rule | None = None,
    choose: Callable[[Call], Chosen] | None = None,
    tail: Sequence[Member] = (),
    hazards: Sequence[Hazard] = (),
) -> Tiler[Elementwise]:
    """`shapes` replaces the record's rule, and `tail` reads what `choose` gives: `problem.own`."""
    agree, key, struct = shapes or RULES[record.shapes], key_of(record), _struct(record, tail)

    def check(call: Call) -> tuple[Elementwise, Inferred | None]:
        if record.has_shape_rules:
            check_shapes(record, call)
        tiled, inferred = agree(record, call)
        if record.max_rank:
            check_rank_limit(call.inputs[record.first_input], record.max_rank)
        elements, unit = run_length(call, tiled)
        row, own = call.rows[0], call.attrs
        if choose or record.variant_from:
            variant, own = choose(call) if choose else ("", own)
            row = pick_row(record, call, variant)
        return Elementwise(row.facts, elements, own, unit), outputs_of(record, call, row, inferred)

    loose = LOOSE_HAZARDS if record.shapes in ("loose", "first") else ()
    return Tiler(
        rows={A5: rows_of(record, key, struct)},
        check=check,
        templates=[engine.TEMPLATE],
        wires=[Wire(key, [struct])],
        hazards=[*loose, *hazards_of(record), *hazards],
    )


def declare(
    file: str | Path,
    *,
    shapes: Rule | None = None,
    choose: Callable[[Call], Chosen] | None = None,
    tail: Sequence[Member] = (),
    hazards: Sequence[Hazard] = (),
) -> Operator:
    record = read_record(ElementwiseRecord, file)
    tiler = tiler_of(record, shapes=shapes, choose=choose, tail=tail, hazards=hazards)
    return record.operator(GROUP, tiler)
