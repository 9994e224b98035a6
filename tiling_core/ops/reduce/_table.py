"""An operator that is the reduction engine and a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.records import Record, read_record
from tiling_core.declare.rules import check_rank_limit
from tiling_core.declare.signature import Row
from tiling_core.engines import reduce as engine
from tiling_core.engines.reduce.problem import (
    MAX_AXES,
    WRONG_AXIS_REDUCED,
    Extras,
    Kernel,
    Reduction,
    reduction_of,
)
from tiling_core.engines.reduce.wire import STRUCT, key_with
from tiling_core.model.hazards import TILE_EXCEEDS_UB
from tiling_core.model.platforms import A5
from tiling_core.ops.reduce import GROUP
from tiling_core.ops.reduce._axes import OUTPUT_TOO_LARGE, Rule, from_tensor
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_NO_EXTRAS = Extras()


@dataclass(frozen=True, kw_only=True)
class ReduceRow:
    """The dtypes, the figures of a `Kernel`, and a variant that code picks."""

    dtypes: list[str]
    min_bytes: int
    max_bytes: int
    load_buffers: int
    work_buffers: int
    result_buffers: int
    variant: str = ""


@dataclass(frozen=True, kw_only=True)
class ReduceRecord(Record):
    """The engine's struct is nested in `struct` under the name `member`, if there is one.

    `empty_axes` says what an empty `axes` input means, for an operator that has that input.
    """

    struct: str
    member: str | None = None
    empty_axes: Literal["keep", "attr", "refuse"] = "refuse"
    rows: list[ReduceRow]


def _rows(record: ReduceRecord, key: PackedKey, struct: Struct) -> list[Row]:
    rows = []
    for row in record.rows:
        figures = {name: value for name, value in vars(row).items() if name != "dtypes"}
        kernel = Kernel(**figures, key=key, struct=struct, member=record.member)
        rows.append(Row(tuple(row.dtypes), kernel))
    return rows


def declare(
    file: str | Path,
    *,
    axes: Rule | None = None,
    choose: Callable[[Call], tuple[str, Extras]] | None = None,
    params: Sequence[Param] = (),
    head: Sequence[Member] = (),
) -> Operator:
    """`choose` gives the row's variant, and the values of the key's `params` and of the `head`."""
    record = read_record(ReduceRecord, file)
    find_axes, key, struct = axes or from_tensor(record.empty_axes), key_with(*params), STRUCT
    if record.member:
        nested = Member(STRUCT, record.member, "the division of the work")
        struct = Struct(record.struct, *head, nested)
    input_name, (output_name,) = next(iter(record.inputs)), record.outputs

    def check(call: Call) -> tuple[Reduction, Inferred | None]:
        x = call.inputs[input_name]
        check_rank_limit(x, MAX_AXES)
        found, row, extras = find_axes(call, x), call.rows[0], _NO_EXTRAS
        if choose:
            variant, extras = choose(call)
            row = next(row for row in call.rows if row.facts.variant == variant)
        inferred = None if found.output is None else {output_name: (found.output, row.dtypes[-1])}
        return reduction_of(call, row.facts, x, found, extras), inferred

    too_large = [OUTPUT_TOO_LARGE] if record.empty_axes == "attr" else []
    tiler = Tiler(
        rows={A5: _rows(record, key, struct)},
        check=check,
        templates=[engine.TEMPLATE],
        wires=[Wire(key, [struct])],
        hazards=[TILE_EXCEEDS_UB, WRONG_AXIS_REDUCED, *too_large],
    )
    return record.operator(GROUP, tiler)
