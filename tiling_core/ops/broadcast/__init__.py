"""The operators that are the broadcast engine and a record of `data/broadcast.json`.

Beyond the common fields, a record has `graph` (what its rows share of their `Graph`) and may have
`infer_from` (the inputs that inference reads, if not all), `key_field` (the operator's own key
field, whose value is each row's `key`) and `local_memory_reserve`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tiling_core.declare.operator import Call, Inferred, Operator
from tiling_core.engines import broadcast as engine
from tiling_core.engines.broadcast.problem import Graph, Variant, broadcast_shape, check_operands
from tiling_core.engines.broadcast.wire import CUSTOM_MODE, key_with, structs_of
from tiling_core.engines.common import try_inference
from tiling_core.model.hazards import VALUE_CHANGED
from tiling_core.ops._table import Fields, Record, load_table
from tiling_core.ops.broadcast import operands, scalars, select_rows
from tiling_core.wire.keys import KeyFields, number
from tiling_core.wire.structs import Struct

_OPERANDS = {"BiasAdd": operands.bias_add, "Ger": operands.ger, "Select": operands.select}
_RULES = {"MaskedFill": operands.masked_fill}
_CHOICES = {
    "Axpy": scalars.axpy,
    "IsClose": scalars.is_close,
    "LogAddExp": scalars.log_add_exp,
    "TruncateDiv": scalars.truncate_div,
}
_NO_CHOICE = scalars.Choice()


def _read_variants(fields: Fields) -> list[Variant]:
    rows = [{**fields["graph"], **row} for row in fields["rows"]]
    own = fields.get("key_field")
    key = key_with(number(**own, among={row["key"] for row in rows})) if own else key_with()
    return [
        Variant(
            Graph(**{name: row[name] for name in Graph._fields if name in row}),
            key,
            (row["key"],) if own else (),
            fields.get("local_memory_reserve"),
        )
        for row in rows
    ]


def _as_they_are(record: Record) -> Callable[[Call], operands.Operands]:
    names = [port.name for port in record.signature.inputs]
    inferring = len(record.fields.get("infer_from", names))

    def read(call: Call) -> operands.Operands:
        tensors = [*map(call.inputs.__getitem__, names)]
        return tensors, try_inference(call, lambda: broadcast_shape(tensors[:inferring]))

    return read


def _declare(record: Record) -> Operator[Any]:
    read_operands = _OPERANDS.get(record.name) or _as_they_are(record)
    rule, choose = _RULES.get(record.name), _CHOICES.get(record.name)
    output_name = record.signature.outputs[0].name
    has_row_copy = record.name == "Select"

    def check(call: Call) -> tuple[Any, Inferred | None]:
        if rule:
            rule(call)
        tensors, shape = read_operands(call)
        key, packed, reason = choose(call) if choose else _NO_CHOICE
        row = call.rows[0]
        if key is not None:
            row = next(row for row in call.rows if row.facts.key_values == (key,))
        inferred = None if shape is None else {output_name: (shape, row.dtypes[-1])}
        if has_row_copy and (rows := select_rows.whole_rows(call, tensors[0], tensors[1])):
            return rows, inferred
        output = call.outputs[output_name].shape if call.outputs else shape or ()
        return check_operands(call, row.facts, tensors, output, packed, reason), inferred

    variants: list[Variant] = [row.facts for row in record.rows]

    def structs_for_key(_: int, fields: KeyFields) -> Sequence[Struct]:
        mode, *values = fields.values()
        if mode == CUSTOM_MODE:
            return [select_rows.STRUCT]
        return structs_of((v.graph for v in variants if [*v.key_values] == values), mode)

    op: Operator[Any] = Operator(
        name=record.name,
        summary=record.summary,
        signature=record.signature,
        examples=record.examples,
        tag="Broadcast",
        hazards=[*engine.HAZARDS, *([VALUE_CHANGED] if choose is scalars.truncate_div else [])],
        check=check,
        templates=[engine.TEMPLATE],
        key=variants[0].key,
        structs=structs_of(variant.graph for variant in variants),
        structs_for_key=structs_for_key,
    )
    if has_row_copy:
        return replace(
            op,
            hazards=[*op.hazards, select_rows.CONDITION_MISMATCH],
            templates=[select_rows.TEMPLATE, *op.templates],
            key=select_rows.KEY,
            structs=[*op.structs, select_rows.STRUCT],
        )
    return op


OPERATORS = load_table("broadcast", _read_variants, _declare)
