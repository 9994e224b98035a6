"""The one path: request -> call -> the family's tiler -> problem -> plan -> launch -> bytes."""

from dataclasses import dataclass
from typing import Any

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.template import Declined, Figures, Launch, Template
from tiling_core.model.errors import MAX_ERRORS, TilingError, refusal, refuse
from tiling_core.model.hazards import BLOCK_DIM_ZERO, OUTPUT_DIFFERS, VALUE_WRAPPED
from tiling_core.model.pacing import checkpoint
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.request.form import check_form
from tiling_core.request.resolve import resolve
from tiling_core.wire.structs import Leaf


@dataclass(slots=True)
class Tiling:
    """A finished tiling with what led to it. `call.warnings` holds all of its warnings.

    `declined` has the templates that were tried first, each with its reason. `inferred` is None
    where the request gave outputs that inference would have refused.
    """

    op: Operator
    call: Call
    declined: list[tuple[str, str]]
    template: Template[Any, Any]
    figures: Figures
    launch: Launch
    data: bytes
    inferred: Inferred | None


def run(op: Operator, request: Request) -> Tiling:
    """Tile a request, which may be anything that a caller passed as one."""
    try:
        call = resolve(op, request)
    except TilingError:
        check_form(request)
        raise
    if call.faults:
        # Faults of form come first, and alone.
        call = resolve(op, check_form(request))
    return run_call(op, call)


def run_call(op: Operator, call: Call) -> Tiling:
    """Tile a request that has been resolved."""
    checkpoint()
    platform = call.platform
    tiler = _tiler_despite_faults(op, call) if call.faults else op.tiler_by_family[platform.family]
    problem, inferred = tiler.check(call)
    declined = []
    for template in tiler.templates:
        plan = template.plan(problem, platform)
        if type(plan) is not Declined:
            break
        declined.append((template.name, plan.reason))
    else:
        reasons = "; ".join(f"not {name}, because {reason}" for name, reason in declined)
        raise refuse("", f"no template of {op.name} takes this: {reasons}", code="not_covered")
    launch, figures = template.launch(problem, plan), Figures(problem, plan, platform)
    call.warnings += launch.warnings
    data, wrapped = launch.struct.pack(figures)
    if wrapped:
        _warn_of_wrapping(call, wrapped)
    if launch.block_dim == 0 and all(w["code"] != BLOCK_DIM_ZERO.code for w in call.warnings):
        message = "block dim is 0; the runtime rejects such a launch, so skip it"
        call.warnings.append(BLOCK_DIM_ZERO.warning(message))
    if call.outputs and inferred:
        _compare_outputs(call, inferred)
    return Tiling(op, call, declined, template, figures, launch, data, inferred)


def _tiler_despite_faults(op: Operator, call: Call) -> Tiler[Any]:
    """On a family that is not covered, an only tiler may still have faults to add."""
    tiler = op.tilers[0] if len(op.tilers) == 1 else op.tiler_by_family.get(call.platform.family)
    if tiler is None or not tiler.checks_past_faults:
        raise refusal(*call.faults)
    return tiler


def _warn_of_wrapping(call: Call, wrapped: list[Leaf]) -> None:
    for leaf in wrapped[:MAX_ERRORS]:
        message = (
            f"{leaf.path} should be {leaf.value}, which does not fit {leaf.type.name}; "
            f"{leaf.type.narrow(leaf.value)} is stored"
        )
        call.warnings.append(VALUE_WRAPPED.warning(message))


def _compare_outputs(call: Call, inferred: Inferred) -> None:
    """A given dtype has matched a row, so only shapes are compared: of a list, up to one fault."""
    for name, first in (call.outputs or {}).items():
        if name not in inferred:
            continue
        given, expected = call.output_lists.get(name, [first]), inferred[name]
        shapes = [shape for shape, _ in (expected if isinstance(expected, list) else [expected])]
        if len(given) != len(shapes):
            message = f"{name} has {counted(len(given), 'tensor')}, but {len(shapes)} are inferred"
            call.warnings.append(OUTPUT_DIFFERS.warning(message))
            continue
        for tensor, shape in zip(given, shapes, strict=True):
            if tensor.shape != shape:
                message = (
                    f"{tensor.name} is given as {show_shape(tensor.shape)}, but would be inferred "
                    f"as {show_shape(shape)}"
                )
                call.warnings.append(OUTPUT_DIFFERS.warning(message))
                break
