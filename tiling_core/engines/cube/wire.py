"""`TCubeTiling`, which a kernel's Matmul object reads, and the record that fills it."""

from dataclasses import dataclass

from tiling_core.engines.cube.settings import NO_LAYOUT, Layout
from tiling_core.wire.scalars import INT32
from tiling_core.wire.structs import Member, Struct


@dataclass(slots=True)
class CubeTiling:
    """The members of a `TCubeTiling`, whose declaration below says what each means.

    The library gives one. A tiler may change it, or fill its own.
    """

    cores: int = 0
    m: int = 0
    n: int = 0
    ka: int = 0
    kb: int = 0
    core_m: int = 0
    core_n: int = 0
    core_k: int = 0
    base_m: int = 0
    base_n: int = 0
    base_k: int = 0
    depth_a: int = 0
    depth_b: int = 0
    step_m: int = 0
    step_n: int = 0
    step_ka: int = 0
    step_kb: int = 0
    has_bias: bool = False
    iterate_order: int = 0
    l1_bytes: int = 0
    l0c_bytes: int = 0
    l0a_buffers: int = 0
    l0b_buffers: int = 0
    l0c_buffers: int = 0
    reserved_batch: int = 0
    a_layout: Layout = NO_LAYOUT
    b_layout: Layout = NO_LAYOUT
    c_layout: Layout = NO_LAYOUT
    batch_count: int = 0


def _layout(operand: str, suffixes: tuple[str, ...], extents: tuple[str, ...]) -> list[Member]:
    return [
        Member(
            INT32,
            f"{operand}LayoutInfo{suffix}",
            f"{extent} of {operand} in a batched call",
            f"{operand.lower()}_layout.{field}",
        )
        for suffix, extent, field in zip(suffixes, extents, Layout._fields, strict=True)
    ]


_INPUT_SUFFIXES = ("B", "S", "N", "G", "D")
_INPUT_EXTENTS = ("batches", "sequence length", "heads", "groups", "head size")
_RESERVED_BATCH = ("batchM", "batchN", "singleBatchM", "singleBatchN")

TCUBE_TILING = Struct(
    "TCubeTiling",
    Member(INT32, "usedCoreNum", "cores that share the product", "cores"),
    Member(INT32, "M", "rows of all of A", "m"),
    Member(INT32, "N", "columns of all of B", "n"),
    Member(INT32, "Ka", "length of all of A along K", "ka"),
    Member(INT32, "Kb", "length of all of B along K", "kb"),
    Member(INT32, "singleCoreM", "rows of a core's tile", "core_m"),
    Member(INT32, "singleCoreN", "columns of a core's tile", "core_n"),
    Member(INT32, "singleCoreK", "length of a core's tile along K", "core_k"),
    Member(INT32, "baseM", "rows of the base block, which one instruction multiplies", "base_m"),
    Member(INT32, "baseN", "columns of the base block", "base_n"),
    Member(INT32, "baseK", "length of the base block along K", "base_k"),
    Member(INT32, "depthA1", "base blocks of A in L1, over all its buffers", "depth_a"),
    Member(INT32, "depthB1", "base blocks of B in L1, over all its buffers", "depth_b"),
    Member(INT32, "stepM", "base blocks along M in one load of L1", "step_m"),
    Member(INT32, "stepN", "base blocks along N in one load of L1", "step_n"),
    Member(INT32, "isBias", "1 if a bias is added", "has_bias"),
    Member(INT32, "transLength", "bytes of UB in which older chips change formats; 0 here", 0),
    Member(INT32, "iterateOrder", "which axis advances first: 0 for M, 1 for N", "iterate_order"),
    Member(INT32, "shareMode", "reserved; 0", 0),
    Member(INT32, "shareL1Size", "bytes of L1 that the library's own plan takes", "l1_bytes"),
    Member(INT32, "shareL0CSize", "bytes of L0C that the library's own block takes", "l0c_bytes"),
    Member(INT32, "shareUbSize", "bytes of UB that the plan takes; 0 here", 0),
    *(
        Member(INT32, name, "reserved; the library writes 1", "reserved_batch")
        for name in _RESERVED_BATCH
    ),
    Member(INT32, "stepKa", "base blocks of A along K in one load of L1", "step_ka"),
    Member(INT32, "stepKb", "base blocks of B along K in one load of L1", "step_kb"),
    Member(INT32, "depthAL1CacheUB", "blocks of A that older chips stage in UB; 0 here", 0),
    Member(INT32, "depthBL1CacheUB", "blocks of B that older chips stage in UB; 0 here", 0),
    Member(INT32, "dbL0A", "buffers in L0A", "l0a_buffers"),
    Member(INT32, "dbL0B", "buffers in L0B", "l0b_buffers"),
    Member(INT32, "dbL0C", "buffers in L0C", "l0c_buffers"),
    *_layout("A", _INPUT_SUFFIXES, _INPUT_EXTENTS),
    *_layout("B", _INPUT_SUFFIXES, _INPUT_EXTENTS),
    *_layout("C", ("B", "S1", "N", "G", "S2"), ("batches", "rows", "heads", "groups", "columns")),
    Member(INT32, "BatchNum", "matrices that one batched call multiplies", "batch_count"),
    Member(INT32, "mxTypePara", "how the scales of MX formats are loaded; 0 here", 0),
)
