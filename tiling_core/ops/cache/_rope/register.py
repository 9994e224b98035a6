"""A rotation as Ascend950 sees it, in RotaryPositionEmbedding and in ApplyRotaryPosEmb."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import Fit, fit_rows
from tiling_core.model.arith import round_up
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.cache._rope.rules import Pairing
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member

_Plan = TypeVar("_Plan")

# What is loaded and what is stored have two buffers each.
_BUFFERS = 4


class Arrangement(Enum):
    """How cos is shared among the rows, which decides the template."""

    FLAT = "cos has a row for each row of x, or one for all"
    SHARED_BATCH = "one cos serves all the batch, and heads lie inside positions"
    TOKENS_OUTSIDE = "the heads that share a row of cos lie next to each other"
    HEADS_OUTSIDE = "positions lie inside the heads that share cos"


class Axes(NamedTuple):
    """`cos_batch` is `batch` or 1, and `heads` has a count for each rotated tensor."""

    arrangement: Arrangement
    batch: int
    cos_batch: int
    sequence: int
    heads: tuple[int, ...]

    @property
    def cos_rows(self) -> int:
        return self.cos_batch * self.sequence


class Problem(NamedTuple):
    """Of a head's `head_size` channels, the first `rotated` turn, and the UB holds `held`."""

    axes: Axes
    head_size: int
    rotated: int
    held: int
    element_bytes: int
    pairing: Pairing
    mode_code: int

    @property
    def row_bytes(self) -> int:
        parts = self.pairing.parts
        return parts * round_up(self.held * self.element_bytes // parts, BLOCK_BYTES)

    @property
    def padded_row(self) -> int:
        return self.row_bytes // self.element_bytes

    @property
    def is_partial(self) -> bool:
        return self.rotated != self.head_size


def fit_buffer(problem: Problem, platform: Platform) -> Fit:
    return fit_rows(platform.ub_bytes // _BUFFERS, problem.row_bytes)


def describe_heads(counts: Sequence[int]) -> str:
    if len(counts) == 1:
        return counted(counts[0], "head")
    query, key = counts
    return f"{query} query and {key} key heads"


def describe_axes(problem: Problem) -> str:
    axes = problem.axes
    return (
        f"The tiler reads a batch of {axes.batch} ({axes.cos_batch} in cos) and "
        f"{counted(axes.sequence, 'position')}, with {describe_heads(axes.heads)}. "
        f"It rotates {problem.rotated} of a head's {problem.head_size} channels, in the mode "
        f"{problem.pairing.name}."
    )


def describe_buffer(problem: Problem, fit: Fit) -> str:
    return (
        f"A head is held in {counted(problem.pairing.parts, 'padded part')}, {fit.row_bytes} bytes "
        f"in all, so a buffer of {fit.room} bytes holds {counted(fit.rows, 'row')}."
    )


def template_for(
    arrangement: Arrangement,
    plan: Callable[[Problem, Platform], _Plan],
    launch: Callable[[Problem, _Plan], Launch],
    steps: Callable[[Problem, _Plan], list[str]],
    shares: Callable[[Problem, Readback], Shares],
) -> Template[Problem, _Plan]:
    """Make the template that takes one arrangement, and declines the others."""

    def plan_or_decline(problem: Problem, platform: Platform) -> _Plan | Declined:
        found = problem.axes.arrangement
        return plan(problem, platform) if found is arrangement else Declined(found.value)

    return Template(
        name=arrangement.name.lower().replace("_", "-"),
        when=f"where {arrangement.value}",
        plan=plan_or_decline,
        launch=launch,
        steps=steps,
        shares=shares,
    )


def shape_members(cos_batch: str = "problem.axes.cos_batch") -> list[Member]:
    return [
        Member(INT64, "B", "entries in the batch", "problem.axes.batch"),
        Member(INT64, "CosB", "entries in the batch of cos", cos_batch),
        Member(INT64, "S", "positions in a sequence", "problem.axes.sequence"),
        Member(INT64, "D", "channels in a head", "problem.head_size"),
    ]


TOKENS_OUTSIDE_KEY = 20030
TOKENS_OUTSIDE_KEYS = {TOKENS_OUTSIDE_KEY: "each row of cos with the run of heads that share it"}
# Under that key both operators' structs have these, from a plan with a `deal` of cos's rows.
COS_ROW_MEMBERS = (
    Member(INT64, "dAlign", "elements in a head with its padding", "problem.padded_row"),
    Member(INT64, "dSplitCoef", "padded parts of a head", "problem.pairing.parts"),
    Member(INT64, "blockNumBS", "runs that the rows of cos are cut into", "plan.deal.cores"),
    Member(INT64, "blockFactorBS", "rows of cos in each run but the last", "plan.deal.per_core"),
    Member(INT64, "blockTailBS", "rows of cos in the last run", "plan.deal.last"),
)
