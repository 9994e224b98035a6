"""Many short rows on Ascend950: cores sum their own rows for dgamma, and then add those sums."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Template
from tiling_core.engines.rows import Passes, Spread, in_passes, spread_rows
from tiling_core.model.arith import ceil_div, floor_power_of_two, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, BLOCK_FLOATS, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm.rms_norm_grad.dx import (
    DX_KEYS,
    DX_MEMBER,
    Dx,
    describe_dx,
    dx_shares,
    plan_dx,
)
from tiling_core.ops.norm.rms_norm_grad.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_KEY = 9000
_KEYS = PlainKey({_KEY + key: f"{dx}, and dgamma by runs of rows" for key, dx in DX_KEYS.items()})

# For each core there must be at most this many columns, and at least this many rows.
_SIDE_PER_CORE = 32
_BAND_ROWS = 64
_RESERVED, _COLUMN_OVERHEAD = 768, 268


def _sum_members(suffix: str, cores: str, source: str) -> list[Member]:
    meanings = {
        "MToProcess": (f"rows on {cores}", "bands.length"),
        "MLoop": (f"their full bands of {_BAND_ROWS}", "bands.whole"),
        "MTotalLoop": ("their bands, with a shorter one", "bands.number"),
        "MTail": ("rows in that shorter band", "bands.rest"),
        "BasicBlockLoop": ("bands that are summed pairwise", "paired"),
        "MainFoldCount": ("full bands that are first added to those", "folded"),
        "CacheBufferCount": ("levels of the pairwise sum", "levels"),
        "ResultCacheID": ("the level that holds the result", "top_level"),
    }
    return [
        Member(INT64, f"dgamma{name}{suffix}", meaning, f"{source}.{field}")
        for name, (meaning, field) in meanings.items()
    ]


_STRUCT = Struct(
    "RmsNormGradBigMTilingData",
    DX_MEMBER,
    Member(INT64, "dgammaUsedCoreNum", "cores that sum rows for dgamma", "plan.spread.cores"),
    Member(INT64, "dgammaMPerBlock", "rows that each of them takes", "plan.spread.least"),
    Member(INT64, "dgammaMReminder", "first cores that take one more", "plan.spread.longer"),
    Member(INT64, "dgammaNloop", "full tiles across a row", "plan.tiles.whole"),
    Member(INT64, "dgammaNtail", "columns left after those", "plan.tiles.rest"),
    Member(INT64, "dgammaMfactorBlockAligned", "rows in a band", _BAND_ROWS),
    Member(INT64, "dgammaNfactorBlockAligned", "columns in a tile", "plan.tiles.each"),
    *_sum_members("MainBlock", "the first cores", "plan.longer_sum"),
    *_sum_members("TailBlock", "the other cores", "plan.shorter_sum"),
    Member(INT64, "dgammaAInnerAlignedStg1", "columns in a pass of the merge", "plan.merge.each"),
    Member(INT64, "dgammaAOuterStg1", "passes that merge the cores' sums", "plan.merge.number"),
    Member(INT64, "dgammaATailStg1", "columns in the last of those", "plan.merge.last"),
)
WIRE = Wire(_KEYS, [_STRUCT])


class _Sum(NamedTuple):
    """One core's `bands` of rows. The first `paired` form a tree, and the rest are added in."""

    bands: Passes
    paired: int
    folded: int
    levels: int
    top_level: int


class _Plan(NamedTuple):
    key: int
    dx: Dx
    spread: Spread
    longer_sum: _Sum
    shorter_sum: _Sum
    tiles: Passes
    merge: Passes


def _sum(rows: int) -> _Sum:
    bands = in_passes(rows, _BAND_ROWS)
    paired = floor_power_of_two(bands.number - 1) if bands.number > 1 else 0
    levels = max(1, paired.bit_length())
    return _Sum(bands, paired, bands.whole - paired, levels, levels - 1)


def _across(length: int, fit: int, granule: int) -> Passes:
    return in_passes(length, min(round_up(length, granule), round_down(fit, granule)))


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    x, side = problem.x, _SIDE_PER_CORE * platform.aiv_cores
    if x.length > side:
        return Declined(f"a row has {x.length} elements, above {side}")
    if x.rows < (least := max(2 * x.length, side)):
        return Declined(f"there are fewer than {least} rows")
    spread = spread_rows(x.rows, min(platform.aiv_cores, ceil_div(x.rows, _BAND_ROWS)))
    dx, longer_sum = plan_dx(problem, platform), _sum(spread.least + 1)
    column_bytes = 6 * _BAND_ROWS * x.element_bytes + _COLUMN_OVERHEAD + 4 * longer_sum.levels
    tile_fit = (platform.ub_bytes - _RESERVED) // column_bytes
    # Two buffers of float32 for each core's sum, and for their total.
    merge_fit = platform.ub_bytes // (8 * (spread.cores + 1))
    return _Plan(
        key=_KEY + dx.key,
        dx=dx,
        spread=spread,
        longer_sum=longer_sum,
        shorter_sum=_sum(spread.least),
        tiles=_across(x.length, tile_fit, BLOCK_BYTES // x.element_bytes),
        merge=_across(x.length, merge_fit, BLOCK_FLOATS),
    )


def _launch(problem: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=max(plan.spread.cores, plan.dx.deal.cores),
        workspaces=[WORKSPACE_BYTES + 4 * plan.spread.cores * problem.x.length],
        struct=_STRUCT,
        schedule_mode=1,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    spread = plan.spread
    return [
        *describe_dx(problem, plan.dx),
        f"For dgamma the rows are spread anew, up to {spread.most} to each of "
        f"{counted(spread.cores, 'core')}, and summed in tiles of {_BAND_ROWS} by "
        f"{plan.tiles.each}.",
        f"Each leaves {4 * problem.x.length} bytes of sums in the workspace, beyond its 16 MiB, "
        f"and those are added up to {plan.merge.each} columns at a time.",
        f"The key is {plan.key}: {_KEYS.meanings[plan.key]}.",
    ]


TEMPLATE = Template(
    name="many-row",
    when="where rows are short, and at least twice as many as they are long",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=dx_shares,
)
