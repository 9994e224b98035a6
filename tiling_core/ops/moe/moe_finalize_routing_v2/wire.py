"""The keys and the struct of MoeFinalizeRoutingV2 on Ascend950."""

from tiling_core.engines.rows import padded_length
from tiling_core.ops.moe._rules import FLOATS
from tiling_core.ops.moe.moe_finalize_routing_v2.problem import MODES
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct

SOME_ROWS, PART_OF_ROW, EVERY_ROW, TOKEN_ROWS = 10000, 20000, 30000, 40000
_HELD = {
    SOME_ROWS: "some of a token's rows",
    PART_OF_ROW: "part of a row",
    EVERY_ROW: "every row",
    TOKEN_ROWS: "all of a token's rows",
}


def key_of(base: int, mode: int, weight_dtype: str | None) -> int:
    return base + 10 * mode + FLOATS.index(weight_dtype or "float32")


KEYS = PlainKey(
    {
        key_of(base, mode, dtype): f"the UB holds {held}; drop_pad_mode {mode}, {scales} scales"
        for base, held in _HELD.items()
        for mode in MODES
        for dtype, scales in zip(FLOATS, ("float32 or no", "float16", "bfloat16"), strict=True)
    }
)

STRUCT = Struct(
    "MoeFinalizeRoutingV2RegbaseTilingData",
    Member(INT64, "row", "tokens", "problem.tokens"),
    Member(INT64, "e", "experts, or 0 where no shape tells", "problem.experts"),
    Member(INT64, "c", "rows of an expert in the padded modes", "problem.capacity"),
    Member(INT64, "h", "elements in a row", "problem.hidden"),
    Member(
        INT64,
        "hAligned",
        "elements in a row that is padded to 32 bytes",
        lambda figures: padded_length(figures.problem.hidden, figures.problem.element_bytes),
    ),
    Member(INT64, "k", "rows that add up to a token", "problem.kept"),
    Member(INT64, "rowOfFormerBlock", "tokens on each core but the last", "plan.tokens.run.length"),
    Member(INT64, "rowOfTailBlock", "tokens on the last core", "plan.tokens.last_run.length"),
    Member(INT64, "rowLoopOfFormerBlock", "passes on a core", "plan.tokens.run.number"),
    Member(INT64, "rowLoopOfTailBlock", "passes on the last core", "plan.tokens.last_run.number"),
    Member(INT64, "rowFactor", "tokens in a pass", "plan.tokens.run.each"),
    Member(INT64, "constExpertRangeFactor", "constant experts in a pass", "plan.constant_experts"),
    Member(INT64, "tailRowFactorOfFormerBlock", "tokens in a last pass", "plan.tokens.run.last"),
    Member(
        INT64, "tailRowFactorOfTailBlock", "that, on the last core", "plan.tokens.last_run.last"
    ),
    Member(INT64, "hLoop", "pieces of a row", "plan.columns.number"),
    Member(INT64, "hFactor", "elements in a piece", "plan.columns.each"),
    Member(INT64, "tailHFactor", "elements in the last piece", "plan.columns.last"),
    Member(
        INT64,
        "kLoop",
        "loads of a token's rows",
        lambda figures: figures.plan.loads and figures.plan.loads.number,
    ),
    Member(
        INT64,
        "kFactor",
        "rows in a load",
        lambda figures: figures.plan.loads and figures.plan.loads.each,
    ),
    Member(
        INT64,
        "tailKFactor",
        "rows in the last load",
        lambda figures: figures.plan.loads and figures.plan.loads.last,
    ),
    Member(INT64, "activeNum", "the first dimension of expanded_x", "problem.leading_dimension"),
    *(
        Member(INT64, f"{kind}Expert{end}", f"{end.lower()} of the {kind} experts; -1 for none", -1)
        for kind in ("zero", "copy", "constant")
        for end in ("Start", "End")
    ),
    Member(INT64, "constExpertRangeNum", "constant experts", "plan.constant_experts"),
)
