"""The toolkit's top-k helper on A2 and A3, in its normal mode, where the caller gives indexes."""

from typing import NamedTuple

from tiling_core.engines.rows import padded_length
from tiling_core.engines.sort import MERGE_WAYS, PAIR_BYTES, SORT_RUN
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.wire.scalars import INT32, UINT16, UINT32
from tiling_core.wire.structs import Member, Struct


class TopK(NamedTuple):
    """Keep the best `kept` scores in each of `rows` rows, whose `length` is whole sort runs."""

    rows: int
    length: int
    kept: int
    element_bytes: int

    @property
    def pair(self) -> int:
        """How many elements a score and its index take."""
        return PAIR_BYTES // self.element_bytes


def top_k_scratch_bytes(length: int) -> int:
    """Give the scratch for any number of rows: merging goes back and forth between two of pairs."""
    return 2 * length * PAIR_BYTES


_UNUSED = "for the helper's other modes; 0 here"
_UNUSED_MASKS = ("vreduceValMask0", "vreduceValMask1", "vreduceIdxMask0", "vreduceIdxMask1")

# Its members read a `TopK`.
TOP_K_TILING = Struct(
    "TopkTiling",
    Member(
        INT32,
        "tmpLocalSize",
        "elements of scratch",
        lambda top: top_k_scratch_bytes(top.length) // top.element_bytes,
    ),
    Member(INT32, "allDataSize", "scores in all rows", lambda top: top.rows * top.length),
    Member(INT32, "innerDataSize", "elements in a row of pairs", lambda top: top.pair * top.length),
    Member(UINT32, "sortRepeat", "runs of 32 in a row", lambda top: top.length // SORT_RUN),
    Member(INT32, "mrgSortRepeat", "a quarter of a row", lambda top: top.length // MERGE_WAYS),
    Member(INT32, "kAlignFourBytes", "k, padded to 8", lambda top: padded_length(top.kept, 4)),
    Member(INT32, "kAlignTwoBytes", "k, padded to 16", lambda top: padded_length(top.kept, 2)),
    Member(
        INT32,
        "maskOffset",
        "elements of the result, with padding",
        lambda top: top.rows * padded_length(top.kept, top.element_bytes),
    ),
    Member(INT32, "maskVreducev2FourBytes", "4-byte lanes in k pairs", lambda top: 2 * top.kept),
    Member(INT32, "maskVreducev2TwoBytes", "2-byte lanes in k pairs", lambda top: 4 * top.kept),
    Member(INT32, "mrgSortSrc1offset", "start of the second of four lists of one pair", "pair"),
    Member(INT32, "mrgSortSrc2offset", "start of the third", lambda top: 2 * top.pair),
    Member(INT32, "mrgSortSrc3offset", "start of the fourth", lambda top: 3 * top.pair),
    Member(INT32, "mrgSortTwoQueueSrc1Offset", "start of the second of two such lists", "pair"),
    Member(INT32, "mrgFourQueueTailPara1", "twice a row's scores", lambda top: 2 * top.length),
    Member(INT32, "mrgFourQueueTailPara2", "scores in 4 bytes", lambda top: 4 // top.element_bytes),
    Member(INT32, "srcIndexOffset", _UNUSED, 0),
    Member(
        UINT32,
        "copyUbToUbBlockCount",
        "32-byte blocks in a row of pairs",
        lambda top: top.length * PAIR_BYTES // BLOCK_BYTES,
    ),
    Member(INT32, "topkMrgSrc1MaskSizeOffset", _UNUSED, 0),
    Member(INT32, "topkNSmallSrcIndexOffset", _UNUSED, 0),
    *(Member(UINT32, name, _UNUSED, 0) for name in _UNUSED_MASKS),
    *(Member(UINT16, f"vreducehalfValMask{index}", _UNUSED, 0) for index in range(8)),
    align=8,
)
