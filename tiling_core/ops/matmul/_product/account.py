"""The explanation that several templates of the cube cores have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Declined, Launch, Plan, Problem, Readback, Shares, Template
from tiling_core.engines.blocks import Blocks
from tiling_core.model.platforms import Platform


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
