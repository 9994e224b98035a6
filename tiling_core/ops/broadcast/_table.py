"""An operator that is the broadcast engine and a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.records import KeyField, Record, read_record
from tiling_core.declare.signature import Row
from tiling_core.engines import broadcast as engine
from tiling_core.engines.broadcast.problem import Broadcast, Graph, Variant, check_operands
from tiling_core.engines.broadcast.wire import key_with, structs_of
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import A5
from tiling_core.ops.broadcast import GROUP
from tiling_core.ops.broadcast._operands import Operands, stretched
from tiling_core.wire.keys import KeyFields, PackedKey, number
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


@dataclass(frozen=True, kw_only=True)
class BroadcastRow:
    """The dtypes, the figures of a `Graph`, and the value of the operator's own key field."""

    dtypes: list[str]
    graph_inputs: int
    copy_order: list[int]
    min_bytes: int
    max_bytes: int
    buffers_nddma: int
    buffers_ub: int
    scalars: int = 0
    extra_buffers: int = 0
    extra_bytes: int = 0
    nddma_only: bool = False
    spread: bool = False
    key: int | None = None


@dataclass(frozen=True, kw_only=True)
class BroadcastRecord(Record):
    """`infer_from` names the inputs that inference reads, if not all."""

    infer_from: list[str] = field(default_factory=list)
    key_fields: list[KeyField] = field(default_factory=list)
    local_memory_reserve: int | None = None
    rows: list[BroadcastRow]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_names("infer_from", self.infer_from, self.inputs)


class Choice(NamedTuple):
    """`key` picks among the rows of the call's dtypes; None takes the first."""

    key: int | None = None
    scalars: bytes = b""
    reason: str = ""


_NO_CHOICE = Choice()


def rows_of(record: BroadcastRecord, key: PackedKey) -> list[Row]:
    """Give the dtype rows, each with its `Variant` as facts."""
    rows = []
    for row in record.rows:
        graph = Graph(**{name: getattr(row, name) for name in Graph._fields})
        own = () if row.key is None else (row.key,)
        rows.append(Row(tuple(row.dtypes), Variant(graph, key, own, record.local_memory_reserve)))
    return rows


def structs_for_key(rows: Sequence[Row], fields: KeyFields) -> list[Struct]:
    mode, *own = fields.values()
    return structs_of((row.facts.graph for row in rows if [*row.facts.key_values] == own), mode)


def declare(
    file: str | Path,
    *,
    operands: Callable[[Call], Operands] | None = None,
    choose: Callable[[Call], Choice] | None = None,
    hazards: Sequence[Hazard] = (),
) -> Operator:
    """`operands` is for inputs that are not simply broadcast; `choose` picks a row and scalars."""
    record = read_record(BroadcastRecord, file)
    used = {row.key for row in record.rows if row.key is not None}
    key = key_with(*(number(own.name, own.bits, own.meaning, used) for own in record.key_fields))
    rows, names, (output_name,) = rows_of(record, key), [*record.inputs], record.outputs
    inferring = record.infer_from or names

    def check(call: Call) -> tuple[Broadcast, Inferred | None]:
        tensors, shape = operands(call) if operands else stretched(call, names, inferring)
        own, scalars, reason = choose(call) if choose else _NO_CHOICE
        row = call.rows[0]
        if own is not None:
            row = next(row for row in call.rows if row.facts.key_values == (own,))
        inferred = None if shape is None else {output_name: (shape, row.dtypes[-1])}
        output = call.outputs[output_name].shape if call.outputs else shape or ()
        return check_operands(call, row.facts, tensors, output, scalars, reason), inferred

    structs = structs_of(row.facts.graph for row in rows)
    tiler = Tiler(
        rows={A5: rows},
        check=check,
        templates=[engine.TEMPLATE],
        wires=[Wire(key, structs, structs_for_key=lambda fields: structs_for_key(rows, fields))],
        hazards=[*engine.HAZARDS, *hazards],
    )
    return record.operator(GROUP, tiler)
