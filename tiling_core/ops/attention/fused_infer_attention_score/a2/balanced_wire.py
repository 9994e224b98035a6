"""The balanced tiler's struct and launch."""

from dataclasses import dataclass

from tiling_core.declare.template import Figures, Launch
from tiling_core.model.arith import ceil_div, last_piece, round_up
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.ops.attention.fused_infer_attention_score.a2.balanced import (
    ALIGNMENT,
    GENERAL_GQA,
    MLA,
    PIECE_LINES,
    Plan,
    kv_extent,
)
from tiling_core.ops.attention.fused_infer_attention_score.a2.balanced_key import (
    CACHE_DIGITS,
    KEY,
    kernel_for,
)
from tiling_core.ops.attention.fused_infer_attention_score.a2.route import Routed
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL_FROM_START,
    FULL,
    Attention,
)
from tiling_core.ops.attention.fused_infer_attention_score.wording import graph_warnings
from tiling_core.wire.scalars import BOOL, FLOAT, INT32, UINT32, UINT64
from tiling_core.wire.structs import Member, Source, Struct
from tiling_core.wire.wires import Wire

_OUTPUT_LAYOUTS = {"BSH": 0, "BSND": 0, "BNSD": 1, "TND": 3, "NBSD": 4, "NTD": 5}
_CUBES, _VECTORS = (26,), (52,)


@dataclass(slots=True)
class _Fields:
    call: Attention
    plan: Plan
    single: bool
    is_mla: bool
    l2_bytes: int


def _fields(figures: Figures) -> _Fields:
    routed, plan, platform = figures.problem, figures.plan, figures.platform
    return _Fields(routed.attention, plan, routed.single, plan.kernel == MLA, platform.l2_bytes)


def _planned(fields: _Fields) -> _Fields | None:
    """In graph mode the whole struct is zero."""
    return fields if fields.plan.blocks else None


def _padded_size(attention: Attention) -> int:
    return round_up(attention.heads.size, ALIGNMENT)


def _buffer_lines(attention: Attention, plan: Plan) -> int:
    if plan.blocks is None:
        return plan.height
    lines = min(attention.heads.group * attention.lengths.query_extent, plan.height)
    return round_up(lines, 16) if plan.kernel == MLA else lines


def _score_elements(attention: Attention, plan: Plan) -> int:
    return round_up(plan.width, ALIGNMENT) * _buffer_lines(attention, plan)


def _output_elements(attention: Attention, plan: Plan) -> int:
    return _padded_size(attention) * _buffer_lines(attention, plan)


def _bypasses_l2(fields: _Fields) -> bool:
    heads, frame = fields.call.heads, fields.call.frame
    if heads.rope or heads.joined or fields.call.lengths.query_extent != 1 or heads.group > 64:
        return False
    return CACHE_DIGITS[frame.cache.name] == 0 or 10 * frame.key.elements >= 3 * fields.l2_bytes


def _is_half_empty(fields: _Fields) -> bool:
    lengths = fields.call.lengths
    if fields.is_mla or not fields.call.frame.layout.packed:
        return False
    empty = sum(0 in pair for pair in zip(lengths.queries, lengths.kv_steps, strict=True))
    return empty >= lengths.batch // 2


def _mask_batch_stride(fields: _Fields) -> int:
    mask, lengths = fields.call.mask.tensor, fields.call.lengths
    if mask is None:
        return 0
    if len(mask.shape) == 2:
        return mask.shape[1] if lengths.query_extent == 1 else 0
    return mask.shape[-2] * mask.shape[-1] if mask.shape[0] == lengths.batch else 0


def _has_blind_lines(fields: _Fields) -> bool:
    mask, lengths = fields.call.mask, fields.call.lengths
    if fields.is_mla or mask.tensor is None or mask.mode in (FULL, CAUSAL_FROM_START):
        return not fields.is_mla and mask.mode == FULL
    pairs = zip(lengths.queries, lengths.keys, strict=True)
    surpluses = [queries - keys for queries, keys in pairs if queries and keys]
    return bool(surpluses) and mask.hides_lines(max(surpluses))


def _parts_before(fields: _Fields) -> list[int]:
    """For each core, count the earlier cores that have a part of the row at which it starts."""
    division, counts, earlier, open_row = fields.plan.division, [], 0, None
    if not fields.plan.splits:
        return []
    for (head, row, _), cut_lines in zip(division.ends, division.cut_lines, strict=True):
        counts.append(earlier)
        earlier = 0 if not cut_lines else earlier + 1 if (head, row) == open_row else 1
        open_row = head, row
    return counts


def _ends(axis: int) -> Source:
    return lambda fields: [end[axis] for end in fields.plan.division.ends]


def _word(name: str, meaning: str, source: Source = None, dims: tuple[int, ...] = ()) -> Member:
    return Member(UINT32, name, meaning, source, dims)


