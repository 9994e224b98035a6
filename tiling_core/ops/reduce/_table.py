"""An operator that is the reduction engine and a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.records import Record, RowRecord, read_record
from tiling_core.declare.rules import check_rank_limit
from tiling_core.declare.signature import Row
from tiling_core.engines import reduce as engine
from tiling_core.engines.elementwise.shapes import LOOSE_HAZARDS, loose, run_length
from tiling_core.engines.elementwise.tiler import Elementwise
from tiling_core.engines.records import check_shapes, outputs_of, pick_row
from tiling_core.engines.reduce.problem import (
    MAX_AXES,
    WRONG_AXIS_REDUCED,
    Axes,
    Extras,
    Kernel,
    Reduction,
    reduction_of,
)
from tiling_core.engines.reduce.wire import STRUCT, key_with
from tiling_core.model.hazards import TILE_EXCEEDS_UB, Hazard
from tiling_core.model.platforms import A5
from tiling_core.ops.reduce import GROUP, _losses
from tiling_core.ops.reduce._axes import OUTPUT_TOO_LARGE, Rule, from_tensor, whole
from tiling_core.ops.reduce._losses import Unreduced
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# Gives the row's variant ("" where code need not choose), and what the code adds to the row.
Choose = Callable[[Call, Axes], tuple[str, Extras]]

_NO_CHOICE = ("", Extras())
_NO_AXES = Axes((), None)


@dataclass(frozen=True, kw_only=True)
class ReduceRow(RowRecord):
    """The figures of a `Kernel`. `key` follows the engine's own fields."""

    min_bytes: int
    max_bytes: int
    load_buffers: int
    work_buffers: int
    result_buffers: int


@dataclass(frozen=True, kw_only=True)
class ReduceRecord(Record):
    """The engine's struct is nested in `struct` under the name `member`, if there is one.

    The input `reduces`, or else the first, is reduced over `all` axes, or those in the `input`
    named axes; `empty_axes` says what an empty list means there. A loss has `unreduced`, and with
    `identical_to_infer` its outputs are inferred only where the tensors in `equal` are identical.
    """

    struct: str
    member: str | None = None
    reduces: str | None = None
    axes: Literal["input", "all"] = "input"
    empty_axes: Literal["keep", "attr", "refuse"] = "refuse"
    identical_to_infer: bool = False
    unreduced: Unreduced | None = None
    rows: list[ReduceRow]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_names("reduces", [self.reduces or self.first_input], self.inputs)

    @property
    def all_rows(self) -> Sequence[RowRecord]:
        return [*self.rows, *(self.unreduced.rows if self.unreduced else ())]


def _rows(record: ReduceRecord, key: PackedKey, struct: Struct) -> list[Row]:
    rows = []
    for row in record.rows:
        figures = {name: each for name, each in vars(row).items() if name not in ("dtypes", "key")}
        own = record.key_values(row)
        kernel = Kernel(**figures, key=key, struct=struct, member=record.member, key_values=own)
        rows.append(Row(tuple(row.dtypes), kernel))
    return rows + (record.unreduced.dtype_rows(record, key, struct) if record.unreduced else [])


def _struct(record: ReduceRecord, head: Sequence[Member], tail: Sequence[Member]) -> Struct:
    if not record.member:
        return STRUCT
    if record.unreduced:
        return Struct(record.struct, *head, *record.unreduced.members(record.member), *tail)
    nested = Member(STRUCT, record.member, "the division of the work")
    return Struct(record.struct, *head, nested, *tail)


def _hazards(record: ReduceRecord) -> list[Hazard]:
    too_large = [OUTPUT_TOO_LARGE] if record.empty_axes == "attr" else []
    unreduced = LOOSE_HAZARDS if record.unreduced else ()
    return [TILE_EXCEEDS_UB, WRONG_AXIS_REDUCED, *too_large, *unreduced]


def _check_unreduced(
    record: ReduceRecord, call: Call, choose: Choose | None
) -> tuple[Elementwise, Inferred | None]:
    tiled, shapes = loose(record, call)
    elements, unit = run_length(call, tiled)
    variant, extras = choose(call, _NO_AXES) if choose else _NO_CHOICE
    row = pick_row(record, call, variant)
    return Elementwise(row.facts, elements, extras.own, unit), outputs_of(record, call, row, shapes)


def declare(
    file: str | Path,
    *,
    axes: Rule | None = None,
    choose: Choose | None = None,
    params: Sequence[Param] = (),
    head: Sequence[Member] = (),
    tail: Sequence[Member] = (),
) -> Operator:
    """`choose` gives the values of the key's further `params`, and of the `head` and `tail`."""
    record = read_record(ReduceRecord, file)
    find_axes = axes or (whole if record.axes == "all" else from_tensor(record.empty_axes))
    key, struct = key_with(*record.params, *params), _struct(record, head, tail)
    input_name = record.reduces or record.first_input

    def check(call: Call) -> tuple[Reduction | Elementwise, Inferred | None]:
        if record.has_shape_rules:
            check_shapes(record, call)
        if record.identical_to_infer:
            _losses.check_inference(record, call)
        if record.unreduced and call.attrs["reduction"] == "none":
            return _check_unreduced(record, call, choose)
        x = call.inputs[input_name]
        check_rank_limit(x, MAX_AXES)
        found = find_axes(call, x)
        variant, extras = choose(call, found) if choose else _NO_CHOICE
        row = pick_row(record, call, variant)
        inferred = outputs_of(record, call, row, None if found.output is None else [found.output])
        return reduction_of(call, row.facts, x, found, extras), inferred

    tiler: Tiler[Any] = Tiler(
        rows={A5: _rows(record, key, struct)},
        check=check,
        templates=_losses.TEMPLATES if record.unreduced else [engine.TEMPLATE],
        wires=[Wire(key, [struct])],
        hazards=_hazards(record),
    )
    return record.operator(GROUP, tiler)
