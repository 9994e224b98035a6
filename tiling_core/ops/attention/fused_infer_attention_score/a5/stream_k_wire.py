"""StreamK's struct and launch."""

from dataclasses import dataclass

from tiling_core.declare.template import Figures, Launch
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.ops.attention.fused_infer_attention_score.a5 import key
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import (
    MAX_CUBES,
    MAX_VECTORS,
    Problem,
)
from tiling_core.ops.attention.fused_infer_attention_score.a5.stream_k import Plan, block_size
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention
from tiling_core.ops.attention.fused_infer_attention_score.wording import graph_warnings
from tiling_core.wire.scalars import BOOL, FLOAT, INT32, UINT8, UINT32, UINT64
from tiling_core.wire.structs import NO_DATA, Member, Struct

OTHER_CONFIG = 5
_UNBUILT_CONFIG = 17
_CONFIGS = {(64, 256): 1, (128, 128): 3, (128, 256): _UNBUILT_CONFIG}
_CACHE_CODES = {"PA_BBH": 1, "PA_BNBD": 2, "PA_NZ": 3}
_OUTPUT_LAYOUTS = {"BNSD": 1, "TND": 3}
_GRAPH_BYTES_PER_VECTOR = 1327360
_LSE_FLOATS = 8
_RECORD_WORDS = 8


@dataclass(slots=True)
class _Fields:
    """`part_lines` counts the lines that the workspace holds of split rows' parts."""

    problem: Problem
    call: Attention
    plan: Plan
    part_lines: int


def _fields(figures: Figures) -> _Fields:
    attention, plan = figures.problem.work, figures.plan
    return _Fields(figures.problem, attention, plan, _part_lines(attention, plan))


def _compiled_height(attention: Attention, plan: Plan) -> int:
    return block_size(attention)[0] // 2 * key.ratio_of(plan.platform)


def _part_lines(attention: Attention, plan: Plan) -> int:
    """Each core has room for a part at each of its ends."""
    return 2 * plan.division.cores * _compiled_height(attention, plan) if plan.merges else 0


def _has_blind_lines(fields: _Fields) -> bool:
    pairs = zip(fields.call.lengths.queries, fields.call.lengths.keys, strict=True)
    return fields.call.mask.tensor is not None and any(
        0 < keys < queries for queries, keys in pairs
    )


def _cube_records(fields: _Fields) -> list[tuple[int, ...]]:
    ends = fields.plan.division.ends
    triples = zip([(0, 0, 0), *ends], ends, fields.plan.slots, strict=False)
    return [(1, *start, *end, slot) for start, end, slot in triples]


def _vector_records(fields: _Fields) -> list[tuple[int, ...]]:
    return [
        (1, split.head, split.row, split.parts, split.slot, first_line, lines)
        for split, first_line, lines in fields.plan.merges
    ]