_BASE = Struct(
    "FusedInferAttentionBaseParams",
    _word("bSize", "sequences", "call.lengths.batch"),
    _word("n2Size", "KV heads", "call.heads.kv"),
    _word("gSize", "query heads to a KV head", "call.heads.group"),
    _word("s1Size", "the longest query", "call.lengths.query_extent"),
    _word("s2Size", "the longest KV, in whole pages", lambda f: kv_extent(f.call)),
    _word("headDim", "the head size of value", "call.heads.value_size"),
    _word("headDimRope", "the size of the rotary part", "call.heads.rope_size"),
    _word("actualSeqS1Dims", "query lengths given", "call.lengths.query_entries"),
    _word("actualSeqS2Dims", "KV lengths given", "call.lengths.kv_entries"),
    _word("accumQSeqFlag", "1 if the query lengths are running totals", "call.frame.layout.packed"),
    _word(
        "accumKVSeqFlag",
        "1 if the KV lengths are",
        lambda f: f.call.frame.layout.packed and not f.call.frame.paged,
    ),
    Member(FLOAT, "scaleValue", "the factor on the scores", "call.scale"),
    _word("usedCoreNum", "cube cores used", "plan.division.cores"),
    _word(
        "outputLayout",
        "0 BSH or BSND, 1 BNSD, 3 TND, 4 NBSD, 5 NTD",
        lambda f: _OUTPUT_LAYOUTS[f.call.frame.layout.output.name],
    ),
    _word("batchContinuous", "1: key and value are one tensor each", 1),
    _word("softmaxLseFlag", "1 to write softmax_lse", "call.writes_lse"),
    _word("needInit", "MLA: 1 to zero the output first", lambda f: f.is_mla and f.call.is_ragged),
    _word("slidingFlag", "MLA: 1 for a window", lambda f: f.is_mla and f.call.mask.mode == BAND),
    _word("l2CacheOffFlag", "GQA: 1 to read the cache past L2", _bypasses_l2),
    _word("isLegacyIfa", "1 for a plain decode of one token", "single"),
    Member(BOOL, "isEmptyBatchOverHalf", "GQA: half the sequences look empty", _is_half_empty),
    align=8,
)
_PAGING = Struct(
    "FusedInferAttentionPageAttentionParams",
    _word("blockSize", "tokens in a page", "call.frame.page"),
    _word("maxBlockNumPerBatch", "block_table's columns", "call.frame.table_columns"),
)
_MASK = Struct(
    "FusedInferAttentionMaskParams",
    _word("attenMaskFlag", "1 with a mask", lambda f: f.call.mask.tensor is not None),
    _word("attenMaskBatchStride", "mask elements between sequences", _mask_batch_stride),
    _word("attenMaskStride", "mask elements between rows", "call.mask.columns"),
    Member(INT32, "preToken", "keys that a query sees behind it", "call.mask.back"),
    Member(INT32, "nextToken", "keys that it sees ahead", "call.mask.ahead"),
    _word("isRowInvalid", "inner_precise / 2", lambda f: f.call.attrs["inner_precise"] // 2),
    _word("isExistRowInvalid", "GQA: 1 if some query may see no key", _has_blind_lines),
    _word("sparseMode", "the kind of mask", "call.mask.mode"),
)
_WORKSPACE = Struct(
    "FusedInferAttentionWorkspaceParams",
    _word("mm1ResSize", "scores in a buffer", lambda f: _score_elements(f.call, f.plan)),
    _word("mm2ResSize", "outputs in a buffer", lambda f: _output_elements(f.call, f.plan)),
    _word(
        "fdAccumOutSize",
        "floats for partial outputs",
        lambda f: 2 * f.plan.cubes * f.plan.height * _padded_size(f.call),
    ),
    _word(
        "fdLogSumExpSize",
        "floats for partial maxima and sums",
        lambda f: 32 * f.plan.cubes * f.plan.height,
    ),
)
_BLOCK = Struct(
    "FusedInferAttentionInnerSplitParams",
    _word("mBaseSize", "query lines in a block", "plan.height"),
    _word("s2BaseSize", "KV tokens in a block", "plan.width"),
)
_ENDS = Struct(
    "FusedInferAttentionOuterSplitParams",
    _word("bN2End", "the head at which each cube core ends", _ends(0), _CUBES),
    _word("gS1End", "the row at which it ends", _ends(1), _CUBES),
    _word("s2End", "the column before which it ends", _ends(2), _CUBES),
)
_DECODING = Struct(
    "FusedInferAttentionFlashDecodeParams",
    _word("numOfFdHead", "split rows", lambda f: len(f.plan.splits)),
    _word("reserved", "unused"),
    _word("gS1BaseSizeOfFd", "lines in a piece to merge", PIECE_LINES),
    _word("usedVecNumOfFd", "vector cores that merge", lambda f: len(f.plan.merge_ends)),
    _word(
        "bN2IdxOfFdHead", "a split row's head", lambda f: [s.head for s in f.plan.splits], _CUBES
    ),
    _word("gS1IdxOfFdHead", "its row", lambda f: [s.row for s in f.plan.splits], _CUBES),
    _word("s2SplitNumOfFdHead", "its parts", lambda f: [s.parts for s in f.plan.splits], _CUBES),
    _word("s2SplitStartIdxOfCore", "earlier parts of a core's first row", _parts_before, _CUBES),
    _word(
        "gS1SplitNumOfFdHead",
        "a split row's pieces",
        lambda f: [ceil_div(split.lines, PIECE_LINES) for split in f.plan.splits],
        _CUBES,
    ),
    _word(
        "gS1LastPartSizeOfFdHead",
        "lines in its last piece",
        lambda f: [last_piece(split.lines, PIECE_LINES) for split in f.plan.splits],
        _CUBES,
    ),
    _word(
        "gS1IdxEndOfFdHead",
        "the split row of a vector core's last piece",
        lambda f: [split for split, _ in f.plan.merge_ends],
        _VECTORS,
    ),
    _word(
        "gS1IdxEndOfFdHeadSplit",
        "that piece's number in its row",
        lambda f: [piece for _, piece in f.plan.merge_ends],
        _VECTORS,
    ),
)
_PREFIX = Struct(
    "FusedInferAttentionPrefixParams",
    Member(UINT64, "prefixMaxLen", "tokens that a shared prefix can hold"),
    Member(UINT64, "prefixLen", "tokens in it"),
    Member(BOOL, "prefixFlag", "whether there is one"),
)
_BIAS = Struct(
    "FusedInferAttentionPseParams",
    _word("pseShiftFlag", "1 with a position bias"),
    _word("pseShiftByBatch", "1 if each sequence has its own"),
    _word("pseShiftS1", "its rows"),
    _word("pseShiftS2", "its columns"),
)
_PADDING = Struct(
    "FusedInferAttentionLeftPaddingParams",
    _word("qPaddingFlag", "1 if queries are padded on the left"),
    _word("kvPaddingFlag", "1 if keys are"),
)
_QUANTISATION = Struct(
    "FusedInferAttentionPostQuantParams",
    _word("isPerChnOut", "1 if the output has a scale for each channel"),
    _word("isOutQuantTypeBf16", "1 if the scales are bfloat16"),
)
STRUCT = Struct(
    "FusedInferAttentionScoreTilingData",
    Member(_BASE, "baseParams", "the problem's sizes and switches", _planned),
    Member(_PAGING, "pageAttenParams", "the paged cache", _planned),
    Member(_MASK, "maskParams", "the mask and its window", _planned),
    Member(_WORKSPACE, "workspaceParams", "the workspace's parts", _planned),
    Member(_BLOCK, "innerSplitParams", "the size of a block", _planned),
    Member(_ENDS, "outerSplitParams", "where each cube core ends", _planned),
    Member(_DECODING, "fdParams", "split rows, and their merging", _planned),
    Member(_PREFIX, "prefixParams", "a shared prefix: none"),
    Member(_BIAS, "pseParams", "a position bias: none"),
    Member(_PADDING, "leftPaddingParams", "left padding: none"),
    Member(_QUANTISATION, "postquantParams", "quantisation of the output: none"),
    source=_fields,
    zeroed=True,
    generic=True,
)
WIRE = Wire(KEY, [STRUCT])


def launch(routed: Routed, plan: Plan) -> Launch:
    attention = routed.attention
    kernel = kernel_for(attention.frame, plan)
    warnings = graph_warnings(attention)
    if (kernel.name, kernel.layout, kernel.cache) == (GENERAL_GQA, "TND", "PA_NZ"):
        message = "no general GQA kernel is built for a TND query on a cache of rank 5"
        warnings.append(NO_PREBUILT_KERNEL.warning(message))
    return Launch(
        key=KEY.pack(kernel.key),
        block_dim=plan.division.cores or plan.cubes,
        workspaces=[WORKSPACE_BYTES + plan.cubes * _core_bytes(attention, plan)],
        struct=STRUCT,
        warnings=warnings,
        schedule_mode=1 if plan.blocks else 0,
    )


def _core_bytes(attention: Attention, plan: Plan) -> int:
    size = 12 * _score_elements(attention, plan) + 16 * _output_elements(attention, plan)
    if plan.kernel == MLA:
        size += 16 * plan.height
    if plan.splits or plan.blocks is None:
        size += 8 * plan.height * (_padded_size(attention) + 16)
    return size
