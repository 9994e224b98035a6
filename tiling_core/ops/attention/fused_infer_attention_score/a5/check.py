"""The scope on Ascend950, and the order of its rules."""

import math
from dataclasses import dataclass

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.scope import check_core_limits, unbuilt
from tiling_core.model.arith import ceil_div
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.tensors import show_shape
from tiling_core.ops.attention.fused_infer_attention_score import layouts, scope
from tiling_core.ops.attention.fused_infer_attention_score.a5 import rules
from tiling_core.ops.attention.fused_infer_attention_score.a5.kernels import kernel_faults
from tiling_core.ops.attention.fused_infer_attention_score.lengths import (
    are_known,
    require_query_lengths,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    SPARSE_MODES,
    Attention,
    Frame,
)
from tiling_core.ops.attention.fused_infer_attention_score.rules import (
    check_choice,
    check_companion_dtypes,
    reject_shape,
)
from tiling_core.ops.attention.fused_infer_attention_score.shapes import (
    Outputs,
    infer_outputs,
    output_faults,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import (
    KV_LENGTHS,
    QUERY_LENGTHS,
    UNLIMITED,
)
from tiling_core.ops.attention.fused_infer_attention_score.slips import refusal_with_cause

MAX_CUBES, MAX_VECTORS = 36, 72
_MAX_SIZE = 2**30
_MAX_ELEMENTS = 2**62 - 1
_MAX_HEADS = 2**24
_LEAST_HEIGHT = 64


@dataclass(slots=True)
class Problem:
    """An empty request has no `attention`: its kernel only clears the outputs."""

    attention: Attention | None
    output_elements: int
    lse_elements: int
    vectors: int

    @property
    def cleared_by_each(self) -> int:
        return ceil_div(self.output_elements, self.vectors)

    @property
    def work(self) -> Attention:
        """The attention of a request that a template has found not to be empty."""
        assert self.attention
        return self.attention


def check(call: Call) -> tuple[Problem, Inferred]:
    _check_scope(call)
    is_empty, layout = _is_empty(call), layouts.read_layout(call)
    frame = layouts.read_frame(call, layout, any_key_rank=is_empty)
    heads = layouts.read_heads(call, frame)
    require_query_lengths(call, layout)
    check_choice(call, "pse_type", [0], "without pse_shift")
    if frame and heads:
        fault = layouts.width_fault(frame.value, frame.cache, heads.kv, "num_key_value_heads")
        if fault and (is_empty or layouts.check_grouping(call, heads)):
            call.faults.append(fault)
        heads = None if fault else heads
    attention = None if is_empty else rules.check_call(call, layout, frame, heads)
    if not (frame and heads and layouts.is_readable(call)):
        raise refusal_with_cause(call, frame, heads)
    outputs = infer_outputs(call, frame, heads)
    if is_empty:
        _check_empty(call, frame, outputs)
    else:
        call.faults += output_faults(call, frame, outputs)
    if call.faults:
        raise refusal_with_cause(call, frame, heads)
    if attention:
        _check_schedule_size(attention)
    lse_elements = _elements(call, outputs, "softmax_lse") if call.attrs["softmax_lse_flag"] else 0
    elements = _elements(call, outputs, "attention_out")
    return Problem(attention, elements, lse_elements, call.platform.aiv_cores), outputs


def _elements(call: Call, inferred: Outputs, name: str) -> int:
    return call.outputs[name].elements if call.outputs else math.prod(inferred[name][0])


def _is_empty(call: Call) -> bool:
    query, key, value = call.inputs.get("query"), call.inputs.get("key"), call.inputs.get("value")
    if query and 0 in query.shape:
        return True
    return bool(key and value and 0 in key.shape and 0 in value.shape)


def _check_empty(call: Call, frame: Frame, inferred: Outputs) -> None:
    """These few rules hold even where there is nothing to compute."""
    query, lengths = frame.query, call.inputs.get(QUERY_LENGTHS)
    if lengths and frame.layout.packed and are_known(lengths) and lengths.elements == 0:
        reject_shape(call, lengths, "have a running total for each sequence, and at least one")
    if call.attrs["sparse_mode"] == scope.TREE_MASK and "atten_mask" in call.inputs:
        check_choice(call, "sparse_mode", SPARSE_MODES, "on this chip")
    for name, output in (call.outputs or {}).items():
        is_cleared = name == "attention_out" or (name in inferred and query.elements > 0)
        if is_cleared and (output.elements == 0) != (query.elements == 0):
            reject_shape(call, output, f"be empty exactly when query {show_shape(query.shape)} is")


def _check_scope(call: Call) -> None:
    keys, values = call.lists.get("key"), call.lists.get("value")
    if keys and values and len(keys) != len(values):
        message = f"value is a list of {len(values)} and key of {len(keys)}, but they must pair up"
        call.faults.append(Fault("/inputs/value", message))
    if outside := scope.other_feature(call):
        faults = call.faults or kernel_faults(call)
        raise refusal(*faults) if faults else outside
    check_companion_dtypes(call)
    scope.check_within(call, _check_bounds)


def _check_bounds(call: Call) -> None:
    platform, mask = call.platform, call.inputs.get("atten_mask")
    check_core_limits(platform, cubes=MAX_CUBES, vectors=MAX_VECTORS)
    if platform.aiv_cores < platform.aic_cores:
        what = f"aiv_cores is {platform.aiv_cores}, below aic_cores, which is {platform.aic_cores}"
        raise unbuilt("/platform/aiv_cores", what)
    lists = call.inputs.get(QUERY_LENGTHS), call.inputs.get(KV_LENGTHS)
    scope.check_one_mode(*lists)
    if mask and (0 in mask.shape or (len(mask.shape) < 2 and not are_known(*lists))):
        what = f"atten_mask {show_shape(mask.shape)} has no rows and columns"
        raise unbuilt(f"{mask.pointer}/shape", what)
    scope.check_attrs(call, (*scope.NARROWED_ATTRS, "key_antiquant_mode"), -(2**31), 2**31 - 1)
    tensors = [*call.inputs.values(), *(call.outputs or {}).values()]
    scope.check_sizes(tensors, _MAX_SIZE)
    for tensor in tensors:
        if len(tensor.shape) > 2 and math.prod(tensor.shape) > _MAX_ELEMENTS:
            what = f"{tensor.name} {show_shape(tensor.shape)} has 2^62 elements or more"
            raise unbuilt(f"{tensor.pointer}/shape", what)


def _check_schedule_size(attention: Attention) -> None:
    frame, heads, lengths = attention.frame, attention.heads, attention.lengths
    scope.check_limit(frame.query, lengths.batch * heads.query, "query heads in all", _MAX_HEADS)
    scope.check_limit(
        frame.query, heads.group * lengths.query_extent, "lines in a KV head", UNLIMITED
    )
    scope.check_limit(
        frame.table or frame.key, lengths.kv_extent, "KV tokens in a sequence", UNLIMITED
    )
    scope.check_rows(frame, lengths.queries, heads.group, _LEAST_HEIGHT)
