"""What KLDivV2 adds to the reduction engine: two key fields, a member, and a choice of kernel."""

import math

from tiling_core.declare.operator import Call
from tiling_core.engines.reduce.problem import Extras
from tiling_core.model.arith import f32
from tiling_core.wire.keys import number
from tiling_core.wire.structs import FLOAT, Member

_REDUCTIONS = ("none", "mean", "sum", "batchmean")

PARAMS = (
    number("reduction", 8, "none, mean, sum or batchmean, from 0 up", range(len(_REDUCTIONS))),
    number("logTarget", 8, "the attribute log_target", range(2)),
)
MEMBERS = (Member(FLOAT, "emptyValue", "the result for an empty x; -0.1 where it is not used"),)


def choose(call: Call) -> tuple[str, Extras]:
    """Give the row's variant, and the operator's own part of the tiling."""
    reduction, log_target = call.attrs["reduction"], call.attrs["log_target"]
    shape = call.inputs["x"].shape or (1,)
    by_batch = reduction == "batchmean" and shape[0] != 0
    empty_value = f32(-0.1)
    if 0 in shape and reduction != "none":
        empty_value = 0.0 if reduction == "sum" or by_batch else math.nan
    extras = Extras(
        key_values=(_REDUCTIONS.index(reduction), int(log_target)),
        members={"emptyValue": empty_value},
        mean_factor=f32(1 / float(shape[0])) if by_batch else None,
    )
    return ("mean" if "mean" in reduction else "sum") + "_log" * log_target, extras
