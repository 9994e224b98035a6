"""FlashAttnMetadata: FlashAttn's scheduler."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Template
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import A5
from tiling_core.model.wording import counted
from tiling_core.ops.attention import GROUP
from tiling_core.ops.attention._flash import examples
from tiling_core.ops.attention.flash_attn_metadata import explain, quirks, schedule, wire
from tiling_core.ops.attention.flash_attn_metadata.problem import (
    MAX_OUTPUT_BYTES,
    Workload,
    read_workload,
    too_large,
)
from tiling_core.ops.attention.flash_attn_metadata.rules import SIGNATURE, check_rules
from tiling_core.wire.wires import Wire

_OUTPUT = "/outputs/metadata/shape"


def _check(call: Call) -> tuple[Workload, Inferred | None]:
    lengths = check_rules(call)
    if (given := call.given_output) and 4 * given.elements > MAX_OUTPUT_BYTES:
        raise too_large(_OUTPUT, f"a metadata of {given.elements} words", MAX_OUTPUT_BYTES, "bytes")
    work = read_workload(call, *lengths)
    call.warnings += quirks.find_quirks(call, work)
    words = wire.words_for(len(work.sections))
    if given and given.elements < words:
        sections = counted(len(work.sections), "section")
        raise refuse(_OUTPUT, f"metadata has {given.elements} words, but {sections} need {words}")
    # A longer tensor is normal, as callers size it for the worst case, so it is not compared.
    return work, None if given else {"metadata": ((words,), "int32")}


_TEMPLATE = Template(
    name="section stream-K",
    cores="cube",
    plan=schedule.plan,
    launch=wire.launch,
    steps=explain.steps,
    shares=explain.shares,
    grid=explain.grid,
)
_TILER = Tiler(
    rows={A5: [Row(())]},
    check=_check,
    checks_past_faults=True,
    templates=[_TEMPLATE],
    wires=[Wire(None, [wire.struct_with(1)], struct_for_data=wire.struct_for_data)],
    hazards=quirks.HAZARDS,
)

OPERATOR = Operator(
    name="FlashAttnMetadata",
    summary="FlashAttn's schedule: which core computes which blocks, and merges which rows.",
    group=GROUP,
    notes=examples.SCHEDULE_NOTES,
    signature=SIGNATURE,
    examples=examples.SCHEDULES,
    tilers=[_TILER],
)
