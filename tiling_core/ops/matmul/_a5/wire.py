"""The structs of Ascend950 that more than one operator has, and their keys' parameters."""

import math
from dataclasses import dataclass
from functools import cache

from tiling_core.declare.template import Figures
from tiling_core.engines.cube.wire import TCUBE_TILING, CubeTiling
from tiling_core.ops.matmul._a5.plan import Plan, held_by, l2_bypass
from tiling_core.ops.matmul._product.buffers import Block
from tiling_core.ops.matmul._product.library import add_library_members, cube_tiling
from tiling_core.ops.matmul._product.members import batch_axes, batch_counts
from tiling_core.ops.matmul._product.problem import Product
from tiling_core.wire.keys import Param
from tiling_core.wire.scalars import UINT8, UINT32
from tiling_core.wire.structs import Member, Struct

API_MEANING = "the kernel's API: 0 high-level, 1 basic, 2 tensor"
RESIDENCY_MEANING = "what stays in L1: 0 nothing, 1 x1, 2 x2"
WAY_OUT_MEANING = "how results leave L0C: 0 directly, 1 or 2 aligned by that many vector cores"


def transpose_params(prefix: str = "") -> list[Param]:
    return [
        Param(f"{prefix}A_TRANS", 2, (0, 1), "1 if x1 is stored [K, M]"),
        Param(f"{prefix}B_TRANS", 2, (0, 1), "1 if x2 is stored [N, K]"),
    ]


M = Member(UINT32, "m", "rows of y", "problem.m")
N = Member(UINT32, "n", "columns of y", "problem.n")
K = Member(UINT32, "k", "length of the summed axis", "problem.k")
BASE_BLOCK = (
    Member(UINT32, "baseM", "rows of the base block", "plan.block.m"),
    Member(UINT32, "baseN", "columns of the base block", "plan.block.n"),
    Member(UINT32, "baseK", "length of the base block along K", "plan.block.k"),
)
HF32 = Member(UINT32, "isHf32", "1 if HF32 is asked for", "problem.hf32")
MATRICES = Member(UINT32, "b", "matrices in y", "problem.batch.y")
PLANNED_BYPASS = Member(
    UINT32,
    "l2CacheDisable",
    "inputs that are read past L2: bit 0 for x1, bit 1 for x2",
    "plan.bypass",
)
INNER_BATCH = Member(UINT32, "innerBatch", "the batch of a strided view; 0 here", 0)

_HELD = (
    Member(UINT32, "mL1", "rows of x1 in one load of L1", "held.m"),
    Member(UINT32, "nL1", "columns of x2 in one load of L1", "held.n"),
    Member(UINT32, "kL1", "length along K of one load of L1", "held.k"),
)
_TAIL_CUTS = (
    Member(UINT32, "mTailCnt", "pieces along M of each block of the last wave", "plan.tail_cuts.m"),
    Member(UINT32, "nTailCnt", "pieces along N of each block of the last wave", "plan.tail_cuts.n"),
)
_EDGES = (
    Member(UINT32, "mBaseTailSplitCnt", "blocks that share the bottom edge's rows; 1 here", 1),
    Member(UINT32, "nBaseTailSplitCnt", "blocks that share the right edge's columns; 1 here", 1),
    Member(UINT32, "mTailMain", "rows of each block that shares the bottom edge; 0 here", 0),
    Member(UINT32, "nTailMain", "columns of each block that shares the right edge; 0 here", 0),
)
_VIEW = (
    Member(UINT32, "sliceM", "rows of a strided view's slice; baseM here", "plan.block.m"),
    Member(UINT32, "srcNdStride", "the stride of a strided view; 1 here", 1),
    INNER_BATCH,
)
_L1_BUFFERS = Member(UINT8, "l1BufferNum", "buffers of a streamed input in L1", "plan.l1_buffers")
_UB_BUFFERS = Member(UINT8, "ubDB", "buffers in UB for results on their way out", "plan.ub_buffers")
_BYPASS = PLANNED_BYPASS._replace(source="bypass")


