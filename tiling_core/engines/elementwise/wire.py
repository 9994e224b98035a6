"""The elementwise engine's structs: writing a plan into them, and reading shares back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tiling_core.declare.operator import Launch, Readback
from tiling_core.engines.common import local_memory
from tiling_core.engines.elementwise.tiler import GRANULE, Elementwise, Plan
from tiling_core.model.arith import ceil_div, cut, round_up, runs
from tiling_core.model.hazards import WarningItem
from tiling_core.wire.structs import FLOAT, INT32, INT64, UINT64, Member, Struct

_ELEMENTS = Member(INT64, "dim0", "elements in all")
_CORES = Member(INT32, "coreNum", "cores that the work is offered to; block dim may be lower")
_CHUNK = Member(INT32, "ubFormer", "elements in one pass through the UB")
_RUN = Member(INT64, "blockFormer", "elements on each core but the last")
_PASSES = (
    Member(INT64, "ubLoopOfFormerBlock", "passes on each core but the last"),
    Member(INT64, "ubLoopOfTailBlock", "passes on the last core"),
    Member(INT64, "ubTailOfFormerBlock", "elements in the last pass of each core but the last"),
    Member(INT64, "ubTailOfTailBlock", "elements in the last pass of the last core"),
    Member(INT64, "elemNum", "elements that one buffer holds"),
)


class Layout(NamedTuple):
    struct: Struct
    write: Callable[[Elementwise, Plan], dict[str, Any]]


def _short(problem: Elementwise, plan: Plan) -> dict[str, Any]:
    return {"dim0": problem.elements, "coreNum": plan.worthwhile, "ubFormer": plan.chunk}


def _flat(problem: Elementwise, plan: Plan) -> dict[str, Any]:
    passes, rest = cut(plan.split.per_core, plan.chunk)
    last_passes, last_rest = cut(plan.split.last, plan.chunk)
    return {
        "dim0": problem.elements,
        "ubFormer": plan.chunk,
        "blockFormer": plan.split.per_core,
        "ubLoopOfFormerBlock": passes,
        "ubLoopOfTailBlock": last_passes,
        "ubTailOfFormerBlock": rest,
        "ubTailOfTailBlock": last_rest,
        "elemNum": plan.chunk,
    }


def _full(problem: Elementwise, plan: Plan) -> dict[str, Any]:
    members = _flat(problem, plan)
    members.update(coreNum=plan.worthwhile, blockNum=plan.split.cores, scheMode=1)
    return members


LAYOUTS = {
    "full": Layout(
        Struct(
            "EleBaseTilingData",
            _ELEMENTS,
            _CORES,
            _CHUNK,
            _RUN,
            Member(INT64, "blockNum", "cores used"),
            *_PASSES,
            Member(UINT64, "scheMode", "always 1"),
        ),
        _full,
    ),
    "short": Layout(Struct("EleBaseTilingData16B", _ELEMENTS, _CORES, _CHUNK), _short),
    "scalars": Layout(
        Struct(
            "EleBaseTilingData32B",
            _ELEMENTS,
            _CORES,
            _CHUNK,
            Member(FLOAT, "scalarData", "the kernel's scalars; upstream declares raw bytes", (4,)),
        ),
        _short,
    ),
    "flat": Layout(
        Struct("FlatTilingData", _ELEMENTS, _RUN, _CHUNK._replace(type=INT64), *_PASSES), _flat
    ),
}


def launch(problem: Elementwise, plan: Plan) -> Launch:
    kernel = problem.kernel
    members = kernel.layout(problem, plan)
    if kernel.member:
        members = {kernel.member: members}
    members.update(problem.tail)
    warnings: list[WarningItem] = []
    local = local_memory(plan.platform, kernel.cache_bytes, warnings) if kernel.cache_bytes else 0
    key, fields = kernel.key
    cores, workspaces = plan.split.cores, [kernel.workspace]
    return Launch((key, {**fields}), cores, workspaces, kernel.struct, members, warnings, 0, local)


def shares(problem: Elementwise, tiling: Readback) -> list[int]:
    members = tiling.decoded.get(problem.kernel.member or "", tiling.decoded)
    cores, chunk = tiling.block_dim or 0, members["ubFormer"]
    if "blockFormer" not in members:
        # With the short layouts, the kernel works the runs out for itself.
        each = round_up(ceil_div(members["dim0"], members["coreNum"]), GRANULE)
        return runs(cores, each, members["dim0"] - (cores - 1) * each)
    each = (members["ubLoopOfFormerBlock"] - 1) * chunk + members["ubTailOfFormerBlock"]
    last = (members["ubLoopOfTailBlock"] - 1) * chunk + members["ubTailOfTailBlock"]
    return runs(cores, each, last)
