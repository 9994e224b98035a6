"""The reduction engine's key and struct: writing a plan into them, and reading shares back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.declare.template import Figures, Launch, Readback, Shares
from tiling_core.engines.common import elements_before
from tiling_core.engines.reduce.cuts import NO_CUT
from tiling_core.engines.reduce.geometry import LINE_BYTES, Budget
from tiling_core.engines.reduce.problem import MAX_POSITIONS, Reduction
from tiling_core.engines.reduce.tiler import Plan, Sharing
from tiling_core.model.arith import f32, round_up
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES, WORKSPACE_BYTES
from tiling_core.model.hazards import TILE_EXCEEDS_UB, WORK_NOT_COVERED, WarningItem
from tiling_core.model.wording import listed
from tiling_core.wire.keys import KEY_POINTER, Key, KeyFields, PackedKey, Param, flag, number
from tiling_core.wire.scalars import FLOAT, INT32, INT64, UINT64
from tiling_core.wire.structs import Member, Struct

# By the number of canonical positions; 0 stands for an empty input.
_PATTERNS = {0: 0, 1: 100, 2: 11, 3: 20, 4: 31, 8: 71, 9: 80}


@dataclass(slots=True)
class _Figures:
    """The struct's values. For an empty output, upstream writes these zeros."""

    sharing: Sharing
    budget: Budget
    kept_step: int = 0
    reduced_step: int = 0
    outputs: int = 0
    cores: int = 0
    uses_nddma: bool = False
    mean_factor: float = 0.0
    shape: Sequence[int] = ()
    strides: Sequence[int] = ()
    output_strides: Sequence[int] = ()
    slices: Sequence[int] = ()
    slice_shape: Sequence[int] = ()
    slice_strides: Sequence[int] = ()


def _figures(figures: Figures) -> _Figures:
    problem: Reduction = figures.problem
    plan: Plan = figures.plan
    mean_factor = problem.extras.mean_factor
    if not (outputs := problem.outputs):
        return _Figures(Sharing(0, 0, 0, 0, 0, 0), Budget(0, 0, 0), mean_factor=mean_factor or 0.0)
    dims, tiled, filler = problem.dims, plan.geometry.dims, problem.padding
    strides, output_strides = [1] * len(dims), [1] * len(dims)
    for i in range(len(dims) - 1, 0, -1):
        strides[i - 1] = strides[i] * dims[i]
        output_strides[i - 1] = output_strides[i] * (1 if i % 2 else dims[i])
    return _Figures(
        sharing=plan.sharing,
        budget=plan.budget,
        kept_step=plan.kept.step,
        reduced_step=plan.reduced.step,
        outputs=outputs,
        cores=plan.platform.aiv_cores,
        uses_nddma=uses_nddma(problem, plan),
        mean_factor=f32(1 / float(math.prod(tiled[1::2]))) if mean_factor is None else mean_factor,
        shape=tiled,
        strides=strides,
        output_strides=[1] if 0 in dims else output_strides,
        slices=[1] * len(dims),
        slice_shape=[tiled[0], *dims[1:]],
        slice_strides=[strides[filler]] * filler + strides[filler:],
    )


_ARRAY = (MAX_POSITIONS,)
STRUCT = Struct(
    "ReduceOpTilingData",
    Member(UINT64, "factorACntPerCore", "kept tiles on a core", "sharing.kept_per_core"),
    Member(UINT64, "factorATotalCnt", "kept tiles in all", "sharing.kept_tiles"),
    Member(UINT64, "ubFactorA", "steps along the cut kept position in a tile", "kept_step"),
    Member(
        UINT64,
        "factorRCntPerCore",
        "reduced tiles on a core, for each kept tile",
        "sharing.reduced_per_core",
    ),
    Member(UINT64, "factorRTotalCnt", "reduced tiles for each kept tile", "sharing.reduced_tiles"),
    Member(UINT64, "ubFactorR", "steps along the cut reduced position in a tile", "reduced_step"),
    Member(UINT64, "groupR", "cores that share one kept tile", "sharing.groups"),
    Member(UINT64, "outSize", "elements of the output", "outputs"),
    Member(UINT64, "basicBlock", "bytes of one load buffer", "budget.load_bytes"),
    Member(UINT64, "resultBlock", "bytes of one result buffer", "budget.result_bytes"),
    Member(INT32, "coreNum", "vector cores of the part", "cores"),
    Member(INT32, "useNddma", "1 to copy with the multi-dimensional DMA", "uses_nddma"),
    Member(FLOAT, "meanVar", "1 over the number of elements reduced into one", "mean_factor"),
    Member(UINT64, "shape", "the canonical shape: kept, reduced, kept and so on", "shape", _ARRAY),
    Member(INT64, "stride", "the input's strides", "strides", _ARRAY),
    Member(INT64, "dstStride", "the output's strides", "output_strides", _ARRAY),
    Member(UINT64, "sliceNum", "slices of a strided view; 1 here", "slices", _ARRAY),
    Member(UINT64, "sliceShape", "the shape of a slice", "slice_shape", _ARRAY),
    Member(UINT64, "sliceStride", "the strides of a slice", "slice_strides", _ARRAY),
    source=_figures,
    zeroed=True,
)


