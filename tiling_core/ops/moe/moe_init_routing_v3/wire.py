"""The structs of MoeInitRoutingV3. The families name their stages' structs apart."""

import math
from collections.abc import Callable
from operator import attrgetter

from tiling_core.declare.template import Figures
from tiling_core.ops.moe.moe_init_routing_v3.problem import smoothing_type
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Source, Struct

_A2, _A5 = "MoeV3", "MoeV3Arch35"
_A2_MERGE_PAIRS, _A5_MERGE_PAIRS = 1504, 1024

# What a `Schedule` holds: a meaning and a source each.
_CORES = ("cores that get pairs", "deal.cores")
_SHARE = ("pairs on each core but the last", "run.length")
_PASSES = ("passes on each core but the last", "run.number")
_PASS = ("pairs in a pass", "run.each")
_LAST_PASS = ("pairs in a core's last pass", "run.last")
_FINAL_SHARE = ("pairs on the last core", "last_run.length")
_FINAL_PASSES = ("passes on the last core", "last_run.number")
_FINAL_PASS = ("pairs in a pass of the last core", "last_run.each")
_FINAL_LAST_PASS = ("pairs in the last core's last pass", "last_run.last")
# What a `Copying` holds beside that.
_PIECES = ("pieces of a row", "columns.number")
_PIECE = ("elements in a piece", "columns.each")
_LAST_PIECE = ("elements in the last piece", "columns.last")


def _members(at: str = "", /, **members: tuple[str, str]) -> list[Member]:
    """Declare members, in order, whose sources lie below `at`."""
    return [Member(INT64, name, meaning, at + path) for name, (meaning, path) in members.items()]


def _if_staged(path: str) -> Callable[[Figures], object]:
    """An empty request leaves its stages unwritten."""
    get = attrgetter(path)
    return lambda figures: get(figures) if figures.plan.stages else None


def _sort_members(family: str, merge_pairs: int) -> list[Member]:
    sort = _members(
        needCoreNum=("cores that sort", "cores"),
        perCoreElements=_SHARE,
        perCoreLoops=_PASSES,
        perCorePerLoopElements=_PASS,
        perCoreLastLoopElements=_LAST_PASS,
        lastCoreElements=_FINAL_SHARE,
        lastCoreLoops=_FINAL_PASSES,
        lastCorePerLoopElements=_FINAL_PASS,
        lastCoreLastLoopElements=_FINAL_LAST_PASS,
        oneLoopMaxElements=("the most pairs that a core sorts at once", "capacity"),
    )
    middle = Member(INT64, "needCoreNum", "cores that merge; 0 skips the stage", "merging_cores")
    last = Member(INT64, "oneLoopMaxElements", "pairs taken from a list at once", merge_pairs)
    source = _if_staged("plan.stages.sort")
    return [
        Member(Struct(f"{family}{kind}ComputeTilingData", *members), name, meaning, source)
        for kind, members, name, meaning in (
            ("VBS", sort, "vbsComputeParamsOp", "each core's sort"),
            ("VMSMiddle", [middle], "vmsMiddleComputeParamsOp", "the merges before the last"),
            ("SortOut", [last], "sortOutComputeParamsOp", "the last merge"),
        )
    ]


def _counting_member(family: str) -> Member:
    members = _members(
        needCoreNum=_CORES,
        perCoreElements=_SHARE,
        lastCoreElements=_FINAL_SHARE,
        perCoreLoops=_PASSES,
        perCorePerLoopElements=_PASS,
        perCoreLastLoopElements=_LAST_PASS,
        lastCoreLoops=_FINAL_PASSES,
        lastCorePerLoopElements=_FINAL_PASS,
        lastCoreLastLoopElements=_FINAL_LAST_PASS,
    )
    struct = Struct(f"{family}ExpertTokensCountTilingData", *members)
    source = _if_staged("plan.stages.counting")
    return Member(struct, "expertTokensCountTilingDataOp", "counting each expert's pairs", source)


def _copying_member(family: str, *own: Member) -> Member:
    pairs = _members(
        "plan.stages.copying.pairs.",
        needCoreNum=_CORES,
        perCoreIndicesElements=_SHARE,
        lastCoreIndicesElements=_FINAL_SHARE,
        perCoreIndicesLoops=_PASSES,
        perCorePerLoopIndicesElements=_PASS,
        perCoreLastLoopIndicesElements=_LAST_PASS,
        lastCoreIndicesLoops=_FINAL_PASSES,
        lastCorePerLoopIndicesElements=_FINAL_PASS,
        lastCoreLastLoopIndicesElements=_FINAL_LAST_PASS,
    )
    columns = _members(
        "plan.stages.copying.", colsLoops=_PIECES, perLoopCols=_PIECE, lastLoopCols=_LAST_PIECE
    )
    return Member(
        Struct(f"{family}GatherOutComputeTilingData", *pairs, *columns, *own),
        "gatherOutComputeParamsOp",
        "copying the rows",
        lambda figures: figures if figures.plan.stages else None,
    )


