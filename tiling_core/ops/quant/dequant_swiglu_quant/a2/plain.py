"""Without groups, before Ascend950: SwiGlu's struct, with rows spread over the cores."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Spread,
    describe_passes,
    describe_spread,
    in_passes,
    spread_rows,
    spread_shares,
)
from tiling_core.engines.swi_glu import SWI_GLU_STRUCT, SwiGluData
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, FLOAT_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.quant._dtypes import HALVES
from tiling_core.ops.quant.dequant_swiglu_quant.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire


class _Keys(NamedTuple):
    """The kernels for one mix of dtypes. A single one has a quant_scale of one element."""

    static_single: int
    static: int
    dynamic_single: int
    dynamic: int


# By the dtypes of x and of bias. An int32 x without bias counts as having one of float32.
_KEYS_BY_DTYPES = {
    ("float16", ""): _Keys(10000, 10002, 30009, 30010),
    ("bfloat16", ""): _Keys(10001, 10003, 30011, 30012),
    ("int32", "int32"): _Keys(10004, 10005, 30001, 30005),
    ("int32", "float16"): _Keys(10006, 10007, 30003, 30007),
    ("int32", "float32"): _Keys(10008, 10009, 30002, 30006),
    ("int32", "bfloat16"): _Keys(10010, 10011, 30004, 30008),
}
_SHORT_ROWS_KEY = 30013
_FORMS = ("static with one scale", "static", "dynamic with one smoothing scale", "dynamic")
_KEYS = PlainKey(
    {
        key: f"{form}, for {x}" + (f" where any bias is {bias}" if bias else "")
        for (x, bias), keys in _KEYS_BY_DTYPES.items()
        for form, key in zip(_FORMS, keys, strict=True)
    }
    | {_SHORT_ROWS_KEY: "dynamic, for short aligned rows of int32 without bias"}
)

# Bytes of UB for an element of y, and what a 16-bit bias or a static offset adds.
_HALF_COST, _INT32_COST, _HALF_BIAS_COST, _STATIC_COST = 25, 45, 4, 4
_TILE_GRANULE, _LINE_BYTES = 32, 512
_SHORT_ROW, _FEW_ROWS, _CORES_FOR_SMALL_X = 1536, 128, 12


class _Plan(NamedTuple):
    """The UB holds `capacity` elements of y."""

    key: int
    data: SwiGluData
    spread: Spread
    capacity: int
    tile_rows: int
    tile_columns: int


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    if problem.groups:
        return Declined("group_index is given")
    rows, columns, size = problem.rows, problem.columns, problem.element_bytes
    capacity = round_down(platform.ub_bytes // _element_cost(problem), _TILE_GRANULE)
    tile_columns = columns if columns <= capacity else round_down(capacity, _LINE_BYTES // size)
    tile_rows = 1
    if problem.is_dynamic and not problem.dequantises:
        fit = capacity // round_up(tile_columns, _TILE_GRANULE)
        tile_rows = min(fit, ceil_div(rows, platform.aiv_cores))
    cores = min(rows, platform.aiv_cores)
    if _is_small(problem):
        cores = min(cores, _CORES_FOR_SMALL_X)
    data = SwiGluData(
        rows=rows,
        columns=columns,
        tile_rows=tile_rows,
        tile_columns=tile_columns,
        is_aligned=_is_aligned(problem),
        activates_left=problem.activates_left,
        lacks_bias=problem.dequantises and not problem.bias,
        lacks_quant_scale=not problem.has_quant_scale,
        lacks_activation_scale=problem.lacks_activation_scale,
        cores=cores,
    )
    return _Plan(_key(problem), data, spread_rows(rows, cores), capacity, tile_rows, tile_columns)


def _element_cost(problem: Problem) -> int:
    cost = _INT32_COST if problem.dequantises else _HALF_COST
    if problem.bias in HALVES:
        cost += _HALF_BIAS_COST
    return cost if problem.is_dynamic else cost + _STATIC_COST


def _is_small(problem: Problem) -> bool:
    return problem.columns < _SHORT_ROW and problem.rows < _FEW_ROWS


def _is_aligned(problem: Problem) -> bool:
    return problem.columns * problem.element_bytes % BLOCK_BYTES == 0


def _key(problem: Problem) -> int:
    keys = _KEYS_BY_DTYPES[
        problem.dtype, problem.bias or ("float32" if problem.dequantises else "")
    ]
    is_single = problem.quant_scale is not None and problem.quant_scale.elements == 1
    if not problem.is_dynamic:
        return keys.static_single if is_single else keys.static
    if is_single:
        return keys.dynamic_single
    is_plain = problem.dequantises and problem.has_activation_scale and not problem.bias
    is_short = _is_aligned(problem) and problem.columns <= _SHORT_ROW
    return _SHORT_ROWS_KEY if is_plain and is_short else keys.dynamic


def _parks_rows(problem: Problem, plan: _Plan) -> bool:
    return problem.is_dynamic and plan.tile_columns < problem.columns


def _launch(problem: Problem, plan: _Plan) -> Launch:
    cores = plan.spread.cores
    parked = FLOAT_BYTES * cores * problem.columns if _parks_rows(problem, plan) else 0
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=cores,
        workspaces=[WORKSPACE_BYTES + parked],
        struct=SWI_GLU_STRUCT,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    steps = [problem.describe()]
    if _is_small(problem):
        steps.append(
            f"With under {_FEW_ROWS} rows of under {_SHORT_ROW} columns, at most "
            f"{_CORES_FOR_SMALL_X} cores are used."
        )
    steps += [
        describe_spread(plan.spread),
        f"At {_element_cost(problem)} bytes each, the UB holds {plan.capacity} elements of y, and "
        f"a tile is {plan.tile_rows} by {plan.tile_columns}.",
    ]
    if plan.tile_columns < problem.columns:
        steps.append(
            describe_passes(in_passes(problem.columns, plan.tile_columns), "A row", "element")
        )
    if _parks_rows(problem, plan):
        steps.append("Until its scale is known, each core keeps its row in the workspace.")
    return [*steps, f"The key is {plan.key}: {_KEYS.meanings[plan.key]}."]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    return spread_shares(problem.rows, tiling.decoded["usedCoreNum"], tiling.decoded["rowLen"])


TEMPLATE = Template(
    name="plain",
    when="without group_index",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
WIRE = Wire(_KEYS, [SWI_GLU_STRUCT])
