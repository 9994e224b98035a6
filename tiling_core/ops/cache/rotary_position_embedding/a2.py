"""RotaryPositionEmbedding on A2 and A3. One struct has a part for each template."""

from collections.abc import Callable

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Figures, Launch, Template
from tiling_core.engines.cube.wire import TCUBE_TILING
from tiling_core.engines.shapes import check_copy_limits, check_not_empty
from tiling_core.model.errors import Fault
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import ATTR_IGNORED, WORK_NOT_COVERED, Hazard
from tiling_core.model.platforms import A2, A3
from tiling_core.model.tensors import show_shape
from tiling_core.ops.cache._rope.rules import HALF, INTERLEAVE
from tiling_core.ops.cache.rotary_position_embedding import halves, interleaved
from tiling_core.ops.cache.rotary_position_embedding.problem import (
    PAIRINGS,
    ROWS,
    Problem,
    read_problem,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import UINT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_LARGEST_HALVED_HEAD = 896

_WRONG_RESULT = Hazard(
    "wrong_result", "The tiler accepts this, but the kernel cannot compute the right result."
)


def _faults(call: Call) -> list[Fault]:
    x = call.inputs["x"]
    is_halved = PAIRINGS[call.attrs["mode"]] is not INTERLEAVE
    if is_halved and (x.shape[-1] % 2 or x.shape[-1] > _LARGEST_HALVED_HEAD):
        rule = f"end in an even head size of at most {_LARGEST_HALVED_HEAD}, on A2 and A3"
        return [shape_fault(x, rule)]
    return []


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_copy_limits(call)
    if rotate := call.inputs.get("rotate"):
        raise unbuilt(rotate.pointer, "with rotate, A2 and A3 rotate by a matrix product")
    check_not_empty(call.inputs.values())
    problem = read_problem(call, _faults)
    pairing = PAIRINGS[problem.mode]
    if pairing not in (HALF, INTERLEAVE):
        message = f"mode is {problem.mode} ({pairing.name}), but A2 and A3 then rotate by halves"
        call.warnings.append(ATTR_IGNORED.warning(message))
    if problem.head_size % 2:
        message = f"the head size is {problem.head_size}, so the channels do not pair up"
        call.warnings.append(_WRONG_RESULT.warning(message))
    return problem, {"y": (problem.x.shape, problem.x.dtype)}


def _launch(key: int, cores: int) -> Launch:
    return Launch(key=(key, {}), block_dim=cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)


def _launch_halves(problem: Problem, plan: halves.Plan) -> Launch:
    launch = _launch(plan.key, plan.cores)
    if plan.cores == 0:
        message = (
            "with one row of cos for all of x, the tiler finds work only if an axis of x is 1; "
            f"reshape {show_shape(problem.x.shape)} to [1, 1, {problem.rows}, {problem.head_size}]"
        )
        launch.warnings = [WORK_NOT_COVERED.warning(message)]
    return launch


def _plan_or(idle: halves.Plan | interleaved.Plan) -> Callable[[Figures], object]:
    """Give a part of the struct its own template's plan, or else the zeros of `idle`."""
    return lambda figures: figures.plan if type(figures.plan) is type(idle) else idle


_MATRIX_FIGURES = (
    "blockNum", "blockNumM", "blockNumN", "cvParallNum", "tilingMode", "gmLength",
    "broadcastFirstDim", "broadcastSecondDim", "broadcastThirdDim", "dLength", "baseM", "baseN",
    "baseK", "coreNum", "m", "xFirstDim", "xSecondDim", "xThirdDim", "cosSinFirstDim",
    "cosSinSecondDim", "cosSinThirdDim",
)  # fmt: skip
_MATRIX = Struct(
    "RotateMatrixParams",
    Member(TCUBE_TILING, "matmulTiling", "the product with rotate; 0 here", lambda _: None),
    *(Member(UINT64, name, "for the product with rotate; 0 here") for name in _MATRIX_FIGURES),
    zeroed=True,
)
_STRUCT = Struct(
    "RotaryPositionEmbeddingTilingData",
    Member(_MATRIX, "rotateMatrixParams", "for the input rotate, which is not covered"),
    Member(halves.STRUCT, "rotateHalfParams", "for modes 0, 2 and 3", _plan_or(halves.Plan())),
    Member(interleaved.STRUCT, "ropeInterleavedParams", "for mode 1", _plan_or(interleaved.Plan())),
)

TILER = Tiler(
    rows={A2: ROWS, A3: ROWS},
    check=_check,
    templates=[
        Template(
            name="interleaved",
            when="in mode 1",
            plan=interleaved.plan,
            launch=lambda _, plan: _launch(plan.key, plan.tiers.cores),
            steps=interleaved.steps,
            shares=interleaved.shares,
        ),
        Template(
            name="halves",
            when="in every mode but 1",
            plan=halves.plan,
            launch=_launch_halves,
            steps=halves.steps,
            shares=halves.shares,
        ),
    ],
    wires=[Wire(PlainKey(halves.KEYS | interleaved.KEYS), [_STRUCT])],
    hazards=[ATTR_IGNORED, _WRONG_RESULT],
)
