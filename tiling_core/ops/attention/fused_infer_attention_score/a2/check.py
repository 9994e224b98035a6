"""The scope on Ascend910B and Ascend910_93, the rules that come before the route, and the route."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.scope import check_core_limits, unbuilt
from tiling_core.model.errors import TilingError, refusal
from tiling_core.model.tensors import show_shape
from tiling_core.ops.attention.fused_infer_attention_score import scope
from tiling_core.ops.attention.fused_infer_attention_score.a2 import route, rules
from tiling_core.ops.attention.fused_infer_attention_score.layouts import (
    check_grouping,
    is_readable,
    read_frame,
    read_heads,
    read_layout,
)
from tiling_core.ops.attention.fused_infer_attention_score.lengths import (
    read_lengths,
    require_kv_lengths,
    require_query_lengths,
)
from tiling_core.ops.attention.fused_infer_attention_score.masks import (
    check_band,
    check_mode,
    read_mask,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import Frame, Heads, InputLayout
from tiling_core.ops.attention.fused_infer_attention_score.rules import (
    check_companion_dtypes,
    check_companions,
)
from tiling_core.ops.attention.fused_infer_attention_score.shapes import (
    infer_outputs,
    output_faults,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import (
    KV_LENGTHS,
    QUERY_LENGTHS,
)
from tiling_core.ops.attention.fused_infer_attention_score.slips import refusal_with_cause

_MAX_CUBES = 25
_MAX_SIZE = 2**24
_MAX_QUERY_LINES = 2**31 - 1


def check(call: Call) -> tuple[route.Routed, Inferred]:
    _check_scope(call)
    layout = read_layout(call)
    frame = read_frame(call, layout)
    heads = read_heads(call, frame)
    is_grouped = heads and check_grouping(call, heads)
    check_companions(call)
    require_query_lengths(call, layout)
    require_kv_lengths(call, layout)
    if not (frame and heads and is_grouped and is_readable(call)):
        _check_without_route(call, layout, frame)
        raise refusal_with_cause(call, frame, heads)
    outputs = infer_outputs(call, frame, heads)
    why, single = route.why_balanced(call, frame, heads), route.is_single(frame, heads)
    try:
        _check_route(call, frame, heads, why, single)
    except TilingError as outside:
        call.faults += output_faults(call, frame, outputs)
        raise refusal(*call.faults) if call.faults else outside from None
    if why:
        attention = rules.check_balanced(call, frame, heads, why, single)
    else:
        attention = rules.check_split_fuse(call, frame, heads)
    call.faults += output_faults(call, frame, outputs)
    if attention is None or call.faults:
        raise refusal_with_cause(call, frame, heads)
    return route.Routed(attention, why, single), outputs


def _check_scope(call: Call) -> None:
    """A launch picks its kernel by the required tensors alone, so the others' dtypes come later."""
    if outside := scope.other_feature(call):
        raise outside if call.rows and not call.unread else refusal(*call.faults)
    check_companion_dtypes(call)
    scope.check_within(call, _check_bounds)


def _check_bounds(call: Call) -> None:
    for tensor in call.inputs.values():
        if 0 in tensor.shape:
            what = f"{tensor.name} {show_shape(tensor.shape)} is empty"
            raise unbuilt(f"{tensor.pointer}/shape", what)
    if call.attrs.get("input_layout") == "NSD":
        what = "input_layout NSD goes to the older PromptFlashAttention tiler"
        raise unbuilt("/attrs/input_layout", what)
    if call.attrs.get("sparse_mode") == scope.TREE_MASK:
        raise unbuilt("/attrs/sparse_mode", f"sparse_mode {scope.TREE_MASK} is a tree mask")
    check_core_limits(call.platform, cubes=_MAX_CUBES)
    scope.check_sizes(call.inputs.values(), _MAX_SIZE)
    scope.check_attrs(call, scope.NARROWED_ATTRS, -_MAX_SIZE, _MAX_SIZE)


def _check_route(call: Call, frame: Frame, heads: Heads, why_balanced: str, single: bool) -> None:
    lines = heads.query * frame.axes["T" if frame.layout.packed else "S"]
    scope.check_limit(frame.query, lines, "query lines", _MAX_QUERY_LINES)
    if not single:
        scope.check_one_mode(call.inputs.get(QUERY_LENGTHS), call.inputs.get(KV_LENGTHS))
    older = "which goes to the older IncreFlashAttention and PromptFlashAttention tilers"
    if why_balanced and (vectors := call.platform.aiv_cores) != 2 * call.platform.aic_cores:
        what = f"aiv_cores is {vectors}, not twice aic_cores, and {why_balanced}, {older}"
        raise unbuilt("/platform/aiv_cores", what)
    if single and heads.size == 256 and heads.group == 1 and not frame.paged:
        what = f"query is one token of ungrouped heads of size 256, without block_table, {older}"
        raise unbuilt("/inputs/query/shape", what)


def _check_without_route(call: Call, layout: InputLayout | None, frame: Frame | None) -> None:
    """Add the faults of a packed call that either tiler would find."""
    if not (layout and layout.packed and is_readable(call)):
        return
    if frame:
        read_lengths(call, frame, call.inputs.get(QUERY_LENGTHS), is_lenient=True)
    mask = read_mask(call)
    check_mode(call, mask)
    check_band(call, mask)
