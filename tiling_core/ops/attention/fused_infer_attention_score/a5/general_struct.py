"""The struct of the general template, which empty requests use too."""

from collections.abc import Iterator
from typing import Any

from tiling_core.ops.attention.fused_infer_attention_score.a5 import key
from tiling_core.ops.attention.fused_infer_attention_score.a5.general_fields import (
    TABLE_SIZE,
    Inputs,
    cores_of,
    inputs_of,
    needs_clearing,
    repairs_lines,
    sparse_type,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import ROPE_SIZE
from tiling_core.wire.scalars import FLOAT, INT32, INT64, UINT8, UINT16, UINT32
from tiling_core.wire.structs import Leaf, Member, Struct

_LAYOUT_TYPES = {"BSH": 1, "BSND": 1, "BNSD": 3, "TND": 4, "NTD": 5}
_TRANSPOSITIONS = {
    "BNSD_BSND": 1, "BSND_BNSD": 2, "BSH_BNSD": 3, "BNSD_NBSD": 4, "BSND_NBSD": 5, "BSH_NBSD": 6,
    "NTD_TND": 7, "TND_NTD": 8,
}  # fmt: skip
_TRAINING = "for training's kernel: 0"
_BIAS = "for a position bias: 0"
_QUANTISED = "for quantised calls: 0"


def _mask_shape_type(inputs: Inputs) -> int:
    masks = key.mask_batch(inputs.call)
    return 0 if masks == 0 else 1 if masks > 1 else 2


_INPUTS = Struct(
    "InputParamsRegbase",
    Member(INT64, "bSize", "sequences", "call.lengths.batch"),
    Member(INT64, "t1Size", "packed query tokens, or 0", "call.frame.packed_queries"),
    Member(INT64, "t2Size", "packed KV tokens, or 0", "call.frame.packed_keys"),
    Member(INT64, "n2Size", "KV heads", "call.heads.kv"),
    Member(INT64, "gSize", "query heads to a KV head", "call.heads.group"),
    Member(INT64, "s1Size", "the longest query", "call.lengths.query_extent"),
    Member(INT64, "s2Size", "the longest KV, in whole pages", "call.lengths.kv_extent"),
    Member(INT64, "alignedS2", _TRAINING, 0),
    Member(INT64, "dSize", "the head size of query and key", "call.heads.size"),
    Member(INT64, "dSizeV", "the head size of value", "call.heads.value_size"),
    Member(INT64, "dSizeRope", "the size that a rotary part would have", ROPE_SIZE),
    Member(FLOAT, "keepProb", _TRAINING, 0),
    Member(FLOAT, "scaleValue", "the factor on the scores", "call.scale"),
    Member(INT64, "preTokens", "keys that a query sees behind it", "call.mask.back"),
    Member(INT64, "nextTokens", "keys that it sees ahead", "call.mask.ahead"),
    Member(INT64, "pseS1Size", _BIAS, 0),
    Member(INT64, "pseS2Size", _BIAS, 0),
    Member(UINT32, "pseBSize", _BIAS, 0),
    Member(UINT32, "bandIndex", _TRAINING, 0),
    Member(
        UINT8,
        "layoutType",
        "the query's layout: 1 BSH or BSND, 3 BNSD, 4 TND, 5 NTD",
        lambda i: _LAYOUT_TYPES[i.call.frame.layout.query.name],
    ),
    Member(UINT8, "pseShapeType", _BIAS, 0),
    Member(UINT8, "attenMaskShapeType", "1 for several masks, 2 for one", _mask_shape_type),
    Member(UINT8, "attenMaskDataType", "1: a mask has a byte for each entry", 1),
    Member(
        UINT8,
        "attenMaskCompressMode",
        "0 a full mask; else sparse_mode less 1",
        lambda i: max(i.call.mask.mode - 1, 0),
    ),
    Member(UINT8, "implMode", _TRAINING, 0),
    Member(UINT8, "sparseType", "the live blocks' outline: 0 all, 3 causal, 4 a band", sparse_type),
    Member(UINT8, "needDropMaskOp", _TRAINING, 0),
    Member(UINT8, "dropMaskOuter", _TRAINING, 0),
    Member(UINT8, "pseEncodeType", _BIAS, 0),
    Member(UINT8, "tndSoftmaxOut", "for training's kernel"),
    Member(UINT8, "remain", "spare: 0", 0),
    Member(UINT32, "attenMaskS2Size", "the mask's columns", "call.mask.columns"),
    Member(UINT32, "pseType", _BIAS, 0),
    Member(UINT32, "rsv1", "spare: 0", 0),
    Member(INT64, "qStartIdx", _BIAS, 0),
    Member(INT64, "kvStartIdx", _BIAS, 0),
    Member(INT64, "s1SparseValidSize", _TRAINING, 0),
    Member(INT64, "s2SparseValidSize", _TRAINING, 0),
    Member(INT64, "seed", _TRAINING, 0),
    Member(INT64, "offset", _TRAINING, 0),
    Member(INT64, "keepProbUint8", _TRAINING, 0),
    Member(INT64, "pseAlibiBaseS1", _BIAS, 0),
    Member(INT64, "pseAlibiBaseS2", _BIAS, 0),
    Member(UINT8, "deqScaleFlag", _QUANTISED, 0),
    Member(UINT8, "deqScale2Flag", _QUANTISED, 0),
    Member(
        UINT8, "isActualSeqLengthsNull", "1 without query lengths", lambda i: not i.query_entries
    ),
    Member(UINT8, "isActualSeqLengthsKVNull", "1 without KV lengths", lambda i: not i.kv_entries),
    Member(UINT32, "actualSeqLengthsSize", "query lengths read", "query_entries"),
    Member(UINT32, "actualSeqLengthsKVSize", "KV lengths read", "kv_entries"),
    Member(UINT8, "isKvContinuous", "1: key and value are one tensor each", 1),
    Member(UINT8, "fromFused", "1: the caller is this operator", 1),
    Member(
        UINT8, "isBSNDOut", "1 for BNSD_BSND", lambda i: i.call.frame.layout.name == "BNSD_BSND"
    ),
    Member(
        UINT8,
        "transposeLayout",
        "which transposition the output gets, or 0",
        lambda i: _TRANSPOSITIONS.get(i.call.frame.layout.name, 0),
    ),
    Member(
        UINT8,
        "isGqa",
        "1 to stack a KV head's query heads, other than for latent attention",
        lambda i: i.stacks and not i.call.heads.latent,
    ),
    Member(UINT8, "isSoftMaxLseEnable", "1 to write softmax_lse", "call.writes_lse"),
    Member(UINT8, "isActualSharedPrefixLenNull", "1: no length of a shared prefix is given", 1),
    Member(UINT8, "isQHasLeftPadding", "for left padding: 0", 0),
    Member(UINT8, "isKVHasLeftPadding", "for left padding: 0", 0),
    Member(UINT32, "ropeHeadSize", "the size of the rotary part", "call.heads.rope_size"),
    Member(UINT32, "prefixSeqInnerSize", "for a shared prefix: 0", 0),
    Member(
        UINT32,
        "headNumRatio",
        "scheduled heads to a KV head",
        lambda i: 1 if i.stacks else i.call.heads.group,
    ),
    Member(INT32, "blockSize", "tokens in a page", "call.frame.page"),
    Member(INT32, "blockTableDim2", "block_table's columns", "call.frame.table_columns"),
    Member(INT32, "paBlockNumSum", "key's first dimension", lambda i: i.call.frame.key.shape[0]),
    Member(INT32, "attenMaskS1Size", "the mask's rows", "call.mask.rows"),
    Member(UINT32, "kvSplitPart", "pieces that flash decoding cuts a KV head into", "pieces"),
    Member(UINT32, "accumOutSize", "floats for their outputs", "output_floats"),
    Member(UINT32, "logSumExpSize", "floats for their maxima, and as many for sums", "lse_floats"),
    Member(
        UINT8,
        "paLayoutType",
        "1 for a cache of rank 3, 2 of rank 5",
        lambda i: key.page_layout(i.call),
    ),
    Member(UINT8, "isRowInvalid", "1 to zero wholly masked lines", repairs_lines),
    Member(UINT8, "isPostQuantPerChnl", _QUANTISED, 0),
    Member(UINT8, "isPostQuantBF16", _QUANTISED, 0),
    Member(
        UINT8,
        "antiquantPageAttentionFlag",
        "1 if key_antiquant_mode is 4 or 5",
        lambda i: i.call.attrs["key_antiquant_mode"] in (4, 5),
    ),
    Member(UINT16, "antiquantPerTensorFlag", _QUANTISED, 0),
    Member(
        UINT16,
        "antiquantPerHeadFlag",
        "1 if key_antiquant_mode is 2, 3 or 5",
        lambda i: i.call.attrs["key_antiquant_mode"] in (2, 3, 5),
    ),
    Member(UINT32, "antiquantParaSeqSize", _QUANTISED, 0),
)
_CORES = Struct(
    "MultiCoreParamsRegbase",
    Member(INT32, "coreNum", "cube cores that get rows", "cores"),
    Member(INT64, "totalSize", "rows to deal; with runs, only an estimate", "rows"),
    Member(INT64, "s1OuterSize", "rows of the longest head", "rows_in_head"),
    Member(INT64, "splitFactorSize", "totalSize for each core, rounded up", "rows_each"),
    Member(INT64, "splitFactorTailSize", "what that leaves for the last", "rows_last"),
    Member(UINT32, "bnStartIdx", "the head of each core's first row", "start_heads", (TABLE_SIZE,)),
    Member(INT64, "sparseStartIdx", "that row's number in it", "start_rows", (TABLE_SIZE,)),
    Member(INT64, "firstFullLoadS1OuterIdx", "for training's kernel"),
    Member(UINT8, "splitCoreMode", "for training's kernel"),
    Member(UINT8, "reserve", "spare", dims=(3,)),
)
_DROPOUT = Struct(
    "DropmaskParamsRegbase",
    Member(INT32, "multiCoreFactorSize", "each core's part of a dropout mask"),
    Member(INT32, "baseUbCalSize", "its elements in a pass"),
    Member(INT64, "multiCoreTotalSize", "its passes"),
    Member(INT64, "shapeTotalSize", "its elements"),
    Member(INT64, "dropMaskAddrOffset", "its place in the workspace"),
)
_CLEARING = Struct(
    "InitOutputParams",
    Member(
        UINT32,
        "singleCoreSize",
        "output elements that a vector core clears",
        "problem.cleared_by_each",
    ),
    Member(UINT8, "needInit", "1 to clear the outputs first", needs_clearing),
    Member(UINT8, "isOneN", "unused: 0", lambda f: 0 if f.problem.attention else None),
    Member(UINT8, "rsvd", "spare", dims=(2,)),
    Member(INT64, "totalOutputSize", "elements of attention_out", "problem.output_elements"),
    Member(INT64, "totalSoftMaxLseOutputSize", "those of softmax_lse", "problem.lse_elements"),
)


class _Simplified(Struct):
    """Of an empty request's input parameters upstream writes just one, a zero."""

    def written(self, figures: Any) -> Iterator[Leaf]:
        if figures.problem.attention is None:
            yield from (leaf for leaf in self.leaves() if leaf.path.endswith(".paLayoutType"))
        yield from super().written(figures)


STRUCT = _Simplified(
    "FlashAttentionScoreSimplifiedTilingData",
    Member(_INPUTS, "inputParamsRegbase", "sizes and switches", inputs_of),
    Member(_CORES, "multiCoreParamsRegbase", "each core's rows", cores_of),
    Member(_DROPOUT, "dropmaskParamsRegbase", "dropout, for training's kernel"),
    Member(_CLEARING, "initOutputParams", "clearing the outputs"),
)
