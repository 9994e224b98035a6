"""The operators that are the reduction engine and a record of `data/reduce.json`.

Beyond the common fields, a record has `struct`, and may have `member` (under which the engine's
struct is nested) and `empty_axes` (for an operator with an `axes` input). A row has the figures of
a `Kernel`, and a `variant` where attributes choose.
"""

from tiling_core.declare.operator import Call, Inferred, Operator
from tiling_core.engines import reduce as engine
from tiling_core.engines.common import check_rank_limit
from tiling_core.engines.reduce.problem import (
    MAX_RANK,
    WRONG_AXIS_REDUCED,
    Extras,
    Kernel,
    Reduction,
    reduction_of,
)
from tiling_core.engines.reduce.wire import STRUCT, key_with
from tiling_core.model.hazards import TILE_EXCEEDS_UB
from tiling_core.ops._table import Fields, Record, load_table
from tiling_core.ops.reduce import axes, kl_div
from tiling_core.wire.structs import Member, Struct

_OWN_AXES = {
    "BiasAddGrad": axes.bias_add_grad,
    "Dot": axes.dot,
    "KLDivV2": axes.kl_div,
    "ReduceMeanWithCount": axes.mean_with_count,
    "SquareSumV1": axes.square_sum,
}
_NO_EXTRAS = Extras()


def _is_kl_div(fields: Fields) -> bool:
    return "log_target" in fields.get("attrs", ())


def _read_kernels(fields: Fields) -> list[Kernel]:
    params, own = (kl_div.PARAMS, kl_div.MEMBERS) if _is_kl_div(fields) else ((), ())
    key, struct, member = key_with(*params), STRUCT, fields.get("member")
    if member:
        struct = Struct(fields["struct"], *own, Member(STRUCT, member, "the division of the work"))
    return [
        Kernel(
            min_bytes=row["min_bytes"],
            max_bytes=row["max_bytes"],
            load_buffers=row["load_buffers"],
            work_buffers=row["work_buffers"],
            result_buffers=row["result_buffers"],
            variant=row.get("variant", ""),
            key=key,
            struct=struct,
            member=member,
        )
        for row in fields["rows"]
    ]


def _declare(record: Record) -> Operator[Reduction]:
    fields = record.fields
    find_axes = _OWN_AXES.get(record.name) or axes.from_tensor(fields["empty_axes"])
    choose = kl_div.choose if _is_kl_div(fields) else None
    input_name, (output_name,) = next(iter(fields["inputs"])), fields["output"]

    def check(call: Call) -> tuple[Reduction, Inferred | None]:
        x = call.inputs[input_name]
        check_rank_limit(x, MAX_RANK)
        reduced, shape = find_axes(call, x)
        row, extras = call.rows[0], _NO_EXTRAS
        if choose:
            variant, extras = choose(call)
            row = next(row for row in call.rows if row.facts.variant == variant)
        inferred = None if shape is None else {output_name: (shape, row.dtypes[-1])}
        return reduction_of(call, row.facts, x, reduced, extras), inferred

    kernel = record.rows[0].facts
    too_large = [axes.OUTPUT_TOO_LARGE] if fields.get("empty_axes") == "attr" else []
    return Operator(
        name=record.name,
        summary=record.summary,
        tag="Reductions",
        signature=record.signature,
        examples=record.examples,
        hazards=[TILE_EXCEEDS_UB, WRONG_AXIS_REDUCED, *too_large],
        check=check,
        templates=[engine.TEMPLATE],
        key=kernel.key,
        structs=[kernel.struct],
    )


OPERATORS = load_table("reduce", _read_kernels, _declare)
