"""FlashAttn's key and struct, and writing a plan into them."""

from tiling_core.declare.operator import Launch
from tiling_core.model.hazards import BLOCK_DIM_ZERO, VALUE_WRAPPED, WarningItem
from tiling_core.ops.flash_attn.signature import CAUSAL, MASK_SIDE, NO_MASK
from tiling_core.ops.flash_attn.tiler import SQUARE, WIDE, Attention, Plan
from tiling_core.wire.keys import Key, PackedKey, Param, flag
from tiling_core.wire.structs import (
    BOOL,
    FLOAT,
    INT32,
    UINT8,
    UINT32,
    UINT64,
    Member,
    Members,
    Struct,
)

# The head size and tile of each Config.
CONFIGS = ((64, SQUARE), (64, WIDE), (128, SQUARE), (128, WIDE), (256, WIDE))
KEY = PackedKey(
    Param("InOutLayoutType", 8, range(4), "0 BSND, 1 BNSD, 2 TND, 3 a BNSD query with BSND output"),
    Param("KvLayoutType", 8, range(4), "0 not paged, 1 PA_BBND, 2 PA_BNBD, 3 PA_NZ"),
    flag("HasAttenMask", "1 unless mask_mode is 0"),
    Param("Config", 3, range(5), "D 64: 0 square, 1 wide; D 128: 2 square, 3 wide; D 256: 4"),
)
_KEY_LAYOUTS = {("BSND", "BSND"): 0, ("BNSD", "BNSD"): 1, ("TND", "TND"): 2, ("BNSD", "BSND"): 3}
_KEY_PAGING = {"PA_BBND": 1, "PA_BNBD": 2, "PA_NZ": 3}
_STRUCT_PAGING = {"PA_BNBD": 0, "PA_BBND": 1, "PA_NZ": 2}
_UNLIMITED = 2**31 - 1
_UNUSED = "never written"

_BASE = Struct(
    "FlashAttnBaseParams",
    Member(UINT32, "bSize", "the batch"),
    Member(UINT32, "t1Size", "query tokens in all, for TND"),
    Member(UINT32, "t2Size", "KV tokens in all, for TND"),
    Member(UINT32, "n2Size", "KV heads"),
    Member(UINT32, "gSize", "query heads that share one KV head"),
    Member(UINT32, "s1Size", "the query length"),
    Member(UINT32, "s2Size", "the KV length; when paged, pages times the page size"),
    Member(UINT32, "dSize", "the head size of q and k"),
    Member(UINT32, "dSizeV", "the head size of v"),
    Member(UINT32, "dSizeRope", _UNUSED),
    Member(UINT32, "cuSeqLensQSize", "the batch if cu_seqlens_q is present, else 0"),
    Member(UINT32, "cuSeqLensKVSize", "the batch if cu_seqlens_kv is present, else 0"),
    Member(UINT32, "seqUsedQSize", "the batch if seqused_q is present, else 0"),
    Member(UINT32, "seqUsedKvSize", "the batch if seqused_kv is present, else 0"),
    Member(FLOAT, "scaleValue", "softmax_scale"),
    Member(UINT8, "iscuSeqLengthsNull", "1 if cu_seqlens_q is absent"),
    Member(UINT8, "iscuSeqLengthsKVNull", "1 if cu_seqlens_kv is absent"),
    Member(UINT8, "isKvContinuous", "always 1, even when paged"),
    Member(UINT8, "isSoftMaxLseEnable", "return_softmax_lse"),
    Member(UINT32, "coreNum", "cube cores launched"),
    Member(UINT32, "outputLayout", _UNUSED),
    Member(BOOL, "needInitOutput", "1 to zero the output first: some rows may see no key"),
)
_MASK = Struct(
    "FlashAttnAttenMaskParams",
    Member(UINT8, "sparseMode", "mask_mode"),
    Member(INT32, "winLefts", "win_left, with 2147483647 for unlimited"),
    Member(INT32, "winRights", "win_right, with 2147483647 for unlimited"),
    Member(UINT32, "attenMaskBatch", "0"),
    Member(UINT32, "attenMaskS1Size", "rows of the mask"),
    Member(UINT32, "attenMaskS2Size", "columns of the mask"),
    Member(UINT8, "isExistRowInvalid", "0"),
)
_PAGING = Struct(
    "FlashAttnPageAttentionParams",
    Member(UINT8, "paLayoutType", "0 PA_BNBD, 1 PA_BBND, 2 PA_NZ: not the key's numbering"),
    Member(UINT32, "blockSize", "tokens in a page"),
    Member(UINT32, "maxBlockNumPerBatch", "pages of a sequence"),
)
_WORKSPACE = Struct(
    "FlashAttnWorkspaceParams",
    Member(UINT32, "accumOutSize", "floats of partial output"),
    Member(UINT32, "logSumExpSize", "floats of partial maxima; as many again hold sums"),
)
_SPLIT = Struct(
    "FlashAttnS1OuterSplitCoreParams",
    Member(BOOL, "enableS1OutSplit", "0"),
    Member(UINT64, "totalSize", _UNUSED),
)
_GROUPS = Struct(
    "FlashAttnNoQuantTilingArch35",
    Member(_BASE, "flashAttnBaseParams", "the problem's sizes"),
    Member(_MASK, "flashAttnAttenMaskParams", "the mask"),
    Member(_PAGING, "flashAttnPageAttentionParams", "the paged cache"),
    Member(_WORKSPACE, "flashAttnWorkspaceParams", "the workspace for split rows"),
    Member(_SPLIT, "flashAttnS1OuterSplitCoreParams", "not used"),
)
_SCHEDULE = Struct(
    "FlashAttnMetaData",
    Member(UINT32, "FAMetadata", _UNUSED, (36, 16)),
    Member(UINT32, "FDMetadata", _UNUSED, (72, 16)),
)
STRUCT = Struct(
    "FlashAttnTilingData",
    Member(_GROUPS, "baseTiling", "all that the tiler writes"),
    Member(_SCHEDULE, "flashAttnMetaData", "the kernel reads metadata instead", shown=False),
)


