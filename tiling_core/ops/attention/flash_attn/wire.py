"""FlashAttn's key and struct, and writing a plan into them."""

from collections.abc import Callable
from typing import Any

from tiling_core.declare.template import Figures, Launch
from tiling_core.model.hazards import BLOCK_DIM_ZERO, VALUE_WRAPPED, WarningItem
from tiling_core.ops.attention._flash.attrs import MASK_SIDE, NO_MASK
from tiling_core.ops.attention._flash.tile import SQUARE, WIDE
from tiling_core.ops.attention.flash_attn.tiler import Attention, Plan
from tiling_core.wire.keys import Key, PackedKey, Param, flag
from tiling_core.wire.scalars import BOOL, FLOAT, INT32, UINT8, UINT32, UINT64
from tiling_core.wire.structs import Member, Struct

# The head size and tile of each Config.
CONFIGS = ((64, SQUARE), (64, WIDE), (128, SQUARE), (128, WIDE), (256, WIDE))
KEY = PackedKey(
    Param("InOutLayoutType", 8, range(4), "0 BSND, 1 BNSD, 2 TND, 3 a BNSD query with BSND output"),
    Param("KvLayoutType", 8, range(4), "0 not paged, 1 PA_BBND, 2 PA_BNBD, 3 PA_NZ"),
    flag("HasAttenMask", "1 unless mask_mode is 0"),
    Param("Config", 3, range(5), "D 64: 0 square, 1 wide; D 128: 2 square, 3 wide; D 256: 4"),
)
_KEY_LAYOUTS = {("BSND", "BSND"): 0, ("BNSD", "BNSD"): 1, ("TND", "TND"): 2, ("BNSD", "BSND"): 3}
_KEY_CONFIGS = {config: number for number, config in enumerate(CONFIGS)}
_KEY_PAGING = {"PA_BBND": 1, "PA_BNBD": 2, "PA_NZ": 3}
_STRUCT_PAGING = {"PA_BNBD": 0, "PA_BBND": 1, "PA_NZ": 2}
_UNLIMITED = 2**31 - 1
_UNUSED = "never written"


def _attr(name: str) -> Callable[[Figures], Any]:
    return lambda figures: figures.problem.attrs[name]


def _reach(name: str) -> Callable[[Figures], int]:
    return lambda figures: _UNLIMITED if (reach := figures.problem.attrs[name]) == -1 else reach


def _batch_with(name: str) -> Callable[[Figures], int]:
    return lambda figures: figures.problem.batch if name in figures.problem.inputs else 0


def _lacks(name: str) -> Callable[[Figures], bool]:
    return lambda figures: name not in figures.problem.inputs


def _mask_side(figures: Figures) -> int | None:
    return None if figures.problem.attrs["mask_mode"] == NO_MASK else MASK_SIDE


def _paging(figures: Figures) -> int | None:
    return _STRUCT_PAGING.get(figures.problem.attrs["layout_kv"])


_BASE = Struct(
    "FlashAttnBaseParams",
    Member(UINT32, "bSize", "the batch", "problem.batch"),
    Member(UINT32, "t1Size", "query tokens in all, for TND", "problem.packed_query_tokens"),
    Member(UINT32, "t2Size", "KV tokens in all, for TND", "problem.packed_kv_tokens"),
    Member(UINT32, "n2Size", "KV heads", "problem.kv_heads"),
    Member(UINT32, "gSize", "query heads that share one KV head", "problem.group"),
    Member(UINT32, "s1Size", "the query length", "problem.query_length"),
    Member(
        UINT32,
        "s2Size",
        "the KV length; when paged, pages times the page size",
        "problem.kv_length",
    ),
    Member(UINT32, "dSize", "the head size of q and k", "problem.head_size"),
    Member(UINT32, "dSizeV", "the head size of v", "problem.head_size"),
    Member(UINT32, "dSizeRope", _UNUSED),
    Member(
        UINT32,
        "cuSeqLensQSize",
        "the batch if cu_seqlens_q is present, else 0",
        _batch_with("cu_seqlens_q"),
    ),
    Member(
        UINT32,
        "cuSeqLensKVSize",
        "the batch if cu_seqlens_kv is present, else 0",
        _batch_with("cu_seqlens_kv"),
    ),
    Member(
        UINT32,
        "seqUsedQSize",
        "the batch if seqused_q is present, else 0",
        _batch_with("seqused_q"),
    ),
    Member(
        UINT32,
        "seqUsedKvSize",
        "the batch if seqused_kv is present, else 0",
        _batch_with("seqused_kv"),
    ),
    Member(FLOAT, "scaleValue", "softmax_scale", _attr("softmax_scale")),
    Member(UINT8, "iscuSeqLengthsNull", "1 if cu_seqlens_q is absent", _lacks("cu_seqlens_q")),
    Member(UINT8, "iscuSeqLengthsKVNull", "1 if cu_seqlens_kv is absent", _lacks("cu_seqlens_kv")),
    Member(UINT8, "isKvContinuous", "always 1, even when paged", 1),
    Member(UINT8, "isSoftMaxLseEnable", "return_softmax_lse", _attr("return_softmax_lse")),
    Member(UINT32, "coreNum", "cube cores launched", "plan.block_dim"),
    Member(UINT32, "outputLayout", _UNUSED),
    Member(
        BOOL,
        "needInitOutput",
        "1 to zero the output first: some rows may see no key",
        "problem.zeroes_output",
    ),
)
_MASK = Struct(
    "FlashAttnAttenMaskParams",
    Member(UINT8, "sparseMode", "mask_mode", _attr("mask_mode")),
    Member(INT32, "winLefts", "win_left, with 2147483647 for unlimited", _reach("win_left")),
    Member(INT32, "winRights", "win_right, with 2147483647 for unlimited", _reach("win_right")),
    Member(UINT32, "attenMaskBatch", "0", 0),
    Member(UINT32, "attenMaskS1Size", "rows of the mask", _mask_side),
    Member(UINT32, "attenMaskS2Size", "columns of the mask", _mask_side),
    Member(UINT8, "isExistRowInvalid", "0", 0),
)
_PAGING = Struct(
    "FlashAttnPageAttentionParams",
    Member(
        UINT8, "paLayoutType", "0 PA_BNBD, 1 PA_BBND, 2 PA_NZ: not the key's numbering", _paging
    ),
    Member(UINT32, "blockSize", "tokens in a page", "problem.page_size"),
    Member(UINT32, "maxBlockNumPerBatch", "pages of a sequence", "problem.pages"),
)
_WORKSPACE = Struct(
    "FlashAttnWorkspaceParams",
    Member(UINT32, "accumOutSize", "floats of partial output", "plan.partial_floats"),
    Member(
        UINT32,
        "logSumExpSize",
        "floats of partial maxima; as many again hold sums",
        "plan.maxima_floats",
    ),
)
_SPLIT = Struct(
    "FlashAttnS1OuterSplitCoreParams",
    Member(BOOL, "enableS1OutSplit", "0", 0),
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
    Member(UINT32, "FAMetadata", _UNUSED, dims=(36, 16)),
    Member(UINT32, "FDMetadata", _UNUSED, dims=(72, 16)),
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
        _KEY_CONFIGS[problem.head_size, plan.tile],
    )


def launch(problem: Attention, plan: Plan) -> Launch:
    return Launch(
        key=key_of(problem, plan),
        block_dim=plan.block_dim,
        workspaces=[plan.workspace],
        struct=STRUCT,
        warnings=_warnings(plan),
        schedule_mode=1,
    )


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
