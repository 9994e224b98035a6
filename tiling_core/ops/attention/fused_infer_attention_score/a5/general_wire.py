"""The general template's key, workspace and warnings."""

from collections.abc import Iterator

from tiling_core.declare.template import Launch
from tiling_core.model.arith import ceil_div, ceil_power_of_two, round_up
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, WORK_NOT_COVERED, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention._flash.tile import VECTORS_PER_CUBE
from tiling_core.ops.attention.fused_infer_attention_score.a5 import key
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import Problem
from tiling_core.ops.attention.fused_infer_attention_score.a5.general import Plan
from tiling_core.ops.attention.fused_infer_attention_score.a5.general_fields import part_floats
from tiling_core.ops.attention.fused_infer_attention_score.a5.general_struct import STRUCT
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention
from tiling_core.ops.attention.fused_infer_attention_score.wording import graph_warnings

_LATENT_CONFIG, _ROPE_CONFIG = 9, 4
# By the block's size, and then by the head sizes of query and value, rounded up.
_CONFIGS = {
    (64, 256): {(64, 64): 0, (128, 128): 1, (256, 256): 18, (128, 64): 25, (64, 128): 26},
    (128, 128): {
        (64, 64): 2, (128, 128): 3, (256, 256): 6, (512, 512): 7, (256, 128): 5, (128, 64): 23,
        (64, 128): 24,
    },
    (128, 256): {(64, 64): 8},
}  # fmt: skip
_UNBUILT_WITH_ROPE, _UNBUILT_WHEN_DEALT = (23,), (25, 26)


def block_dim(platform: Platform) -> int:
    ratio = key.ratio_of(platform)
    groups = ceil_div(platform.aiv_cores, ratio)
    return 0 if ratio == VECTORS_PER_CUBE and groups > platform.aic_cores else groups


def launch(problem: Problem, plan: Plan) -> Launch:
    attention, platform = problem.work, plan.platform
    config, cache = _config(attention, plan), int(attention.frame.paged)
    warnings = [*graph_warnings(attention), *key.ratio_warnings(platform)]
    return Launch(
        key=key.key_for(attention, config, cache=cache, splits=plan.pieces > 0, dealt=plan.dealt),
        block_dim=block_dim(platform),
        workspaces=[WORKSPACE_BYTES + _workspace(attention, plan)],
        struct=STRUCT,
        warnings=[*warnings, *_warnings(attention, plan, config)],
        schedule_mode=1,
    )


def _config(attention: Attention, plan: Plan) -> int:
    heads, geometry = attention.heads, plan.shape.geometry
    if heads.latent:
        return _LATENT_CONFIG
    if heads.rope and heads.value_size > 64:
        return _ROPE_CONFIG
    sizes = max(ceil_power_of_two(heads.size), 64), max(ceil_power_of_two(heads.value_size), 64)
    return _CONFIGS[geometry.height, geometry.width][sizes]


def _workspace(attention: Attention, plan: Plan) -> int:
    value_size, vectors = attention.heads.value_size, plan.platform.aiv_cores
    # An output too wide for the unified buffer is kept in the workspace.
    spilled = 0 if value_size <= 128 else 256 if value_size <= 256 else 1024
    size = 12 * vectors * plan.shape.geometry.height * spilled
    if attention.frame.paged:
        size += 256 * vectors
    if not attention.lengths.known:
        return size + plan.platform.aic_cores * (4 * round_up(value_size, 64) + 128)
    outputs, maxima = part_floats(attention, plan)
    return size + 4 * (outputs + 2 * maxima)


def _warnings(attention: Attention, plan: Plan, config: int) -> Iterator[WarningItem]:
    group, height = attention.heads.group, plan.shape.geometry.height
    if attention.heads.rope and config in _UNBUILT_WITH_ROPE:
        yield NO_PREBUILT_KERNEL.warning(
            f"no kernel is built for Config {config} with rope tensors"
        )
    if plan.dealt and config in _UNBUILT_WHEN_DEALT:
        yield NO_PREBUILT_KERNEL.warning(f"no kernel is built for Config {config} with dealt rows")
    if plan.pieces and group > height:
        yield WORK_NOT_COVERED.warning(
            f"flash decoding computes one row of {height} lines for each KV head, so the rest of "
            f"its {group} query heads are never written"
        )
