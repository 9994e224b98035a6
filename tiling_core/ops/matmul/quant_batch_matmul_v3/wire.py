"""The key, and the struct of each kernel."""

from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Figures
from tiling_core.engines.cube.wire import TCUBE_TILING, CubeTiling
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import CODES
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    SUM_BYTES,
    Loads,
    l0c_buffers_for,
    one_block,
)
from tiling_core.ops.matmul._product.library import cube_tiling
from tiling_core.ops.matmul._product.members import batch_axis
from tiling_core.ops.matmul._product.problem import BATCH_RANK
from tiling_core.ops.matmul.quant_batch_matmul_v3.plan import Plan, padded_k
from tiling_core.ops.matmul.quant_batch_matmul_v3.problem import Problem
from tiling_core.wire.keys import KEY_POINTER, KeyFields, PackedKey, Param
from tiling_core.wire.scalars import UINT8, UINT16, UINT32, Scalar
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# The values of KERNELTYPE, to which a resident x1 adds 1, and of APILEVEL.
CUBE_KERNEL, VECTOR_KERNEL = 0, 2
HIGH_LEVEL_API, TENSOR_API = 0, 2
_UB_RESERVED = 56


def _check_covered(fields: KeyFields) -> None:
    if fields["KERNELTYPE"] > VECTOR_KERNEL + 1:
        what = f"KERNELTYPE is {fields['KERNELTYPE']}, above the four kernels of 8-bit inputs here"
        raise unbuilt(KEY_POINTER, what)


KEY = PackedKey(
    Param("ATRANS", 2, (0, 1), "1 if x1 is stored [K, M]"),
    Param("BTRANS", 2, (0, 1), "1 if x2 is stored [N, K]"),
    Param("BIASMODE", 4, (0, 1, 2), "a mode for the bias; 0 here"),
    Param(
        "KERNELTYPE",
        4,
        range(9),
        "who scales: 0 the cube core, 2 vector cores; 1 and 3 are the same with x1 kept in L1",
    ),
    Param(
        "APILEVEL", 2, (0, 1, 2), "0 for the struct with a TCubeTiling, 1 or 2 for the short one"
    ),
    compiled=_check_covered,
)


def _unused(kind: Scalar, *names: str) -> list[Member]:
    return [Member(kind, name, "for other kernels; 0 here", 0) for name in names]


def _batch_members() -> Iterator[Member]:
    tensors = {"A": "x1", "B": "x2", "C": "y"}
    for letter, name in tensors.items():
        yield Member(
            UINT32, f"batch{letter}", f"matrices in {name}", f"problem.product.batch.{name}"
        )
    for letter, name in tensors.items():
        for axis in range(BATCH_RANK):
            meaning = f"batch axis {axis + 1} of {name}, whose axes are padded in front with ones"
            source = batch_axis("problem.product.batch", name, axis)
            yield Member(UINT32, f"batch{letter}{axis + 1}", meaning, source)


_BATCH = [*_batch_members()]
_OWN_BIASES = Member(
    UINT32,
    "biasThreeDim",
    "1 if each matrix has its own bias",
    "problem.product.batch.has_own_biases",
)
_BIAS_DTYPE = Member(
    UINT32,
    "biasDtype",
    "the code of the bias's dtype; that of int32, 3, without one",
    lambda figures: CODES[figures.problem.product.bias_dtype or "int32"],
)
_GROUP_SIZES = _unused(UINT32, "groupSizeM", "groupSizeN", "groupSizeK")
_EDGES = Member(
    Struct(
        "SlidingWindowParams",
        Member(UINT32, "mTailTile", "pieces along M of each block of the last wave", "cuts.rows"),
        Member(UINT32, "nTailTile", "pieces along N of each such block", "cuts.columns"),
        Member(UINT32, "mBaseTailSplitCnt", "bottom blocks that share their rows", "bottom.blocks"),
        Member(UINT32, "nBaseTailSplitCnt", "right blocks that share columns", "right.blocks"),
        Member(UINT32, "mTailMain", "rows of each of those but the last, or 0", "bottom.side"),
        Member(UINT32, "nTailMain", "columns of each of those but the last, or 0", "right.side"),
    ),
    "adaptiveSlidingWin",
    "the edges and the last wave",
    "plan",
)


class Buffering(NamedTuple):
    """The cube kernel's `buffers` in L1, for each streamed input, and the steps in each."""

    buffers: int
    loads: Loads


def buffering(problem: Problem, plan: Plan) -> Buffering:
    """Four short buffers hide more latency than two long ones, where they fit."""
    product, block, loads = problem.product, plan.block, plan.loads
    steps = min(loads.x1_steps, loads.x2_steps)
    streamed = 4 * block.k * (loads.x2_steps if plan.keeps_x1 else steps)
    x1_bytes = block.m * (padded_k(product) if plan.keeps_x1 else streamed)
    x2_bytes = block.n * (streamed + 2 * (product.bias_bytes + problem.column_scale_bytes))
    if x1_bytes + x2_bytes < L1_BYTES:
        x1_depth = loads.x1_depth if plan.keeps_x1 else 4 * steps
        return Buffering(4, Loads(steps, steps, x1_depth, 4 * steps))
    return Buffering(2, loads)


class _Basic(NamedTuple):
    problem: Problem
    plan: Plan
    l1: Buffering
    l0c_buffers: int


