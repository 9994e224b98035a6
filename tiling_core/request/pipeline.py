"""The one path from a request to its tiling."""

from typing import Any, NamedTuple

from tiling_core.declare.operator import Call, Inferred, Launch, Operator, Template
from tiling_core.model.hazards import OUTPUT_DIFFERS, VALUE_WRAPPED
from tiling_core.model.tensors import show_shape
from tiling_core.request.form import Request
from tiling_core.request.resolve import resolve

CANN_VERSION = "9.1.0"

# The fields of the service's answer, with `tiling_data` as bytes.
Answer = dict[str, Any]


class Tiling(NamedTuple):
    """A finished tiling with what led to it. `call.warnings` holds all of its warnings."""

    op: Operator[Any]
    call: Call
    problem: Any
    template: Template[Any, Any]
    plan: Any
    launch: Launch
    data: bytes
    outputs: Inferred


def run(op: Operator[Any], request: Request) -> Tiling:
    """Tile a request whose form has been checked."""
    call = resolve(op, request)
    problem, inferred = op.check(call)
    template = op.template_for(problem, call.platform)
    plan = template.plan(problem, call.platform)
    launch = template.launch(problem, plan)
    call.warnings += launch.warnings
    data, wrapped = launch.struct.pack(launch.members)
    for leaf in wrapped:
        message = (
            f"{leaf.path} should be {leaf.value}, which does not fit {leaf.type.name}; "
            f"{leaf.type.narrow(leaf.value)} is stored"
        )
        call.warnings.append(VALUE_WRAPPED.warning(message))
    outputs = inferred or {} if call.outputs is None else _given_outputs(call, inferred)
    return Tiling(op, call, problem, template, plan, launch, data, outputs)


def _given_outputs(call: Call, inferred: Inferred | None) -> Inferred:
    given = {name: (t.shape, t.dtype) for name, t in (call.outputs or {}).items()}
    for name, (shape, _) in (inferred or {}).items():
        # A given dtype has matched a row, so only the shape can be wrong.
        if name in given and given[name][0] != shape:
            message = (
                f"{name} is given as {show_shape(given[name][0])}, but would be inferred as "
                f"{show_shape(shape)}"
            )
            call.warnings.append(OUTPUT_DIFFERS.warning(message))
    return given


def answer(tiling: Tiling, decoded: bool) -> Answer:
    op, call, _, _, _, launch, data, outputs = tiling
    platform = call.platform
    key, key_fields = launch.key or (None, {})
    fields = {
        "op": op.name,
        "cann_version": CANN_VERSION,
        "platform": {
            "name": platform.name,
            "aic_cores": platform.aic_cores,
            "aiv_cores": platform.aiv_cores,
            "ub_bytes": platform.ub_bytes,
        },
        "tiling_key": key,
        "key_fields": key_fields,
        "block_dim": launch.block_dim,
        "schedule_mode": launch.schedule_mode,
        "local_memory_size": launch.local_memory_size,
        "workspaces": launch.workspaces,
        "tiling_data": data,
        "struct": launch.struct.name,
        "decoded": launch.struct.decode(data) if decoded else None,
        "outputs": {
            name: {"shape": [*shape], "dtype": dtype} for name, (shape, dtype) in outputs.items()
        },
        "warnings": call.warnings,
    }
    if not decoded:
        del fields["decoded"]
    return fields
