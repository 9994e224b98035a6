"""The keys and structs of MoeGatingTopKSoftmax on A2 and A3."""

from collections.abc import Callable

from tiling_core.declare.template import Figures
from tiling_core.engines.kernel_table import PartialKey
from tiling_core.engines.rows import padded_length
from tiling_core.engines.softmax import SOFTMAX_TILING
from tiling_core.engines.top_k import TOP_K_TILING
from tiling_core.ops.moe._rules import FLOATS
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

# The most experts that each of the fast kernels takes, with its key for float32.
FAST_KERNELS = {8: 9, 64: 12, 1024: 15}


def fast_key(dtype: str, experts: int) -> int:
    first = next(key for most, key in FAST_KERNELS.items() if experts <= most)
    return first + FLOATS.index(dtype)


def whole_row_key(dtype: str, is_doubled: bool) -> int:
    return 2 * FLOATS.index(dtype) + is_doubled


FAST_KEYS = PlainKey(
    {
        fast_key(dtype, most): f"{dtype}, the fast kernel for up to {most} experts"
        for most in FAST_KERNELS
        for dtype in FLOATS
    }
)
WHOLE_ROW_KEYS = PartialKey(
    {
        whole_row_key(dtype, is_doubled): f"{dtype}, whole rows in {buffers} buffers"
        for dtype in FLOATS
        for is_doubled, buffers in ((False, "single"), (True, "double"))
    },
    uncovered=dict.fromkeys((6, 7, 8), "a row of experts that does not fit the UB"),
)

_HEAD = (
    Member(UINT32, "tilingKey", "the tiling key", "plan.key"),
    Member(UINT32, "row", "tokens", "problem.tokens"),
    Member(UINT32, "col", "experts", "problem.experts"),
)
_PADDED_AND_KEPT = (
    Member(UINT32, "colAlign", "experts, padded to 32", "problem.padded"),
    Member(UINT32, "k", "experts kept for a token", "problem.kept"),
)
_SCHEDULE = (
    Member(UINT32, "blockNum", "cores that get tokens", "plan.rows.deal.cores"),
    Member(UINT32, "blockFormer", "tokens on each core but the last", "plan.rows.run.length"),
    Member(UINT32, "blockTail", "tokens on the last core", "plan.rows.last_run.length"),
    Member(UINT32, "ubLoopOfFormerBlock", "passes on a core", "plan.rows.run.number"),
    Member(UINT32, "ubLoopOfTailBlock", "passes on the last core", "plan.rows.last_run.number"),
    Member(UINT32, "ubFormer", "tokens in a pass", "plan.rows.run.each"),
    Member(UINT32, "ubTailOfFormerBlock", "tokens in a core's last pass", "plan.rows.run.last"),
    Member(UINT32, "ubTailOfTailBlock", "tokens in the last core's", "plan.rows.last_run.last"),
)


def _pair_mask(bits: str) -> Callable[[Figures], int]:
    """Repeat the two bits of a sorted pair, whose score is the lower, for each expert kept."""
    return lambda figures: int(bits * figures.problem.kept, 2)


def _result_bytes(element_bytes: int) -> Callable[[Figures], int]:
    return lambda figures: element_bytes * padded_length(figures.problem.kept, element_bytes)


FAST_STRUCT = Struct(
    "MoeGatingTopKSoftmaxPerfTilingData",
    *_HEAD,
    Member(
        UINT32,
        "colBytesAlign",
        "experts, padded to 8",
        lambda figures: padded_length(figures.problem.experts, element_bytes=4),
    ),
    *_PADDED_AND_KEPT,
    Member(UINT32, "kAlign", "experts kept, padded to 8", "problem.kept_padded"),
    *_SCHEDULE,
    Member(UINT32, "topKValuesMask", "the lanes of the best scores", _pair_mask("01")),
    Member(UINT32, "topKIndicesMask", "the lanes of their indexes", _pair_mask("10")),
    Member(
        UINT32,
        "bufferElemSize",
        "padded scores in a pass",
        lambda figures: figures.plan.rows.run.each * figures.problem.padded,
    ),
)

# Upstream's prefix for each size of pass, what it is, and where the plan has its helpers.
_PASSES = (
    ("former", "a full pass", "plan.full_pass"),
    ("formerBlockTail", "a core's last pass", "plan.last_pass"),
    ("tailBlockTail", "the last core's last pass", "plan.last_core_pass"),
)
WHOLE_ROW_STRUCT = Struct(
    "MoeGatingTopKSoftmaxEKFullLoadTilingData",
    *_HEAD,
    *_PADDED_AND_KEPT,
    Member(UINT32, "kAlignB16", "padded bytes of k 2-byte results", _result_bytes(2)),
    Member(UINT32, "kAlignB32", "padded bytes of k 4-byte results", _result_bytes(4)),
    *_SCHEDULE,
    *(
        Member(
            SOFTMAX_TILING, f"{prefix}SoftmaxTilingData", f"the softmax of {what}", f"{at}.softmax"
        )
        for prefix, what, at in _PASSES
    ),
    *(
        Member(TOP_K_TILING, f"{prefix}TopkTilingData", f"the top-k of {what}", f"{at}.top_k")
        for prefix, what, at in _PASSES
    ),
)
