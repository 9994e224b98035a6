"""Ascend950's two templates that lay a grid of cores over the batch and the sequence."""

from typing import NamedTuple

from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import Deal, Fit, Passes, deal_rows, in_even_passes
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.cache._rope.register import (
    Arrangement,
    Axes,
    Problem,
    describe_axes,
    describe_buffer,
    describe_heads,
    fit_buffer,
    template_for,
)
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct

_OWN_COS_KEY, _ONE_COS_KEY, _SHARED_BATCH_KEY = 20010, 20011, 20020
KEYS = {
    _OWN_COS_KEY: "positions inside heads, with a cos for each batch entry",
    _ONE_COS_KEY: "positions inside heads, with one cos for the batch",
    _SHARED_BATCH_KEY: "heads inside positions, with one cos for the batch",
}


class CoreGrid(NamedTuple):
    batch: Deal
    sequence: Deal

    @property
    def cores(self) -> int:
        return self.batch.cores * self.sequence.cores


class Plan(NamedTuple):
    """`chosen_as` follows "because". `heads` has the passes over each tensor's heads."""

    key: int
    grid: CoreGrid
    chosen_as: str
    fit: Fit
    cos_batch: int
    batch_per_pass: int
    positions_per_pass: int
    heads: tuple[Passes, ...]


def _batch_first(axes: Axes, cores: int) -> CoreGrid:
    batch = deal_rows(axes.batch, cores)
    return CoreGrid(batch, deal_rows(axes.sequence, cores // batch.cores))


def _sequence_first(axes: Axes, cores: int) -> CoreGrid:
    sequence = deal_rows(axes.sequence, cores)
    return CoreGrid(deal_rows(axes.batch, cores // sequence.cores), sequence)


def _fullest_grid(axes: Axes, cores: int) -> tuple[CoreGrid, str]:
    if axes.batch % cores == 0:
        return _batch_first(axes, cores), "the cores divide the batch evenly"
    if axes.sequence % cores == 0:
        return _sequence_first(axes, cores), "the cores divide the sequence evenly"
    grids = _batch_first(axes, cores), _sequence_first(axes, cores)
    return max(grids, key=lambda grid: grid.cores), "the other order would use no more cores"


def _heads_outside(problem: Problem, platform: Platform) -> Plan:
    axes, fit = problem.axes, fit_buffer(problem, platform)
    grid, chosen_as = _fullest_grid(axes, platform.aiv_cores)
    positions = min(grid.sequence.per_core, fit.rows // 2)
    # A slab is those positions of one head, or of cos.
    slabs = fit.rows // positions
    heads = entries = 1
    if slabs > 2:
        heads = min(max(axes.heads), slabs - 1)
        entries = (slabs - 1) // heads if axes.cos_batch == 1 else slabs // (heads + 1)
    return Plan(
        key=_ONE_COS_KEY if axes.cos_batch == 1 else _OWN_COS_KEY,
        grid=grid,
        chosen_as=chosen_as,
        fit=fit,
        cos_batch=axes.cos_batch,
        batch_per_pass=min(grid.batch.per_core, entries),
        positions_per_pass=positions,
        # This kernel counts its passes for itself.
        heads=tuple([Passes(count, heads, number=0, last=0) for count in axes.heads]),
    )


def _shared_batch(problem: Problem, platform: Platform) -> Plan:
    axes, fit, cores = problem.axes, fit_buffer(problem, platform), platform.aiv_cores
    positions = max(1, fit.rows // (max(axes.heads) + 1))
    grid = max(
        (_batch_first(axes, cores), _sequence_first(axes, cores)),
        key=lambda grid: grid.cores * min(positions, grid.sequence.per_core),
    )
    return Plan(
        key=_SHARED_BATCH_KEY,
        grid=grid,
        chosen_as="the other order would have no more positions in the cores' UBs at once",
        fit=fit,
        # Quirk: upstream leaves this 0, though cos has a batch of 1.
        cos_batch=0,
        batch_per_pass=1,
        positions_per_pass=min(positions, grid.sequence.per_core),
        heads=tuple([in_even_passes(count, fit.rows - 1) for count in axes.heads]),
    )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    batch, sequence = plan.grid
    heads = [min(passes.each, passes.length) for passes in plan.heads]
    return [
        describe_axes(problem),
        f"The cores form a grid, with the batch in "
        f"{counted(batch.cores, 'run')} of {batch.per_core}, and the sequence in "
        f"{counted(sequence.cores, 'run')} of {sequence.per_core}. Either may be cut first; "
        f"this order is taken because {plan.chosen_as}.",
        describe_buffer(problem, plan.fit),
        f"Beside their cos, a pass takes {counted(plan.positions_per_pass, 'position')} of "
        f"{plan.batch_per_pass} of the batch's entries, with {describe_heads(heads)}.",
    ]


def _shares(problem: Problem, readback: Readback) -> Shares:
    data, each = readback.decoded, []
    entries, positions = data["blockFactorB"], data["blockFactorS"]
    for core in range(readback.block_dim or 0):
        sequence_run, batch_run = divmod(core, data["blockNumB"])
        own_entries = min(entries, data["B"] - batch_run * entries)
        each.append(own_entries * min(positions, data["S"] - sequence_run * positions))
    return Shares(each, problem.axes.batch * problem.axes.sequence, "tokens")


def templates(struct: Struct) -> list[Template[Problem, Plan]]:
    def launch(_problem: Problem, plan: Plan) -> Launch:
        cores = plan.grid.cores
        return Launch(
            key=(plan.key, {}), block_dim=cores, workspaces=[WORKSPACE_BYTES], struct=struct
        )

    return [
        template_for(Arrangement.SHARED_BATCH, _shared_batch, launch, _steps, _shares),
        template_for(Arrangement.HEADS_OUTSIDE, _heads_outside, launch, _steps, _shares),
    ]


MEMBERS = (
    Member(INT64, "blockNumB", "runs that the batch is cut into", "plan.grid.batch.cores"),
    Member(INT64, "blockFactorB", "batch entries in a run", "plan.grid.batch.per_core"),
    Member(INT64, "blockNumS", "runs that the sequence is cut into", "plan.grid.sequence.cores"),
    Member(INT64, "blockFactorS", "positions in a run", "plan.grid.sequence.per_core"),
    Member(INT64, "ubLoopNumS", "unused", 0),
    Member(INT64, "ubFactorS", "positions in a pass", "plan.positions_per_pass"),
    Member(INT64, "ubTailFactorS", "unused", 0),
    Member(INT64, "ubLoopNumB", "unused", 0),
    Member(INT64, "ubFactorB", "batch entries in a pass", "plan.batch_per_pass"),
    Member(INT64, "ubTailFactorB", "unused", 0),
)


def head_members(suffix: str, heads: str, index: int) -> list[Member]:
    """Declare the passes over the heads of the rotated tensor at `index`."""

    def member(name: str, meaning: str, field: str) -> Member:
        return Member(INT64, name, meaning, lambda known: getattr(known.plan.heads[index], field))

    return [
        member(f"ubLoopNum{suffix}", f"passes over the {heads}, under key 20020", "number"),
        member(f"ubFactor{suffix}", f"{heads} in a pass", "each"),
        member(f"ubTailFactor{suffix}", f"{heads} in the last pass, under key 20020", "last"),
    ]
