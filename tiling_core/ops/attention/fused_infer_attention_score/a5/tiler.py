"""The three templates of Ascend950."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Template
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.model.platforms import A5
from tiling_core.ops.attention._flash.tile import TILE_MISMATCH
from tiling_core.ops.attention.fused_infer_attention_score.a5 import (
    empty,
    general,
    general_explain,
    general_struct,
    general_wire,
    stream_k,
    stream_k_wire,
)
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import check
from tiling_core.ops.attention.fused_infer_attention_score.a5.key import KEY
from tiling_core.ops.attention.fused_infer_attention_score.problem import LENGTHS_UNKNOWN
from tiling_core.ops.attention.fused_infer_attention_score.signature import ROWS
from tiling_core.wire.keys import KeyFields
from tiling_core.wire.structs import NO_DATA, Struct
from tiling_core.wire.wires import Wire

_STREAM_K = Template(
    name="StreamK",
    when="to heads of 128, or 192 and 128, with a causal mask or none, while the KV fits L2",
    cores="cube",
    plan=stream_k.plan,
    launch=stream_k_wire.launch,
    steps=stream_k.steps,
    shares=stream_k.shares,
    grid=stream_k.grid,
)
_GENERAL = Template(
    name="general",
    when="to the calls that StreamK leaves",
    cores="cube",
    plan=general.plan,
    launch=general_wire.launch,
    steps=general_explain.steps,
    shares=general_explain.shares,
    grid=general_explain.grid,
)


def _structs_for_key(fields: KeyFields) -> list[Struct]:
    if not fields["IsReconstructTemp"]:
        return [general_struct.STRUCT]
    may_be_graph = fields["Config"] == stream_k_wire.OTHER_CONFIG and not fields["IsFd"]
    return [stream_k_wire.STRUCT, NO_DATA] if may_be_graph else [stream_k_wire.STRUCT]


_STRUCTS = [stream_k_wire.STRUCT, general_struct.STRUCT, NO_DATA]

TILER = Tiler(
    rows={A5: ROWS[A5]},
    check=check,
    checks_past_faults=True,
    templates=[_STREAM_K, _GENERAL, empty.TEMPLATE],
    wires=[Wire(KEY, _STRUCTS, structs_for_key=_structs_for_key)],
    hazards=[LENGTHS_UNKNOWN, TILE_MISMATCH, NO_PREBUILT_KERNEL],
)
