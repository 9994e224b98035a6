"""An operator that is the broadcast engine and a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.records import Record, RowRecord, read_record
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Template
from tiling_core.engines import broadcast as engine
from tiling_core.engines.broadcast import direct
from tiling_core.engines.broadcast.direct import Direct
from tiling_core.engines.broadcast.problem import (
    Broadcast,
    Graph,
    Variant,
    check_operands,
    pack_scalars,
)
from tiling_core.engines.broadcast.wire import key_with, structs_of
from tiling_core.engines.records import (
    Shapes,
    check_shapes,
    first_output,
    hazards_of,
    infer_shapes,
    outputs_of,
    pick_row,
    present_inputs,
)
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import A5
from tiling_core.ops.broadcast import GROUP
from tiling_core.ops.broadcast._operands import Operands
from tiling_core.wire.keys import Key, KeyFields
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


@dataclass(frozen=True, kw_only=True)
class BroadcastRow(RowRecord):
    """The figures of a `Graph`. `key` follows the engine's mode, or numbers a direct row."""

    graph_inputs: int
    graph_outputs: int = 1
    copy_order: list[int]
    min_bytes: int
    max_bytes: int
    buffers_nddma: int
    buffers_ub: int
    scalars: int = 0
    extra_buffers: int = 0
    extra_bytes: int = 0
    capacity_step: int = 0
    nddma_only: bool = False
    spread: bool = False


@dataclass(frozen=True, kw_only=True)
class BroadcastRecord(Record):
    """With `direct`, the operator uses the engine's older entry."""

    short_mode_list: bool = False
    local_memory_reserve: int | None = None
    direct: Direct | None = None
    rows: list[BroadcastRow]


class Choice(NamedTuple):
    """`variant` picks among the rows of the call's dtypes, where the record does not."""

    variant: str = ""
    scalars: bytes = b""
    reason: str = ""


# Gives the kernel's scalars from a problem that has passed the rules, so no tensor is empty.
Scalars = Callable[[Call, Broadcast], Sequence[float]]

_NO_CHOICE = Choice()


def rows_of(record: BroadcastRecord, pack_key: Callable[..., Key]) -> list[Row]:
    """Give the dtype rows, each with its `Variant` as facts."""
    rows = []
    for row in record.rows:
        graph = Graph(**{each.name: getattr(row, each.name) for each in fields(Graph)})
        own = (row.key,) if record.direct else record.key_values(row)
        variant = Variant(graph, pack_key, own, record.local_memory_reserve, row.variant)
        rows.append(Row(tuple(row.dtypes), variant))
    return rows


def structs_for_key(rows: Sequence[Row], key: KeyFields) -> list[Struct]:
    mode, *own = key.values()
    return structs_of((row.facts.graph for row in rows if [*row.facts.key_values] == own), mode)


def _entry(record: BroadcastRecord) -> tuple[list[Row], Template[Broadcast, Any], Wire]:
    if record.direct:
        struct = record.direct.layout([*record.inputs])
        plain = direct.key_for({row.key: "/".join(row.dtypes[:-1]) for row in record.rows})
        template = direct.template(struct, record.direct.workspace)
        return rows_of(record, direct.pack_key), template, Wire(plain, [struct])
    key = key_with(*record.params, short_mode_list=record.short_mode_list)
    rows = rows_of(record, key.pack)
    structs = structs_of(row.facts.graph for row in rows)
    wire = Wire(key, structs, structs_for_key=partial(structs_for_key, rows))
    return rows, engine.TEMPLATE, wire


def tiler_of(
    record: BroadcastRecord,
    *,
    operands: Callable[[Call], Operands] | None = None,
    choose: Callable[[Call], Choice] | None = None,
    scalars: Scalars | None = None,
    hazards: Sequence[Hazard] = (),
) -> Tiler[Any]:
    """`operands` is for inputs that are not simply broadcast; `choose` picks a row and scalars."""

    def check(call: Call) -> tuple[Broadcast, Inferred | None]:
        if record.has_shape_rules:
            check_shapes(record, call)
        if operands:
            tensors, shape = operands(call)
            shapes: Shapes = [shape] * len(record.outputs)
        else:
            tensors, shapes = present_inputs(record, call), infer_shapes(record, call)
        variant, packed, reason = choose(call) if choose else _NO_CHOICE
        row, given = pick_row(record, call, variant), call.outputs and first_output(record, call)
        if record.variant_from and not choose:
            reason = f"The request chooses the kernel's {row.facts.variant} variant."
        output = given.shape if given else shapes[0] if shapes else ()
        problem = check_operands(call, row.facts, tensors, output, packed, reason)
        if scalars and (values := scalars(call, problem)):
            problem.scalars = pack_scalars(*values)
        return problem, outputs_of(record, call, row, shapes)

    rows, template, wire = _entry(record)
    return Tiler(
        rows={A5: rows},
        check=check,
        templates=[template],
        wires=[wire],
        hazards=[*engine.HAZARDS, *hazards_of(record), *hazards],
    )


def declare(
    file: str | Path,
    *,
    operands: Callable[[Call], Operands] | None = None,
    choose: Callable[[Call], Choice] | None = None,
    scalars: Scalars | None = None,
    hazards: Sequence[Hazard] = (),
) -> Operator:
    record = read_record(BroadcastRecord, file)
    tiler = tiler_of(record, operands=operands, choose=choose, scalars=scalars, hazards=hazards)
    return record.operator(GROUP, tiler)