def _padding_member(family: str, name: str, meaning: str, source: Source) -> Member:
    pairs = _members(
        "pairs.",
        needCoreNum=_CORES,
        perCoreRows=_SHARE,
        perCorePerLoopRows=_PASS,
        perCoreLastLoopRows=_LAST_PASS,
        lastCoreRows=_FINAL_SHARE,
        lastCorePerLoopRows=_FINAL_PASS,
        lastCoreLastLoopRows=_FINAL_LAST_PASS,
        perCoreLoops=_PASSES,
        lastCoreLoops=_FINAL_PASSES,
    )
    columns = _members(perLoopCols=_PIECE, lastLoopCols=_LAST_PIECE, colLoops=_PIECES)
    struct = Struct(f"{family}SrcToDstCapacityComputeTilingData", *pairs, *columns)
    return Member(struct, name, meaning, source)


_MAPPING = Struct(
    "MoeV3SrcToDstComputeTilingData",
    *_members(
        needCoreNum=_CORES,
        perCoreElements=_SHARE,
        perCorePerLoopElements=_PASS,
        perCoreLastLoopElements=_LAST_PASS,
        lastCoreElements=_FINAL_SHARE,
        lastCorePerLoopElements=_FINAL_PASS,
        lastCoreLastLoopElements=_FINAL_LAST_PASS,
        perCoreLoops=_PASSES,
        lastCoreLoops=_FINAL_PASSES,
    ),
)
_HEAD = (
    Member(INT64, "coreNum", "vector cores of the part", "platform.aiv_cores"),
    Member(INT64, "n", "tokens", "problem.tokens"),
    Member(INT64, "cols", "elements in a row", "problem.hidden"),
    Member(INT64, "k", "experts for a token", "problem.kept"),
    Member(INT64, "expertStart", "the first active expert", "problem.active.start"),
    Member(INT64, "expertEnd", "the expert after the last active one", "problem.active.stop"),
    Member(INT64, "actualExpertNum", "active experts", "problem.active_experts"),
    Member(INT64, "quantMode", "the attribute quant_mode", "problem.quant_mode"),
    Member(INT64, "rowIdxType", "0 for gather indexes, 1 for scatter ones", "problem.index_type"),
    Member(INT64, "isInputScale", "1 where scale is given", "problem.has_scale"),
    Member(INT64, "isInputOffset", "1 where offset is given", "problem.has_offset"),
    Member(INT64, "expertNum", "experts in the model", "problem.experts"),
    Member(INT64, "expertTokensNumType", "0 sums, 1 counts, 2 pairs", "problem.count_type"),
    Member(INT64, "expertTokensNumFlag", "1 to write the counts", "problem.writes_counts"),
)
_PARALLEL = ("1 where only some experts are active", _if_staged("problem.is_expert_parallel"))
_ROWS = Member(INT64, "activeNum", "rows of expanded_x", "problem.rows")
_PAD_MODE = Member(INT64, "dropPadMode", "1 to pad each expert to a capacity", 0)
_CAPACITY = Member(INT64, "expertCapacity", "that capacity", "problem.capacity")
_PADDING = ("srcToDstDropPadParamsOp", "mapping and padding under drop_pad_mode 1", "plan.padding")

A2_STRUCT = Struct(
    "MoeInitRoutingV3TilingData",
    *_HEAD,
    Member(INT64, "gatherFirstFullload", "1 to drop inactive pairs first", "plan.filters_first"),
    Member(INT64, "ep", *_PARALLEL),
    _ROWS,
    _PAD_MODE,
    Member(
        INT64,
        "smoothType",
        "under quant_mode 1: scale is absent (0), one row (1) or a row for each expert (2)",
        lambda figures: smoothing_type(figures.problem),
    ),
    Member(
        INT64,
        "expertCountElements",
        "counts to clear where there are no tokens",
        lambda figures: 0 if figures.plan.stages else math.prod(figures.problem.counts_shape),
    ),
    _CAPACITY,
    *_sort_members(_A2, _A2_MERGE_PAIRS),
    _counting_member(_A2),
    _copying_member(_A2, Member(INT64, "activeNum", "unused")),
    _padding_member(_A2, *_PADDING),
    _padding_member(
        _A2, "srcToDstDropPadDynamicParamsOp", "the same under quant_mode 1", lambda _: None
    ),
    Member(_MAPPING, "srcToDstComputeParamsOp", "mapping pairs to rows", "plan.mapping"),
    zeroed=True,
)
A5_STRUCT = Struct(
    "MoeInitRoutingV3Arch35TilingData",
    *_HEAD,
    Member(INT64, "gatherFirstFullload", "unused"),
    Member(INT64, "epFullload", *_PARALLEL),
    _ROWS,
    _PAD_MODE,
    Member(INT64, "smoothType", "unused"),
    _CAPACITY,
    *_sort_members(_A5, _A5_MERGE_PAIRS),
    _counting_member(_A5),
    _copying_member(
        _A5,
        _ROWS,
        Member(INT64, "xCopyInQueueBufferNum", "buffers for rows of x", "plan.input_buffers"),
    ),
    _padding_member(_A5, *_PADDING),
)
