"""MoeFinalizeRoutingV2 on Ascend950. Its templates differ in how many rows the UB holds at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Passes,
    deal_rows,
    dealt_shares,
    describe_deal,
    describe_passes,
    in_even_passes,
    in_passes,
    most_that_fit,
)
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import BLOCK_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.moe._rules import FLOATS
from tiling_core.ops.moe._schedule import Schedule, cut_alike, cut_each, in_blocks
from tiling_core.ops.moe.moe_finalize_routing_v2 import wire
from tiling_core.ops.moe.moe_finalize_routing_v2.buffers import (
    all_rows_bytes,
    load_bytes,
    row_bytes,
    sum_bytes,
    token_bytes,
)
from tiling_core.ops.moe.moe_finalize_routing_v2.problem import SPECIAL_INPUTS, Problem, check
from tiling_core.wire.wires import Wire

# With up to this many experts for a token, the rows of all tokens of a pass are loaded together.
_FEW_EXPERTS = 4


@dataclass(slots=True)
class Plan:
    """A pass has `room` bytes, in which `most` tokens fit. `loads` cuts the rows of one token."""

    base_key: int
    tokens: Schedule
    columns: Passes
    loads: Passes | None
    room: int
    most: int

    @property
    def constant_experts(self) -> int | None:
        """Upstream writes their count only where it writes the loads."""
        return None if self.loads is None else 0


def _whole_rows(
    problem: Problem,
    platform: Platform,
    base_key: int,
    cost: Callable[[int], int],
    room: int,
    rows_per_load: int = 1,
) -> Plan:
    """Take as many tokens in a pass as fit `room` at that `cost`, and one even if none does."""
    deal = deal_rows(problem.tokens, platform.aiv_cores)
    most = max(1, most_that_fit(cost, room, deal.per_core))
    return Plan(
        base_key=base_key,
        tokens=cut_alike(deal, in_even_passes(deal.per_core, most)),
        columns=in_passes(problem.hidden, problem.hidden),
        loads=in_passes(problem.kept, rows_per_load),
        room=room,
        most=most,
    )


def _every_row(problem: Problem, platform: Platform) -> Plan | Declined:
    resident = all_rows_bytes(problem)
    needed = resident + 2 * token_bytes(problem, 1)
    if needed > platform.ub_bytes:
        return Declined(f"all rows and a token's sums take {needed} bytes, of {platform.ub_bytes}")
    room = (platform.ub_bytes - resident) // 2
    return _whole_rows(problem, platform, wire.EVERY_ROW, partial(token_bytes, problem), room)


def _token_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    half, rows = platform.ub_bytes // 2, problem.kept * row_bytes(problem)
    indexes = BLOCK_BYTES * (1 + problem.has_bias) if problem.kept == 1 else 0
    needed = rows + token_bytes(problem, 1) + indexes
    if needed > half:
        return Declined(f"a token's rows and sums take {needed} bytes, and half the UB is {half}")

    def cost(tokens: int) -> int:
        if problem.kept > _FEW_EXPERTS:
            return token_bytes(problem, tokens) + rows
        return (
            token_bytes(problem, tokens) + tokens * rows + 2 * in_blocks(4 * tokens * problem.kept)
        )

    return _whole_rows(problem, platform, wire.TOKEN_ROWS, cost, half)


def _some_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    half, row, sums = platform.ub_bytes // 2, row_bytes(problem), sum_bytes(problem, 1)
    needed = row + sums + (BLOCK_BYTES if problem.weight_dtype else 0)
    if needed > half:
        return Declined(f"one row and its sums take {needed} bytes, and half the UB is {half}")
    most_rows = most_that_fit(partial(load_bytes, problem), half - sums, half // row - 1)
    rows = in_even_passes(problem.kept, max(1, most_rows)).each
    load = load_bytes(problem, rows)
    return _whole_rows(
        problem,
        platform,
        wire.SOME_ROWS,
        lambda tokens: sum_bytes(problem, tokens) + load,
        half,
        rows,
    )


def _part_of_row(problem: Problem, platform: Platform) -> Plan:
    half = platform.ub_bytes // 2
    # An element of the row, of each residual and of the bias, and its float32 sum.
    column_bytes = (1 + problem.residuals + problem.has_bias) * problem.element_bytes + 4
    return Plan(
        base_key=wire.PART_OF_ROW,
        tokens=cut_each(deal_rows(problem.tokens, platform.aiv_cores), _singly, 1),
        columns=in_even_passes(problem.hidden, half // column_bytes),
        loads=None,
        room=half,
        most=1,
    )


def _singly(tokens: int, each: int) -> Passes:
    # Quirk: the last pass is said to have all of the core's tokens.
    return Passes(tokens, each, ceil_div(tokens, each), last=tokens)


def _launch(problem: Problem, plan: Plan) -> Launch:
    return Launch(
        key=wire.KEYS.pack(wire.key_of(plan.base_key, problem.mode, problem.weight_dtype)),
        block_dim=plan.tokens.deal.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=wire.STRUCT,
    )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    steps = [
        f"y has {counted(problem.tokens, 'token')}, each made from {counted(problem.kept, 'row')} "
        f"of {counted(problem.hidden, 'element')}.",
        describe_deal(plan.tokens.deal, "token"),
    ]
    room = f"The buffers are doubled, so a pass has {plan.room} bytes"
    if plan.loads is None:
        pieces = describe_passes(plan.columns, "A row", "element")
        return [*steps, f"{room}, and takes a piece of one token.", pieces]
    if plan.base_key == wire.EVERY_ROW:
        steps.append(f"All rows stay in the UB, where they take {all_rows_bytes(problem)} bytes.")
    elif plan.base_key == wire.SOME_ROWS:
        steps.append(describe_passes(plan.loads, "A token's set"))
    held = (
        "all of a core's tokens"
        if plan.most == plan.tokens.run.length
        else counted(plan.most, "token")
    )
    return [*steps, f"{room}, for {held}.", describe_passes(plan.tokens.run, unit="token")]


def _shares(problem: Problem, readback: Readback) -> Shares:
    per_core, last = readback.decoded["rowOfFormerBlock"], readback.decoded["rowOfTailBlock"]
    return dealt_shares(problem.tokens, readback.block_dim or 0, per_core, last, "tokens")


def _row(dtype: str, weight_dtype: str) -> Row:
    special = [dtype] * len(SPECIAL_INPUTS)
    return Row((dtype, "int32", dtype, dtype, dtype, weight_dtype, "int32", *special, dtype))


_TEMPLATES = (
    ("every-row", "where all of expanded_x fits the UB", _every_row),
    ("token-rows", "where a token's k rows fit half of the UB", _token_rows),
    ("some-rows", "where one row fits half of the UB", _some_rows),
    ("split-row", "to longer rows", _part_of_row),
)
TILER = Tiler(
    rows={A5: [_row(dtype, weight_dtype) for dtype in FLOATS for weight_dtype in FLOATS]},
    check=check,
    templates=[
        Template(name=name, when=when, plan=plan, launch=_launch, steps=_steps, shares=_shares)
        for name, when, plan in _TEMPLATES
    ],
    wires=[Wire(wire.KEYS, [wire.STRUCT])],
)