_STRIDES = Struct(
    "stridesParams",
    Member(UINT64, "bnStride", "elements between pages of a strided cache"),
    Member(UINT64, "n2Stride", "elements between its heads"),
)
_BASE = Struct(
    "FiaBaseParams",
    Member(UINT32, "bSize", "sequences", "call.lengths.batch"),
    Member(UINT32, "t1Size", "packed query tokens, or 0", "call.frame.packed_queries"),
    Member(UINT32, "t2Size", "packed KV tokens, or 0", "call.frame.packed_keys"),
    Member(UINT32, "n2Size", "KV heads", "call.heads.kv"),
    Member(UINT32, "gSize", "query heads to a KV head", "call.heads.group"),
    Member(UINT32, "s1Size", "the longest query", "call.lengths.query_extent"),
    Member(UINT32, "s2Size", "the longest KV, in whole pages", "call.lengths.kv_extent"),
    Member(UINT32, "dSize", "the head size of query and key", "call.heads.size"),
    Member(UINT32, "dSizeV", "the head size of value", "call.heads.value_size"),
    Member(UINT32, "dSizeRope", "the rotary part of dSize", "call.heads.rope_size"),
    Member(UINT32, "actualSeqLengthsQSize", "query lengths given", "call.lengths.query_entries"),
    Member(UINT32, "actualSeqLengthsKVSize", "KV lengths given", "call.lengths.kv_entries"),
    Member(FLOAT, "scaleValue", "the factor on the scores", "call.scale"),
    Member(UINT8, "isKvContinuous", "1: key and value are one tensor each", 1),
    Member(UINT8, "isSoftMaxLseEnable", "1 to write softmax_lse", "call.writes_lse"),
    Member(UINT32, "coreNum", "cube cores used", "plan.division.cores"),
    Member(
        UINT32,
        "outputLayout",
        "0 BSH or BSND, 1 BNSD, 3 TND",
        lambda f: _OUTPUT_LAYOUTS.get(f.call.frame.layout.output.name, 0),
    ),
    Member(_STRIDES, "keyStrides", "key's strides: 0 when contiguous"),
    Member(_STRIDES, "valueStrides", "value's"),
    Member(_STRIDES, "kRopeStrides", "key_rope's"),
    Member(_STRIDES, "kScaleStrides", "those of key's scales"),
    Member(_STRIDES, "vScaleStrides", "those of value's scales"),
)
_MASK = Struct(
    "FiaAttenMaskParams",
    Member(UINT8, "sparseMode", "sparse_mode", "call.mask.mode"),
    Member(INT32, "preTokens", "keys that a query sees behind it", "call.mask.back"),
    Member(INT32, "nextTokens", "keys that it sees ahead", "call.mask.ahead"),
    Member(UINT32, "attenMaskBatch", "the mask's leading size", lambda f: key.mask_batch(f.call)),
    Member(UINT32, "attenMaskS1Size", "its rows", "call.mask.rows"),
    Member(UINT32, "attenMaskS2Size", "its columns", "call.mask.columns"),
    Member(UINT8, "isRowInvalidOpen", "1 if inner_precise is 2 or 3", "call.repairs_rows"),
    Member(UINT8, "isExistRowInvalid", "1 if some query sees no key", _has_blind_lines),
)
_BIAS = Struct(
    "FiaPseParams",
    Member(UINT8, "pseShiftByBatch", "1 if each sequence has its own position bias"),
    Member(UINT32, "pseS1Size", "the bias's rows"),
    Member(UINT32, "pseS2Size", "its columns"),
    Member(UINT32, "pseStride", "its stride"),
    Member(UINT32, "qStartIdx", "where the queries start in it"),
    Member(UINT32, "kvStartIdx", "where the keys start in it"),
)
_PREFIX = Struct(
    "FiaSystemPrefixParams",
    Member(UINT8, "isActualSharedPrefixLenNull", "1: no length of a shared prefix is given", 1),
    Member(UINT32, "prefixSeqInnerSize", "tokens in the prefix"),
)
_PAGING = Struct(
    "FiaPageAttentionParams",
    Member(
        UINT8,
        "paLayoutType",
        "1 for a cache of rank 3, 2 of rank 5",
        lambda f: key.page_layout(f.call),
    ),
    Member(UINT32, "blockSize", "tokens in a page", "call.frame.page"),
    Member(UINT32, "maxBlockNumPerBatch", "block_table's columns", "call.frame.table_columns"),
)
_PADDING = Struct(
    "FiaLeftPaddingParams",
    Member(UINT8, "isQHasLeftPadding", "1 if queries are padded on the left"),
    Member(UINT8, "isKVHasLeftPadding", "1 if keys are"),
)
_QUANTISATION = Struct(
    "FiaPostQuantParams",
    Member(UINT8, "isPostQuantPerChnl", "1 if the output has a scale for each channel"),
    Member(UINT8, "isPostQuantBF16", "1 if the scales are bfloat16"),
)
_WORKSPACE = Struct(
    "FiaWorkspaceParams",
    Member(
        UINT32,
        "accumOutSize",
        "floats for partial outputs",
        lambda f: f.part_lines * f.call.heads.value_size,
    ),
    Member(
        UINT32,
        "logSumExpSize",
        "floats for partial maxima, and as many for sums",
        lambda f: f.part_lines * _LSE_FLOATS,
    ),
)
_DEALING = Struct(
    "FiaS1OuterSplitCoreParams",
    Member(BOOL, "enableS1OutSplit", "whether rows are dealt in turn"),
    Member(UINT64, "totalSize", "rows to deal"),
)
_CLEARING = Struct(
    "FiaEmptyTensorParams",
    Member(
        UINT32,
        "singleCoreSize",
        "output elements that a vector core clears",
        "problem.cleared_by_each",
    ),
    Member(UINT8, "needInit", "1 to clear the outputs first", "call.is_ragged"),
    Member(UINT64, "totalOutputSize", "elements of attention_out", "problem.output_elements"),
    Member(UINT64, "totalSoftMaxLseOutputSize", "those of softmax_lse", "problem.lse_elements"),
)
_SIZES = Struct(
    "NoQuantTilingArch35",
    Member(_BASE, "fiaBaseParams", "the problem's sizes"),
    Member(_MASK, "fiaAttenMaskParams", "the mask and its window"),
    Member(_BIAS, "fiaPseParams", "a position bias: none"),
    Member(_PREFIX, "fiaSystemPrefixParams", "a shared prefix: none"),
    Member(_PAGING, "fiaPageAttentionParams", "the paged cache"),
    Member(_PADDING, "fiaLeftPaddingParams", "left padding: none"),
    Member(_QUANTISATION, "fiaPostQuantParams", "quantisation of the output: none"),
    Member(_WORKSPACE, "fiaWorkspaceParams", "room for the parts of split rows"),
    Member(_DEALING, "fiaS1OuterSplitCoreParams", "dealing rows in turn: not in this template"),
    Member(_CLEARING, "fiaEmptyTensorParams", "clearing the outputs"),
)
_SCHEDULE = Struct(
    "FiaMetaData",
    Member(
        UINT32,
        "FAMetadata",
        "for each cube core: 1, its start and its end (head, row, column), and its first slot",
        _cube_records,
        (MAX_CUBES, _RECORD_WORDS),
    ),
    Member(
        UINT32,
        "FDMetadata",
        "for each merging vector core: 1, head, row, parts, first slot, first line, lines, 0",
        _vector_records,
        (MAX_VECTORS, _RECORD_WORDS),
    ),
)
STRUCT = Struct(
    "FusedInferAttentionScoreTilingData",
    Member(_SIZES, "baseTiling", "sizes and switches"),
    Member(_SCHEDULE, "fiaMetaData", "each core's work"),
    source=_fields,
    zeroed=True,
    generic=True,
)


