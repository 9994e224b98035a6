"""The struct of RmsNorm and GemmaRmsNorm, and the members that the other structs repeat."""

from tiling_core.ops.norm._rms.plan import row_shares
from tiling_core.wire.scalars import FLOAT, UINT8, UINT32, UINT64, Scalar
from tiling_core.wire.structs import Member, Struct

# A meaning and a source each. Upstream's structs give them other names and types.
ROWS = ("rows", "problem.x.rows")
LENGTH = ("elements in a row", "problem.x.length")
PADDED = ("elements in a padded row", "plan.padded")
PER_CORE = ("rows on each core but the last", "plan.deal.per_core")
ROWS_PER_PASS = ("rows in a pass, or in a batch of rstd", "plan.rows_per_pass")
TILE = ("elements in a tile of the UB", "plan.tile")
FOLD = ("the element at which the pairwise sum folds a row", "plan.fold")
PAIRED_PIECES = ("pieces of a long row that are summed pairwise", "plan.pieces.paired")
PIECE = ("elements in a piece of a long row, on Ascend950", "plan.pieces.length")
MEAN_FACTOR = ("1 / the length of a row", "plan.mean_factor")
SMALL_BATCH = ("1 for the kernel's small-batch variant", "plan.is_small_batch")

EPSILON = Member(FLOAT, "epsilon", "added to the mean square", "problem.epsilon")


def pass_members(kind: Scalar) -> list[Member]:
    return [
        Member(kind, "last_block_factor", "rows on the last core", "plan.last_run.length"),
        Member(kind, "row_loop", "passes on each core but the last", "plan.run.number"),
        Member(kind, "last_block_row_loop", "passes on the last core", "plan.last_run.number"),
        Member(kind, "row_tail", "rows in a core's last pass", "plan.run.last"),
        Member(kind, "last_block_row_tail", "rows in the last core's", "plan.last_run.last"),
    ]


def shape_members() -> list[Member]:
    return [
        Member(UINT64, "num_row", *ROWS),
        Member(UINT64, "num_col", *LENGTH),
        Member(UINT64, "num_col_align", *PADDED),
        Member(UINT64, "block_factor", *PER_CORE),
    ]


_FIRST_GENERATION = ("reduce_mask", "left_num", "last_reduce_mask", "last_left_num", "rstd_size")
STRUCT = Struct(
    "RMSNormTilingData",
    *shape_members(),
    Member(UINT32, "row_factor", *ROWS_PER_PASS),
    Member(UINT32, "ub_factor", *TILE),
    *(Member(UINT32, name, "for the first generation; 0 here", 0) for name in _FIRST_GENERATION),
    Member(UINT32, "ub_loop", *PAIRED_PIECES),
    Member(UINT32, "col_buffer_length", *PIECE),
    Member(UINT32, "multi_n_num", "long rows that the UB would hold", "plan.pieces.whole_rows"),
    Member(UINT32, "is_nddma", "1 to ask for multi-dimensional copies", "plan.uses_nddma"),
    EPSILON,
    Member(FLOAT, "avg_factor", *MEAN_FACTOR),
    Member(UINT8, "is_gemma", "1 to scale by 1 + gamma", "plan.adds_one"),
    *pass_members(UINT64),
    Member(UINT32, "mul_loop", "whole repeats of 64 in a row", "plan.float_repeats.whole"),
    Member(UINT32, "mul_tail", "elements after those repeats", "plan.float_repeats.rest"),
    Member(
        UINT8,
        "dst_rep_stride",
        "32-byte blocks in a row of float32, modulo 256",
        # Quirk: this wraps, but only under keys whose kernels do not read it.
        lambda figures: UINT8.narrow(figures.plan.float_repeats.blocks),
    ),
    Member(UINT8, "is_performance", *SMALL_BATCH),
    Member(UINT8, "normal_flag", "unused", 0),
)
SHARES = row_shares("num_row", "block_factor")
