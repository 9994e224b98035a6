"""ApplyAdamWV2 on A2 and A3: tiles of one size go to the cores in turn, round after round."""

from typing import Any, NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.records import Record
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.common import check_element_limit
from tiling_core.engines.records import check_shapes, unequal_shapes
from tiling_core.model.arith import cut, runs
from tiling_core.model.errors import refusal, refuse
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.model.wording import counted
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, INT64
from tiling_core.wire.structs import Member, Source, Struct
from tiling_core.wire.wires import Wire

_TILE = 2432

# By key: the dtypes of var, m and v; of grad and max_grad_norm; and of step.
_KERNELS = {
    105: ("float32", "float32", "float32"),
    103: ("float16", "float16", "float32"),
    101: ("bfloat16", "bfloat16", "float32"),
    106: ("float32", "float32", "int64"),
    104: ("float16", "float16", "int64"),
    102: ("bfloat16", "bfloat16", "int64"),
    107: ("float32", "float16", "float32"),
    109: ("float32", "bfloat16", "float32"),
    108: ("float32", "float16", "int64"),
    110: ("float32", "bfloat16", "int64"),
}
_ROWS = [
    Row((state, state, state, grad, step, grad), key)
    for key, (state, grad, step) in _KERNELS.items()
]
_KEY = PlainKey(
    {
        key: f"{state} weights, {grad} gradients and a step in {step}"
        for key, (state, grad, step) in sorted(_KERNELS.items())
    }
)


class _Step(NamedTuple):
    elements: int
    key: int
    has_bfloat16_grad: bool
    attrs: dict[str, Any]


class _Plan(NamedTuple):
    """Every core works in the `full_rounds`, and `last_round` of them in one more."""

    available: int
    tiles: int
    last_tile: int
    cores: int
    full_rounds: int
    last_round: int


def _attr(name: str) -> Source:
    return lambda figures: figures.problem.attrs[name]


_STRUCT = Struct(
    "ApplyAdamWV2TilingData",
    Member(INT64, "totalCoreNum", "vector cores of the part", "plan.available"),
    Member(INT64, "handleExtraLoopCoreNum", "cores that work in the last round", "plan.last_round"),
    Member(INT64, "usedCoreNum", "cores used", "plan.cores"),
    Member(INT64, "numPerLoop", "elements in a tile", _TILE),
    Member(INT64, "loopNumPerCore", "rounds before the last", "plan.full_rounds"),
    Member(INT64, "numLastLoop", "elements in the last tile", "plan.last_tile"),
    Member(INT64, "isBfloat16", "1 if grad is bfloat16", "problem.has_bfloat16_grad"),
    Member(FLOAT, "lr", "the learning rate", _attr("lr")),
    Member(FLOAT, "beta1", "the decay of m", _attr("beta1")),
    Member(FLOAT, "beta2", "the decay of v", _attr("beta2")),
    Member(FLOAT, "weightDecay", "the attribute weight_decay", _attr("weight_decay")),
    Member(FLOAT, "eps", "added to the root of v", _attr("eps")),
    Member(INT64, "amsgrad", "1 to divide by the largest v so far", _attr("amsgrad")),
    Member(INT64, "maximize", "1 to step up the gradient", _attr("maximize")),
    Member(INT64, "tilingKey", "the key again", "problem.key"),
)


def _check_amsgrad(call: Call) -> None:
    if largest := call.inputs.get("max_grad_norm"):
        if faults := unequal_shapes(call, [call.inputs["var"], largest], scalar_is_vector=False):
            raise refusal(*faults)
    elif call.attrs["amsgrad"]:
        message = "amsgrad is true, which needs max_grad_norm; add it, with the shape of var"
        raise refuse("/inputs/max_grad_norm", message)


def _plan(step: _Step, platform: Platform) -> _Plan:
    available = platform.aiv_cores
    tiles, last_tile = cut(step.elements, _TILE)
    rounds, last_round = cut(tiles, available)
    cores = min(tiles, available)
    return _Plan(available, tiles, last_tile, cores, rounds - 1, last_round if tiles else 0)


def _launch(step: _Step, plan: _Plan) -> Launch:
    key = _KEY.pack(step.key)
    return Launch(key=key, block_dim=plan.cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)


def _steps(step: _Step, plan: _Plan) -> list[str]:
    key = f"The key is {step.key}: {_KEY.meanings[step.key]}."
    if not plan.tiles:
        return ["var is empty, so no core gets work.", key]
    return [
        f"A tile has {_TILE} elements, whatever the dtypes and the UB, so {step.elements} make "
        f"{counted(plan.tiles, 'tile')}, the last of {plan.last_tile}.",
        f"The tiles go to {counted(plan.cores, 'core')} in turn, in "
        f"{counted(plan.full_rounds + 1, 'round')}; the last round has work for {plan.last_round}.",
        key,
    ]


def _shares(step: _Step, tiling: Readback) -> Shares:
    members = tiling.decoded
    tile, busy = members["numPerLoop"], members["handleExtraLoopCoreNum"]
    each = [members["loopNumPerCore"] * tile] * members["usedCoreNum"]
    for core, elements in enumerate(runs(busy, tile, members["numLastLoop"])):
        each[core] += elements
    return Shares(each, step.elements)


_TEMPLATE = Template(
    name="tiles in turn",
    when="on A2 and A3 parts",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)


def tiler_for(record: Record) -> Tiler[_Step]:
    def check(call: Call) -> tuple[_Step, Inferred]:
        check_shapes(record, call)
        _check_amsgrad(call)
        var, grad = call.inputs["var"], call.inputs["grad"]
        check_element_limit(var, var.elements)
        return _Step(var.elements, call.rows[0].facts, grad.dtype == "bfloat16", call.attrs), {}

    wires = [Wire(_KEY, [_STRUCT])]
    return Tiler(rows={A2: _ROWS, A3: _ROWS}, check=check, templates=[_TEMPLATE], wires=wires)
