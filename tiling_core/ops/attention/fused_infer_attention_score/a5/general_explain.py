"""The general template in sentences, and each core's work read back from the struct."""

from collections.abc import Iterator

from tiling_core.declare.grid import Grid, GridRow
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.readback import Stretch, grid_from, shares_from
from tiling_core.engines.attention.runs import dealt_grid, dealt_loads
from tiling_core.model.arith import MIB, ceil_div
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import Problem
from tiling_core.ops.attention.fused_infer_attention_score.a5.general import (
    Plan,
    blocks_of,
    resident_bytes,
    shape_of,
)
from tiling_core.ops.attention.fused_infer_attention_score.a5.general_fields import kernel_stacks
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention
from tiling_core.ops.attention.fused_infer_attention_score.wording import GRAPH_MODE, describe_call


def steps(problem: Problem, plan: Plan) -> list[str]:
    attention, geometry = problem.work, plan.shape.geometry
    heads = "Each query head is scheduled on its own"
    if plan.shape.stacked:
        heads = f"Each KV head stacks the lines of {counted(attention.heads.group, 'query head')}"
    sentences = [
        describe_call(attention),
        *([] if attention.lengths.known else [GRAPH_MODE]),
        f"{heads}, in blocks of {geometry.height} lines by {geometry.width} KV tokens. That makes "
        f"{counted(plan.rows, 'row')}, which upstream estimates at "
        f"{counted(plan.blocks.total_blocks, 'live block')}.",
    ]
    if plan.pieces:
        return [
            *sentences,
            "Flash decoding applies: each query is one token, the keys are long, and the heads "
            f"fill under two fifths of the cores. Each KV head is cut into "
            f"{counted(plan.pieces, 'piece')}, one to a core, and the table of starts is not read.",
        ]
    sentences.append(f"Flash decoding does not apply, because {plan.why_whole}.")
    return [*sentences, *_describe_sharing(attention, plan)]


def _describe_sharing(attention: Attention, plan: Plan) -> Iterator[str]:
    cubes = plan.platform.aic_cores
    if plan.dealt:
        yield (
            f"Runs of rows would have the cores read {resident_bytes(attention, cubes) / MIB:.1f} "
            f"MiB of KV at once, half of L2 or more. So rows are dealt to "
            f"{counted(plan.cores, 'core')}, forth and back, which keeps all on the same heads."
        )
        return
    yield (
        f"Each core gets a run of whole rows, as near as may be to an even share of "
        f"{plan.blocks.total_blocks / cubes:.1f} blocks. That occupies "
        f"{counted(min(plan.cores, cubes), 'core')}."
    )
    if plan.shape.stacked and not kernel_stacks(attention, plan.shape):
        yield (
            "The starts count KV heads, but here the kernel is told to count query heads. All the "
            "work is done, though most of it falls to the last core."
        )


def _blocks(attention: Attention) -> Blocks:
    return blocks_of(attention, shape_of(attention))


def _stretches(tiling: Readback) -> Iterator[Stretch]:
    table = tiling.decoded["multiCoreParamsRegbase"]
    starts = [*zip(table["bnStartIdx"], table["sparseStartIdx"], strict=True)]
    for core in range(table["coreNum"]):
        yield Stretch(core, (*starts[core], 0), (*starts[core + 1], 0))


def _piece_runs(attention: Attention, tiling: Readback) -> list[list[tuple[int, int, int]]]:
    """Give each KV head's pieces, as their first token, their end and their core."""
    sizes = tiling.decoded["inputParamsRegbase"]
    pieces, heads = sizes["kvSplitPart"], []
    step = ceil_div(sizes["s2Size"], pieces)
    for head in range(sizes["bSize"] * sizes["n2Size"]):
        keys = attention.lengths.keys[head // sizes["n2Size"]]
        firsts = enumerate(range(0, keys, step), head * pieces)
        heads.append([(first, min(first + step, keys), core) for core, first in firsts])
    return heads


def shares(problem: Problem, tiling: Readback) -> Shares:
    attention, cores = problem.work, tiling.decoded["multiCoreParamsRegbase"]["coreNum"]
    if tiling.key_fields["IsFd"]:
        heads = _piece_runs(attention, tiling)
        loads = {core: end - first for runs in heads for first, end, core in runs}
        each = [loads.get(core, 0) for core in range(max(loads, default=0) + 1)]
        return Shares(each, sum(attention.lengths.keys) * attention.heads.kv, "KV tokens")
    blocks = _blocks(attention)
    if tiling.key_fields["EnableS1OutSplit"]:
        return Shares(dealt_loads(blocks, cores), blocks.total_blocks, "blocks")
    return shares_from(blocks, _stretches(tiling), cores)._replace(unit="blocks")


def grid(problem: Problem, tiling: Readback) -> Grid:
    attention = problem.work
    if tiling.key_fields["IsFd"]:
        heads = _piece_runs(attention, tiling)
        rows = [GridRow(f"head {head}", runs, len(runs) > 1) for head, runs in enumerate(heads)]
        longest = max(attention.lengths.keys)
        return Grid("Each KV head's tokens, by cube core", "KV token", longest, rows, len(rows))
    if tiling.key_fields["EnableS1OutSplit"]:
        return dealt_grid(_blocks(attention), tiling.decoded["multiCoreParamsRegbase"]["coreNum"])
    return grid_from(_blocks(attention), _stretches(tiling))