def _loop_counts(positions: int) -> dict[int, range]:
    """Give each compiled LoopARCount of a pattern, with its values of LoopInnerARCount."""
    kept, reduced = range(1, (positions + 1) // 2 + 1), range(positions // 2 + 1)
    alone = {10 * a: reduced for a in kept}
    return alone | {11 * a + q: range(1) for a in kept for q in reduced[1:]} or {0: range(1)}


def _compiled(fields: KeyFields) -> None:
    pattern, loops, inner = fields["PatternID"], fields["LoopARCount"], fields["LoopInnerARCount"]
    counts = _loop_counts(next(n for n, each in _PATTERNS.items() if each == pattern))
    for name, value, legal in (
        ("LoopARCount", loops, sorted(counts)),
        ("LoopInnerARCount", inner, counts.get(loops, ())),
    ):
        if value not in legal:
            message = f"this key, {fields}, names no kernel: {name} must then be {listed(legal)}"
            raise refuse(KEY_POINTER, message, legal)
    if not fields["IsContiguous"]:
        message = (
            "this is a real key, of a launch on a strided (non-contiguous) tensor: IsContiguous "
            "is 0. This service covers contiguous tensors only"
        )
        raise refuse(KEY_POINTER, message, code="not_covered")


def key_with(*params: Param) -> PackedKey:
    return PackedKey(
        flag("IsContiguous", "0 for a strided input"),
        number(
            "PatternID", 8, "the run of kept and reduced positions; 0 if empty", _PATTERNS.values()
        ),
        number(
            "LoopARCount",
            8,
            "10 x the kept positions looped over, plus all the positions looped over where cores "
            "share a kept tile",
            {0, *_loop_counts(MAX_POSITIONS)},
        ),
        number("LoopInnerARCount", 8, "the reduced positions that one core loops over", range(5)),
        *params,
        compiled=_compiled,
    )


def idle_key(key: PackedKey, own: Sequence[int]) -> Key:
    """Give the key of a launch in which nothing is reduced."""
    return key.pack(1, 0, 0, 0, *own)


def key_of(problem: Reduction, plan: Plan) -> Key:
    pack, own = problem.kernel.key.pack, problem.kernel.key_values + problem.extras.key_values
    if 0 in problem.dims:
        return idle_key(problem.kernel.key, own)
    pattern = _PATTERNS[len(problem.dims)]
    kept, reduced = plan.kept.position // 2 + 1, (plan.reduced.position + 1) // 2
    if plan.sharing.groups > 1:
        return pack(1, pattern, 11 * kept + reduced, 0, *own)
    return pack(1, pattern, 10 * kept, reduced, *own)


def launch(problem: Reduction, plan: Plan) -> Launch:
    kernel, outputs = problem.kernel, problem.outputs
    shared, workspace = plan.sharing.groups > 1, WORKSPACE_BYTES
    if shared:
        workspace += plan.platform.aiv_cores * round_up(outputs * kernel.max_bytes, LINE_BYTES)
    return Launch(
        key=key_of(problem, plan),
        block_dim=plan.sharing.cores,
        workspaces=[workspace],
        struct=kernel.struct,
        warnings=_warnings(plan) if outputs else [],
        schedule_mode=int(shared),
    )


def _warnings(plan: Plan) -> list[WarningItem]:
    capacity = plan.budget.capacity
    if plan.reduced.step == 0:
        message = (
            f"even the smallest tile is more than the {capacity} elements that a buffer holds, so "
            "upstream stores ubFactorR 0 and the tiling covers nothing"
        )
        return [WORK_NOT_COVERED.warning(message)]
    if plan.tile_elements > capacity:
        message = f"a tile has {plan.tile_elements} elements, but a buffer holds {capacity}"
        return [TILE_EXCEEDS_UB.warning(message)]
    return []


def uses_nddma(problem: Reduction, plan: Plan) -> bool:
    """Say whether rows are too short for plain copies."""
    geometry, dims = plan.geometry, problem.dims
    block, depth = BLOCK_BYTES // problem.element_bytes, len(dims) - 1 - geometry.line
    if 0 in dims:
        return True
    if dims[-1] >= block:
        return False
    if depth > 2 or (depth == 2 and geometry.line_step != 1):
        return True
    last = plan.kept if len(dims) % 2 else plan.reduced
    return last.step * math.prod(dims[last.position + 2 :: 2]) <= block


def shares(problem: Reduction, tiling: Readback) -> Shares:
    if elements := math.prod(problem.shape):
        return Shares(_elements_by_core(problem, tiling), elements)
    return Shares(_elements_by_core(problem, tiling), problem.outputs, "output elements")


def _elements_by_core(problem: Reduction, tiling: Readback) -> list[int]:
    """Count the elements in each core's kept tiles times those in its reduced tiles."""
    members = tiling.decoded.get(problem.kernel.member or "", tiling.decoded)
    dims, groups = [length for length in members["shape"] if length], members["groupR"]
    if not groups or not members["ubFactorR"]:
        return []
    kept_loops, all_loops = divmod(tiling.key_fields["LoopARCount"], 10)
    reduced_loops = all_loops - kept_loops if all_loops else tiling.key_fields["LoopInnerARCount"]

    def elements(kind: str, position: int, run: int) -> int:
        inner = math.prod(dims[position + 2 :: 2])
        if position == NO_CUT.position:
            return inner
        each, count = members[f"factor{kind}CntPerCore"], members[f"factor{kind}TotalCnt"]
        start, end = (
            elements_before(min(n * each, count), dims[position], members[f"ubFactor{kind}"])
            for n in (run, run + 1)
        )
        return (end - start) * inner

    kept, reduced = 2 * max(kept_loops - 1, 0), 2 * reduced_loops - 1
    return [
        elements("A", kept, core // groups) * elements("R", reduced, core % groups)
        for core in range(tiling.block_dim or 0)
    ]
