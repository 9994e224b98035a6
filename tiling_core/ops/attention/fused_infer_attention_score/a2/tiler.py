"""The two templates of Ascend910B and Ascend910_93."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Template
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, SHAPE_MISMATCH
from tiling_core.model.platforms import A2, A3
from tiling_core.ops.attention.fused_infer_attention_score.a2 import (
    balanced,
    balanced_wire,
    split_fuse,
    split_fuse_explain,
    split_fuse_wire,
)
from tiling_core.ops.attention.fused_infer_attention_score.a2.check import check
from tiling_core.ops.attention.fused_infer_attention_score.problem import LENGTHS_UNKNOWN
from tiling_core.ops.attention.fused_infer_attention_score.signature import ROWS

_SPLIT_FUSE = Template(
    name="split-fuse",
    when="to the usual TND calls without rope tensors",
    cores="cube",
    plan=split_fuse.plan,
    launch=split_fuse_wire.launch,
    steps=split_fuse_explain.steps,
    shares=split_fuse_explain.shares,
    grid=split_fuse_explain.grid,
)
_BALANCED = Template(
    name="balanced",
    when="to the calls that split-fuse leaves",
    cores="cube",
    plan=balanced.plan,
    launch=balanced_wire.launch,
    steps=balanced.steps,
    shares=balanced.shares,
    grid=balanced.grid,
)

TILER = Tiler(
    rows={A2: ROWS[A2], A3: ROWS[A3]},
    check=check,
    checks_past_faults=True,
    templates=[_SPLIT_FUSE, _BALANCED],
    wires=[split_fuse_wire.WIRE, balanced_wire.WIRE],
    hazards=[LENGTHS_UNKNOWN, SHAPE_MISMATCH, NO_PREBUILT_KERNEL],
)
