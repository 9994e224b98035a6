"""The plan that every RMS norm's template makes, and its sentences."""

from collections.abc import Callable
from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Deal,
    Fit,
    Passes,
    describe_deal,
    describe_fit,
    describe_passes,
    in_even_passes,
    in_passes,
    remainder_shares,
)
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm._rms.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire

# Where rows go through the UB singly, the kernel gathers this many rstd before it writes them.
RSTD_BATCH = 64
# The longest padded row of which the older kernels take many in a pass.
SHORT_ROW = 2000
_PIECE_GRANULE = 16
_OWN_WORKSPACE_BYTES = 256


class Repeats(NamedTuple):
    """A padded row as vector instructions see it: `whole` repeats, a `rest`, and its `blocks`."""

    whole: int = 0
    rest: int = 0
    blocks: int = 0


def repeats_of(padded: int, element_bytes: int) -> Repeats:
    whole, rest = divmod(padded, REGISTER_BYTES // element_bytes)
    return Repeats(whole, rest, padded * element_bytes // BLOCK_BYTES)


class Pieces(NamedTuple):
    """A long row on Ascend950: `paired` pieces of `length` enter the pairwise sum."""

    length: int = 0
    paired: int = 0
    whole_rows: int = 0


class Plan(NamedTuple):
    """A pass takes `rows_per_pass` rows in a `tile` of that many elements, or one row's piece.

    `fit` is kept where the UB decides the rows of a pass. What a kernel does not read stays 0.
    """

    key: int
    deal: Deal
    rows_per_pass: int
    tile: int
    padded: int
    mean_factor: float
    fit: Fit | None = None
    run: Passes = NO_PASSES
    last_run: Passes = NO_PASSES
    float_repeats: Repeats = Repeats()
    half_repeats: Repeats = Repeats()
    is_small_batch: bool = False
    uses_nddma: bool = False
    adds_one: bool = False
    fold: int = 0
    pieces: Pieces = Pieces()


def even_piece(length: int, most: int) -> int:
    """Cut a long row evenly, into pieces of which the last is no shorter than a granule."""
    piece = in_even_passes(length, most, _PIECE_GRANULE).each
    while 0 < length % piece < _PIECE_GRANULE:
        piece -= _PIECE_GRANULE
    return piece


class Kernel(NamedTuple):
    """Some keys and the struct that they read, which several templates may have in common."""

    keys: PlainKey
    struct: Struct
    shares: Callable[[Problem, Readback], Shares]

    @property
    def wire(self) -> Wire:
        return Wire(self.keys, [self.struct])

    def launch(self, _: Problem, plan: Plan) -> Launch:
        return Launch(
            key=self.keys.pack(plan.key),
            block_dim=plan.deal.cores,
            workspaces=[WORKSPACE_BYTES + _OWN_WORKSPACE_BYTES],
            struct=self.struct,
        )

    def template(
        self,
        name: str,
        when: str,
        plan: Callable[[Problem, Platform], Plan | Declined],
        describe_ub: Callable[[Problem, Plan], list[str]],
    ) -> Template[Problem, Plan]:
        def steps(problem: Problem, plan: Plan) -> list[str]:
            return [
                problem.x.describe(),
                describe_deal(plan.deal),
                *describe_ub(problem, plan),
                f"The key is {plan.key}: {self.keys.meanings[plan.key]}.",
            ]

        return Template(
            name=name, when=when, plan=plan, launch=self.launch, steps=steps, shares=self.shares
        )


def describe_many_rows(_: Problem, plan: Plan) -> list[str]:
    steps = [describe_fit(*plan.fit)] if plan.fit else []
    steps.append(describe_passes(in_passes(plan.deal.per_core, plan.rows_per_pass)))
    if plan.fold:
        steps.append(f"To sum its squares pairwise, a row is folded at element {plan.fold}.")
    if plan.is_small_batch:
        steps.append("With these shapes and dtypes the kernel takes its small-batch variant.")
    return steps


def describe_single_rows(problem: Problem, plan: Plan) -> list[str]:
    return [
        f"A tile holds {counted(plan.tile, 'element')}, so each row of {problem.x.length} goes "
        f"through the UB whole and alone. Up to {RSTD_BATCH} values of rstd are written at a time."
    ]


def describe_pieces(problem: Problem, plan: Plan) -> list[str]:
    return [
        describe_passes(in_passes(problem.x.length, plan.tile), "A row", "element"),
        "The kernel goes over it twice: once to sum its squares, and once to scale it.",
    ]


def row_shares(rows: str, per_core: str) -> Callable[[Problem, Readback], Shares]:
    """Read the shares from the two members with these names."""

    def shares(problem: Problem, tiling: Readback) -> Shares:
        members = tiling.decoded
        return remainder_shares(problem.x.rows, tiling.block_dim, members[per_core], members[rows])

    return shares