def launch(problem: Problem, plan: Plan) -> Launch:
    attention = problem.work
    if plan.blocks is None:
        return _graph_launch(attention, plan)
    size = _compiled_height(attention, plan), plan.blocks.geometry.width
    config = OTHER_CONFIG if attention.heads.joined else _CONFIGS.get(size, OTHER_CONFIG)
    cache = _CACHE_CODES.get(attention.frame.cache.name, 0)
    part_floats = _part_lines(attention, plan) * (attention.heads.value_size + 2 * _LSE_FLOATS)
    warnings = key.ratio_warnings(plan.platform)
    if config == _UNBUILT_CONFIG:
        warnings.append(NO_PREBUILT_KERNEL.warning(f"no kernel is built for Config {config}"))
    return Launch(
        key=key.key_for(attention, config, cache=cache, splits=bool(plan.merges), stream_k=True),
        block_dim=plan.division.cores,
        workspaces=[WORKSPACE_BYTES + 4 * part_floats],
        struct=STRUCT,
        warnings=warnings,
        schedule_mode=1,
    )


def _graph_launch(attention: Attention, plan: Plan) -> Launch:
    # Quirk: the key is made before the block's size and the cache's form are known.
    cache = _CACHE_CODES["PA_BNBD"] if attention.frame.paged else 0
    return Launch(
        key=key.key_for(attention, OTHER_CONFIG, cache=cache, splits=False, stream_k=True),
        block_dim=plan.platform.aic_cores,
        workspaces=[WORKSPACE_BYTES + _GRAPH_BYTES_PER_VECTOR * plan.platform.aiv_cores],
        struct=NO_DATA,
        warnings=[*graph_warnings(attention), *key.ratio_warnings(plan.platform)],
        schedule_mode=1,
    )
