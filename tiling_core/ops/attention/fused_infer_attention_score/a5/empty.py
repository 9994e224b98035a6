"""A request without queries or without keys, whose kernel only clears the outputs."""

from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score.a5 import key
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import Problem
from tiling_core.ops.attention.fused_infer_attention_score.a5.general_struct import STRUCT
from tiling_core.ops.attention.fused_infer_attention_score.a5.general_wire import block_dim


def _launch(problem: Problem, platform: Platform) -> Launch:
    return Launch(
        key=key.empty_key(),
        block_dim=block_dim(platform),
        workspaces=[WORKSPACE_BYTES],
        struct=STRUCT,
        warnings=key.ratio_warnings(platform),
    )


def _steps(problem: Problem, platform: Platform) -> list[str]:
    return [
        f"Nothing is computed. The {counted(platform.aiv_cores, 'vector core')} clear "
        f"the {counted(problem.output_elements, 'element')} of attention_out."
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    """A launched block is a cube core with its vector cores, which clear neighbouring runs."""
    sizes, blocks = tiling.decoded["initOutputParams"], tiling.block_dim or 0
    each = sizes["singleCoreSize"] * ceil_div(problem.vectors, blocks)
    loads = [max(0, min(each, sizes["totalOutputSize"] - block * each)) for block in range(blocks)]
    return Shares(loads, problem.output_elements)


TEMPLATE = Template(
    name="empty",
    when="where query is empty, or key and value both are",
    cores="cube",
    plan=lambda problem, platform: platform,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
