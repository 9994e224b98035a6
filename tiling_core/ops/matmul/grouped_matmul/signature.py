"""What GroupedMatmul takes."""

from pathlib import Path

from tiling_core.declare.signature import Attr, Port, Signature, read_rows
from tiling_core.ops.matmul.grouped_matmul.problem import (
    ACTIVATIONS,
    BY_DEPTH,
    BY_ROWS,
    COUNTS,
    SPARSE_COUNTS,
    TOTALS,
    UNGROUPED,
)

ROWS = read_rows(Path(__file__).with_name("rows.json"))


def _optional(name: str, meaning: str, *, many: bool = True, reads_value: bool = False) -> Port:
    return Port(
        name,
        meaning,
        required=False,
        many=many,
        reads_value=reads_value,
        empty_is_absent=True,
        any_storage=True,
    )


SIGNATURE = Signature(
    inputs=[
        Port(
            "x",
            "the rows of all groups, [M, K], or one matrix a group",
            many=True,
            any_storage=True,
        ),
        Port("weight", "one [E, K, N], or a [K, N] for each group", many=True, any_storage=True),
        _optional("bias", "one [E, N], or an [N] for each weight"),
        _optional("scale", "scales the products of int8 inputs; shaped as the bias"),
        _optional("offset", "for 4-bit weights, which are not covered"),
        _optional("antiquant_scale", "for quantised weights beside a float x, not covered"),
        _optional("antiquant_offset", "for quantised weights beside a float x, not covered"),
        _optional(
            "group_list",
            "how the rows fall to the groups; only /explain reads its value",
            many=False,
            reads_value=True,
        ),
        _optional("per_token_scale", "scales each row of an int8 x: [M]", many=False),
    ],
    outputs=[Port("y", "one matrix for all groups, or one for each", many=True, any_storage=True)],
    attrs=[
        Attr(
            "split_item", "int", "0 or 1 for a y for each group, 2 or 3 for one y", 0, (0, 1, 2, 3)
        ),
        Attr(
            "dtype",
            "int",
            "y's dtype for int8 inputs, unless y is given: 0 float16, 1 bfloat16, 2 int32, "
            "3 float32, -1 int8",
            0,
        ),
        Attr("transpose_weight", "bool", "each weight is stored [N, K]", False),
        Attr("transpose_x", "bool", "x is stored [K, M]; goes with group_type 2", False),
        Attr(
            "group_type",
            "int",
            "the axis that group_list divides: 0 for M, 2 for K, -1 for none",
            UNGROUPED,
            (UNGROUPED, BY_ROWS, BY_DEPTH),
        ),
        Attr(
            "group_list_type",
            "int",
            "what group_list holds: 0 running totals, 1 counts, 2 [group, count] pairs",
            TOTALS,
            (TOTALS, COUNTS, SPARSE_COUNTS),
        ),
        Attr(
            "act_type",
            "int",
            "the activation: " + ", ".join(f"{code} {name}" for code, name in ACTIVATIONS.items()),
            0,
            tuple(ACTIVATIONS),
        ),
        Attr(
            "tuning_config",
            "list_int",
            "on A2 and A3, item 0 is the rows expected in a group, and item 2 the most bytes of "
            "extra workspace (-1 for any)",
            [0],
        ),
    ],
)
