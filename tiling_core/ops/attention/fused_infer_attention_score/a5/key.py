"""The packed key, and what Ascend950's templates have in common."""

from tiling_core.model.errors import refuse
from tiling_core.model.hazards import WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention._flash.tile import TILE_MISMATCH, VECTORS_PER_CUBE
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention
from tiling_core.wire.keys import KEY_POINTER, Key, KeyFields, PackedKey, Param, flag

_NO_BIAS, _UNQUANTISED = 9, 31
_LAYOUT_CODES = {"BNSD": 0, "BSH": 1, "BSND": 1, "TND": 2, "NTD": 4}
_PAGE_LAYOUT_CODES = {"PA_BBH": 1, "PA_NZ": 2}


def _check_covered(fields: KeyFields) -> None:
    if fields["IsReconstructTemp"] and fields["QuantMode"] != _UNQUANTISED:
        message = (
            f"this key has IsReconstructTemp 1 and QuantMode {fields['QuantMode']}, so it has the "
            "struct for MXFP8 inputs; this service covers only unquantised calls"
        )
        raise refuse(KEY_POINTER, message, code="not_covered")


KEY = PackedKey(
    Param(
        "InOutLayoutType", 8, range(5), "the query's layout: 0 BNSD, 1 BSH or BSND, 2 TND, 4 NTD"
    ),
    Param("Config", 10, range(29), "the block's size and the head sizes that are compiled in"),
    Param("PseMode", 4, range(10), "the kind of position bias; 9 is none"),
    Param("QuantMode", 5, range(32), "the kind of quantisation; 31 is none"),
    flag("HasAttenMask", "1 with a mask"),
    flag("HasRope", "1 with rope tensors, except for latent attention"),
    Param(
        "KvLayoutType", 2, range(4), "0 not paged; else 1, or in StreamK the cache's rank less 2"
    ),
    flag("IsFd", "1 for flash decoding: rows are cut along the KV axis and merged"),
    flag("EmptyTensor", "1 if the kernel only clears the outputs"),
    flag("EnableKVPrefix", "1 with a shared prefix"),
    flag("EnableS1OutSplit", "1 if rows are dealt to the cores in turn"),
    flag("IsReconstructTemp", "1 for the StreamK template"),
    compiled=_check_covered,
)


def empty_key() -> Key:
    values = {"QuantMode": _UNQUANTISED, "EmptyTensor": 1}
    return KEY.pack(*(values.get(param.name, 0) for param in KEY.params))


def key_for(
    attention: Attention,
    config: int,
    *,
    cache: int,
    splits: bool,
    dealt: bool = False,
    stream_k: bool = False,
) -> Key:
    layout, heads = _LAYOUT_CODES[attention.frame.layout.query.name], attention.heads
    masked, rope = attention.mask.tensor is not None, heads.rope and not heads.latent
    is_empty = has_prefix = False
    switches = (masked, rope, cache, splits, is_empty, has_prefix, dealt, stream_k)
    return KEY.pack(layout, config, _NO_BIAS, _UNQUANTISED, *map(int, switches))


def ratio_of(platform: Platform) -> int:
    return platform.aiv_cores // platform.aic_cores


def ratio_warnings(platform: Platform) -> list[WarningItem]:
    if ratio_of(platform) == VECTORS_PER_CUBE:
        return []
    message = (
        f"there are {platform.aiv_cores} vector cores to {platform.aic_cores} cube cores, but the "
        f"kernels and their block sizes are made for {VECTORS_PER_CUBE} to 1"
    )
    return [TILE_MISMATCH.warning(message)]


def page_layout(attention: Attention) -> int:
    return _PAGE_LAYOUT_CODES.get(attention.frame.cache.name, 0)


def mask_batch(attention: Attention) -> int:
    """Give the masks that the kernel takes the tensor to hold."""
    mask = attention.mask.tensor
    if mask is None:
        return 0
    # Quirk: in a decode step, a mask of rank 2 counts as one row for each sequence.
    return 1 if len(mask.shape) == 2 and attention.lengths.query_extent != 1 else mask.shape[0]