@dataclass(slots=True)
class _Basic:
    problem: Product
    plan: Plan
    held: Block
    bypass: int


def _basic(figures: Figures) -> _Basic:
    product, plan = figures.problem, figures.plan
    held = held_by(product, plan)
    return _Basic(product, plan, held, l2_bypass(product, plan.block, held, held, plan.tail_cuts))


BASIC = Struct(
    "MatMulV3BasicTilingData",
    Member(UINT32, "usedCoreNum", "cube cores with work", "plan.cores"),
    M,
    N,
    K,
    *_HELD,
    *BASE_BLOCK,
    Member(UINT32, "skSingleCoreK", "length of a stream-K slice, or else K", "plan.share_k"),
    *_TAIL_CUTS,
    *_EDGES,
    HF32._replace(type=UINT8),
    _L1_BUFFERS,
    Member(UINT8, "l0cDB", "buffers in L0C", "plan.l0c_buffers"),
    _UB_BUFFERS,
    _BYPASS,
    *_VIEW,
    source=_basic,
)

EMPTY_K = Struct(
    "MatMulV3KEqZeroBasicTilingData",
    Member(UINT32, "totalDataAmount", "elements of y, which are set to 0", "problem.y_elements"),
    Member(UINT32, "aivNum", "vector cores", "platform.aiv_cores"),
)


@dataclass(slots=True)
class Batched:
    """A plan for the high-level API. `share` is the piece of one matrix that a core takes."""

    product: Product
    plan: Plan
    share: Block
    loaded_matrices: int = 0
    written_matrices: int = 1
    batch_pieces: int = 1


def block_by_block(product: Product, plan: Plan, batch_pieces: int = 1) -> Batched:
    return Batched(product, plan, plan.block.with_k(product.k), batch_pieces=batch_pieces)


@dataclass(slots=True)
class _Full:
    problem: Product
    plan: Plan
    batched: Batched
    cube: CubeTiling
    held: Block
    bypass: int
    window: int


def _full(figures: Figures) -> _Full:
    batched = figures.plan
    product, plan = batched.product, batched.plan
    block, loads = plan.block, plan.loads
    cube = cube_tiling(product, block, batched.share, loads, plan.cores, plan.l0c_buffers)
    cube.batch_count = batched.loaded_matrices
    add_library_members(cube, product)
    x1_load = Block(block.m * loads.step_m, block.n * loads.step_n, block.k * loads.x1_steps)
    bypass = l2_bypass(product, block, x1_load, x1_load.with_k(block.k * loads.x2_steps))
    return _Full(product, plan, batched, cube, held_by(product, plan), bypass, _window(plan.cores))


@cache
def _window(cores: int) -> int:
    """Give the shorter side of the squarest rectangle that the cores make."""
    return max(rows for rows in range(1, math.isqrt(cores) + 1) if cores % rows == 0)


_ONE_MATRIX = Struct(
    "MatMulV3TilingData",
    Member(TCUBE_TILING, "tCubeTiling", "the shape, the blocks and the buffers", "cube"),
    *_TAIL_CUTS,
    Member(UINT32, "kTailCnt", "pieces along K of each block of the last wave; 1 here", 1),
    *_EDGES,
    HF32,
    Member(UINT32, "aswWindowLen", "rows of blocks that the cores sweep together", "window"),
    _BYPASS,
)

FULL = Struct(
    "BatchMatMulV3TilingData",
    Member(_ONE_MATRIX, "matMulTilingData", "the tiling of one matrix"),
    *batch_counts("problem.batch"),
    Member(UINT32, "biasBatchDimAll", "rows of the bias", "problem.batch.biases"),
    *batch_axes("problem.batch"),
    Member(UINT32, "iterBatch", "whole matrices loaded at a time, or 0", "batched.loaded_matrices"),
    Member(UINT32, "batchOutNum", "matrices written at a time", "batched.written_matrices"),
    Member(UINT32, "batchSplitFactor", "pieces of y's batch", "batched.batch_pieces"),
    *_HELD,
    _L1_BUFFERS,
    _UB_BUFFERS,
    *_VIEW,
    source=_full,
)
