"""The elementwise engine's structs: writing a plan into them, and reading shares back."""

from tiling_core.declare.template import Launch, Readback, Shares
from tiling_core.engines.common import local_memory
from tiling_core.engines.elementwise.tiler import GRANULE, Elementwise, Plan
from tiling_core.model.arith import ceil_div, round_up, runs
from tiling_core.model.hazards import WarningItem
from tiling_core.wire.scalars import FLOAT, INT32, INT64, UINT64
from tiling_core.wire.structs import Member, Struct

_ELEMENTS = Member(INT64, "dim0", "elements in all", "problem.elements")
_CORES = Member(
    INT32, "coreNum", "cores that the work is offered to; block dim may be lower", "plan.worthwhile"
)
_CHUNK = Member(INT32, "ubFormer", "elements in one pass through the UB", "plan.chunk")
_RUN = Member(INT64, "blockFormer", "elements on each core but the last", "plan.split.per_core")
PASS_MEMBERS = (
    Member(INT64, "ubLoopOfFormerBlock", "passes on each core but the last", "plan.passes"),
    Member(INT64, "ubLoopOfTailBlock", "passes on the last core", "plan.last_core_passes"),
    Member(
        INT64,
        "ubTailOfFormerBlock",
        "elements in the last pass of each core but the last",
        "plan.last_pass",
    ),
    Member(
        INT64,
        "ubTailOfTailBlock",
        "elements in the last pass of the last core",
        "plan.last_core_last_pass",
    ),
    Member(INT64, "elemNum", "elements that one buffer holds", "plan.chunk"),
)
_SCALARS = Member(
    FLOAT, "scalarData", "the kernel's scalars; upstream declares raw bytes", "problem.own", (4,)
)

# The engine's part of an operator's struct.
BASES = {
    "full": Struct(
        "EleBaseTilingData",
        _ELEMENTS,
        _CORES,
        _CHUNK,
        _RUN,
        Member(INT64, "blockNum", "cores used", "plan.split.cores"),
        *PASS_MEMBERS,
        Member(UINT64, "scheMode", "always 1", 1),
    ),
    "short": Struct("EleBaseTilingData16B", _ELEMENTS, _CORES, _CHUNK),
    "scalars": Struct("EleBaseTilingData32B", _ELEMENTS, _CORES, _CHUNK, _SCALARS),
    "flat": Struct("FlatTilingData", _ELEMENTS, _RUN, _CHUNK._replace(type=INT64), *PASS_MEMBERS),
}


def launch(problem: Elementwise, plan: Plan) -> Launch:
    kernel = problem.kernel
    warnings: list[WarningItem] = []
    local = local_memory(plan.platform, kernel.cache_bytes, warnings) if kernel.cache_bytes else 0
    key, fields = kernel.key
    return Launch(
        key=(key, fields.copy()),
        block_dim=plan.split.cores,
        workspaces=[kernel.workspace],
        struct=kernel.struct,
        warnings=warnings,
        local_memory_size=local,
    )


def shares(problem: Elementwise, tiling: Readback) -> Shares:
    members = tiling.decoded.get(problem.kernel.member or "", tiling.decoded)
    cores, chunk = tiling.block_dim or 0, members["ubFormer"]
    if "blockFormer" not in members:
        # With the short structs, the kernel works the runs out for itself.
        each = round_up(ceil_div(members["dim0"], members["coreNum"]), GRANULE)
        last = members["dim0"] - (cores - 1) * each
    else:
        each = (members["ubLoopOfFormerBlock"] - 1) * chunk + members["ubTailOfFormerBlock"]
        last = (members["ubLoopOfTailBlock"] - 1) * chunk + members["ubTailOfTailBlock"]
    return Shares(runs(cores, each, last), problem.elements, f"{problem.unit}s")
