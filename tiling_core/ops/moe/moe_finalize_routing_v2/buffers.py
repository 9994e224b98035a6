"""What the tensors of MoeFinalizeRoutingV2 take in the UB, in bytes."""

from tiling_core.model.dtypes import BYTES
from tiling_core.ops.moe._schedule import in_blocks
from tiling_core.ops.moe.moe_finalize_routing_v2.problem import Problem


def sum_bytes(problem: Problem, tokens: int) -> int:
    """The residuals and float32 sums of some tokens."""
    elements = tokens * problem.hidden
    return problem.residuals * in_blocks(elements * problem.element_bytes) + in_blocks(4 * elements)


def token_bytes(problem: Problem, tokens: int) -> int:
    """Their sums and all their weights."""
    weight_bytes = BYTES[problem.weight_dtype] if problem.weight_dtype else 0
    return sum_bytes(problem, tokens) + in_blocks(tokens * problem.kept * weight_bytes)


def row_bytes(problem: Problem) -> int:
    """One row of an expert, with its bias."""
    return (1 + problem.has_bias) * in_blocks(problem.hidden * problem.element_bytes)


def load_bytes(problem: Problem, rows: int) -> int:
    """Some of a token's rows, with their weights."""
    # Quirk: the weights are counted in the dtype of the rows, and even where there are none.
    return rows * row_bytes(problem) + in_blocks(rows * problem.element_bytes)


def all_rows_bytes(problem: Problem) -> int:
    """All of expanded_x and bias."""
    rows = problem.experts * problem.capacity or problem.tokens * problem.kept
    bias_rows = problem.experts if problem.has_bias else 0
    each = problem.hidden * problem.element_bytes
    return in_blocks(rows * each) + in_blocks(bias_rows * each)
