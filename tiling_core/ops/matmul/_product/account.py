"""The explanation that several templates of the cube cores have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from tiling_core.declare.grid import Grid, GridRow, sample
from tiling_core.declare.template import Declined, Launch, Plan, Problem, Readback, Shares, Template
from tiling_core.engines.blocks import Blocks, deal
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._product.problem import Product

_SHOWN_MATRICES = 64


@dataclass(frozen=True)
class Account(Generic[Problem, Plan]):
    """How a plan is told in sentences, and how each core's work is read back and drawn."""

    steps: Callable[[Problem, Plan], list[str]]
    shares: Callable[[Problem, Readback], Shares | None]
    grid: Callable[[Problem, Readback], Grid | None] | None = None

    def template(
        self,
        name: str,
        when: str,
        plan: Callable[[Problem, Platform], Plan | Declined],
        launch: Callable[[Problem, Plan], Launch],
    ) -> Template[Problem, Plan]:
        return Template(
            name=name,
            when=when,
            cores="cube",
            plan=plan,
            launch=launch,
            steps=self.steps,
            shares=self.shares,
            grid=self.grid,
        )


def dealt_blocks(
    steps: Callable[[Problem, Plan], list[str]], read: Callable[[Readback], tuple[Blocks, int]]
) -> Account[Problem, Plan]:
    """For a kernel that deals its blocks in turn. `read` gives them, and the cores."""

    def shares(_: Problem, tiling: Readback) -> Shares:
        blocks, cores = read(tiling)
        return blocks.shares(cores)

    def grid(_: Problem, tiling: Readback) -> Grid:
        blocks, cores = read(tiling)
        return blocks.grid(cores)

    return Account(steps, shares, grid)


def matrices_grid(product: Product, cores: int, at_a_time: int = 1) -> Grid:
    """For a kernel that deals whole matrices in turn, so many `at_a_time`."""
    count = product.batch.y
    rows = [
        GridRow(f"[{matrix}]", [(0, 1, matrix // at_a_time % cores)])
        for matrix in sample(count, _SHOWN_MATRICES)
    ]
    caption = (
        f"Whole matrices of {product.m} x {product.n} by core, as dealt {at_a_time} at a time (a "
        "kernel may take them in another order)"
    )
    return Grid(caption, "block", 1, rows, count)


def dealt_matrices(
    steps: Callable[[Product, Plan], list[str]], member: str
) -> Account[Product, Plan]:
    """For a kernel that deals matrices to its cores one at a time; `member` counts them."""

    def shares(product: Product, tiling: Readback) -> Shares:
        count = tiling.decoded[member]
        return Shares(deal(count, tiling.block_dim or 0), product.batch.y, "matrices")

    def grid(product: Product, tiling: Readback) -> Grid:
        return matrices_grid(product, tiling.block_dim or 1)

    return Account(steps, shares, grid)