def key_of(problem: Attention, plan: Plan) -> Key:
    attrs = problem.attrs
    return KEY.pack(
        _KEY_LAYOUTS[attrs["layout_q"], attrs["layout_out"]],
        _KEY_PAGING.get(attrs["layout_kv"], 0),
        int(attrs["mask_mode"] != NO_MASK),
        CONFIGS.index((problem.head_size, plan.tile)),
    )


def zeroes_output(problem: Attention) -> bool:
    """Say whether some query row may see no key, and so never be written."""
    attrs, overhang = problem.attrs, problem.query_length - problem.kv_length
    if "seqused_q" in problem.inputs or "seqused_kv" in problem.inputs:
        return True
    if attrs["mask_mode"] == NO_MASK:
        return False
    if attrs["layout_q"] == "TND":
        return True
    reach: int = 0 if attrs["mask_mode"] == CAUSAL else attrs["win_right"]
    return 0 <= reach < overhang


def _base_members(problem: Attention, plan: Plan) -> Members:
    attrs, inputs, batch = problem.attrs, problem.inputs, problem.batch
    packed_q, packed_kv = "cu_seqlens_q" in inputs, "cu_seqlens_kv" in inputs
    return {
        "bSize": batch,
        "t1Size": problem.query_length * packed_q,
        "t2Size": problem.kv_length * packed_kv,
        "n2Size": problem.kv_heads,
        "gSize": problem.query_heads // problem.kv_heads,
        "s1Size": problem.query_length,
        "s2Size": problem.kv_length,
        "dSize": problem.head_size,
        "dSizeV": problem.head_size,
        "cuSeqLensQSize": batch * packed_q,
        "cuSeqLensKVSize": batch * packed_kv,
        "seqUsedQSize": batch * ("seqused_q" in inputs),
        "seqUsedKvSize": batch * ("seqused_kv" in inputs),
        "scaleValue": attrs["softmax_scale"],
        "iscuSeqLengthsNull": not packed_q,
        "iscuSeqLengthsKVNull": not packed_kv,
        "isKvContinuous": 1,
        "isSoftMaxLseEnable": attrs["return_softmax_lse"],
        "coreNum": plan.block_dim,
        "needInitOutput": zeroes_output(problem),
    }


def launch(problem: Attention, plan: Plan) -> Launch:
    attrs = problem.attrs
    left, right = attrs["win_left"], attrs["win_right"]
    mask = {
        "sparseMode": attrs["mask_mode"],
        "winLefts": _UNLIMITED if left == -1 else left,
        "winRights": _UNLIMITED if right == -1 else right,
        "attenMaskBatch": 0,
        "isExistRowInvalid": 0,
    }
    if attrs["mask_mode"] != NO_MASK:
        mask["attenMaskS1Size"] = mask["attenMaskS2Size"] = MASK_SIDE
    paging = {"blockSize": problem.page_size, "maxBlockNumPerBatch": problem.pages}
    if problem.pages:
        paging["paLayoutType"] = _STRUCT_PAGING[attrs["layout_kv"]]
    groups = {
        "flashAttnBaseParams": _base_members(problem, plan),
        "flashAttnAttenMaskParams": mask,
        "flashAttnPageAttentionParams": paging,
        "flashAttnWorkspaceParams": {
            "accumOutSize": plan.partial_floats,
            "logSumExpSize": plan.maxima_floats,
        },
        "flashAttnS1OuterSplitCoreParams": {"enableS1OutSplit": 0},
    }
    key, members = key_of(problem, plan), {"baseTiling": groups}
    return Launch(key, plan.block_dim, [plan.workspace], STRUCT, members, _warnings(plan), 1)


def _warnings(plan: Plan) -> list[WarningItem]:
    platform = plan.platform
    if plan.block_dim == 0:
        message = (
            f"there are fewer vector cores ({platform.aiv_cores}) than cube cores "
            f"({platform.aic_cores}), so block dim is 0; the runtime rejects such a launch"
        )
        return [BLOCK_DIM_ZERO.warning(message)]
    if plan.merge_floats >> 32:
        message = f"the workspace needs {plan.merge_floats} floats, but is sized in 32 bits"
        return [VALUE_WRAPPED.warning(message)]
    return []