def _basic(figures: Figures) -> _Basic:
    problem, plan = figures.problem, figures.plan
    return _Basic(
        problem, plan, buffering(problem, plan), l0c_buffers_for(problem.product, plan.block)
    )


_BASIC_PARAMS = Struct(
    "QuantBatchMatmulV3BasicAPIDataParams",
    *_BATCH,
    Member(UINT32, "x1QuantMode", "1 if all of x1 has one scale, or else 0", "problem.scales_x1"),
    Member(
        UINT32,
        "x2QuantMode",
        "1 if all of x2 has one scale, 2 if each column has",
        lambda figures: 2 if figures.problem.scales_columns else 1,
    ),
    _OWN_BIASES,
    _BIAS_DTYPE,
    *_GROUP_SIZES,
)
_BASIC_CUBE = Struct(
    "BasicAPICubeTiling",
    Member(UINT32, "m", "rows of y", "problem.product.m"),
    Member(UINT32, "n", "columns of y", "problem.product.n"),
    Member(UINT32, "k", "length of the summed axis", "problem.product.k"),
    Member(UINT32, "baseM", "rows of the base block", "plan.block.m"),
    Member(UINT32, "baseN", "columns of the base block", "plan.block.n"),
    Member(UINT32, "baseK", "length of the base block along K", "plan.block.k"),
    *_unused(UINT32, "scaleKL1"),
    Member(UINT16, "stepKa", "base blocks of x1 along K in one load of L1", "l1.loads.x1_steps"),
    Member(UINT16, "stepKb", "base blocks of x2 along K in one load of L1", "l1.loads.x2_steps"),
    *_unused(UINT16, "scaleFactorA", "scaleFactorB"),
    Member(UINT8, "nBufferNum", "buffers of a streamed input in L1", "l1.buffers"),
    Member(
        UINT8, "isBias", "1 if a bias is added", lambda basic: basic.problem.product.bias_bytes > 0
    ),
    Member(UINT8, "dbL0C", "buffers in L0C", "l0c_buffers"),
    Member(UINT8, "reserved", "0", 0),
    source=_basic,
)
CUBE_STRUCT = Struct(
    "QuantBatchMatmulV3BasicAPITilingData",
    Member(_BASIC_PARAMS, "params", "the batch, and the kinds of scale"),
    Member(_BASIC_CUBE, "matmulTiling", "the shape, the block and the buffers"),
    _EDGES,
)


def rows_in_ub(problem: Problem, plan: Plan) -> int:
    """Give the rows that a vector core scales at a time: each of two takes half of a block."""
    if not problem.scales_rows:
        return 0
    product, block = problem.product, plan.block
    room = product.chip.ub_bytes - _UB_RESERVED - problem.column_scale_bytes * block.n
    row_bytes = 2 * ((SUM_BYTES + product.y_bytes) * block.n + SUM_BYTES)
    return min(room // row_bytes, block.m // 2, ceil_div(product.m, 2))


def _cube_tiling(figures: Figures) -> CubeTiling:
    product, plan = figures.problem.product, figures.plan
    share, buffers = one_block(product, plan.block), l0c_buffers_for(product, plan.block)
    return cube_tiling(
        product, plan.block, share, plan.loads, cores=plan.cores, l0c_buffers=buffers
    )


_VECTOR_PARAMS = Struct(
    "QuantBatchMatmulV3DataParams",
    *_BATCH,
    *_unused(UINT32, "singleCoreBatch"),
    Member(
        UINT32,
        "isPerTensor",
        "1 if all of x2 has one scale",
        lambda figures: not figures.problem.scales_columns,
    ),
    Member(UINT32, "isPertoken", "1 if each row has a scale", "problem.scales_rows"),
    Member(UINT32, "isDoubleScale", "1 if all of x1 has one scale", "problem.scales_x1"),
    _OWN_BIASES,
    Member(
        UINT32,
        "ubCalcM",
        "rows that a vector core scales at a time; 0 without a scale for each row",
        lambda figures: rows_in_ub(figures.problem, figures.plan),
    ),
    Member(
        UINT32,
        "ubCalcN",
        "columns that it scales at a time, or 0 likewise",
        lambda figures: figures.plan.block.n if figures.problem.scales_rows else 0,
    ),
    *_unused(UINT32, "needUbBuffer", "realSingleCoreM", "realSingleCoreN"),
    _BIAS_DTYPE,
    *_unused(UINT32, "ubSize", "isMClash", "isNClash"),
    *_GROUP_SIZES,
)
_L2_GROUPS = Struct(
    "L2cacheTileParams",
    *_unused(UINT32, "mTileCntL2", "nTileCntL2", "mTileBlock", "nTileBlock"),
    *_unused(UINT32, "calOrder", "isBasicTiling"),
)
VECTOR_STRUCT = Struct(
    "QuantBatchMatmulV3TilingDataParams",
    Member(_VECTOR_PARAMS, "params", "the batch, the kinds of scale, and the tile in UB"),
    Member(TCUBE_TILING, "matmulTiling", "the shape, the block and the buffers", _cube_tiling),
    Member(_L2_GROUPS, "tileL2cacheTiling", "for other kernels; 0 here"),
    _EDGES,
)

WIRE = Wire(
    KEY,
    [CUBE_STRUCT, VECTOR_STRUCT],
    structs_for_key=lambda key: [
        VECTOR_STRUCT if key["APILEVEL"] == HIGH_LEVEL_API else CUBE_STRUCT
    ],
)
