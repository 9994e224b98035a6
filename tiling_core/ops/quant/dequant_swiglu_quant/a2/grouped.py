"""With groups, before Ascend950: whole rows, which the kernel divides group by group."""

from typing import NamedTuple

from tiling_core.declare.template import Launch, Template
from tiling_core.engines.rows import Fit, describe_fit, fit_rows
from tiling_core.model.arith import ceil_div, round_down
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import LEAST_WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.quant.dequant_swiglu_quant import groups
from tiling_core.ops.quant.dequant_swiglu_quant.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# A bfloat16 bias has the code of none.
_BIAS_CODES = {"": 0, "bfloat16": 0, "float16": 1, "float32": 2, "int32": 3}
_MOST_CORES = 36
_RESERVED_BYTES, _ROW_EXTRA_BYTES, _COLUMN_GRANULE = 1056, 68, 32
# Bytes of UB for a column's parameters, and for an element of y, with what the options add.
_COLUMN_COST, _BIAS_COST, _STATIC_COST = 12, 8, 4
_ELEMENT_COST, _VARIANT_COST = 25, 5
_FAVOURED_LENGTHS, _FAVOURED_PASS_ELEMENTS = (2048, 4096), 16384


def _key(are_whole: bool, bias_code: int) -> int:
    return 100_000_000 + 10_000_000 * are_whole + 1000 * bias_code


_KEYS = PlainKey(
    {
        _key(are_whole, code): f"{dealt}, with {bias}"
        for are_whole, dealt in ((False, "each group divided"), (True, "groups dealt whole"))
        for code, bias in enumerate(
            ("no bias or one of bfloat16", "a float16 bias", "a float32 bias", "an int32 bias")
        )
        if not (are_whole and code)
    }
)
_STRUCT = Struct(
    "DequantSwigluQuantBaseTilingData",
    *groups.SHAPE_MEMBERS,
    Member(INT64, "hasBias", "1 where bias is used", lambda figures: bool(figures.problem.bias)),
    groups.IS_DYNAMIC,
    groups.ACTIVATES_RIGHT,
    Member(INT64, "quantScaleDtype", "unused", 0),
    Member(INT64, "groupIndexDtype", "always 1, for int64", 1),
    Member(INT64, "needSmoothScale", "1 with quant_scale", "problem.has_quant_scale"),
    Member(INT64, "biasDtype", "1 float16, 2 float32, 3 int32; else 0", "plan.bias_code"),
    groups.HAS_PAIRS,
    Member(
        INT64,
        "activationScaleIsEmpty",
        "1 for an int32 x without activation_scale",
        "problem.lacks_activation_scale",
    ),
    Member(INT64, "quantIsOne", *groups.SINGLE_SCALE),
    Member(INT64, "swigluMode", *groups.SWIGLU_MODE),
    *groups.VARIANT_MEMBERS,
)


class _Plan(NamedTuple):
    fit: Fit
    rows_per_pass: int
    columns_per_pass: int
    cores: int
    group_cores: int
    are_whole: bool
    bias_code: int
    has_single_scale: bool


def _plan(problem: Problem, platform: Platform) -> _Plan:
    fit = _fit(problem, platform)
    per_pass = min(problem.rows, fit.rows)
    if _is_favoured(problem):
        # Quirk: this takes no account of the UB's size, nor of the number of rows.
        per_pass = _FAVOURED_PASS_ELEMENTS // problem.length
    code = _BIAS_CODES[problem.bias]
    are_whole = groups.deals_whole_groups(problem, is_plain=problem.dequantises and code == 0)
    wanted = problem.rows if are_whole else min(_MOST_CORES, ceil_div(problem.rows, per_pass))
    cores, scale = min(platform.aiv_cores, wanted), problem.quant_scale
    return _Plan(
        fit=fit,
        rows_per_pass=per_pass,
        columns_per_pass=problem.columns,
        cores=cores,
        group_cores=cores,
        are_whole=are_whole,
        bias_code=code,
        has_single_scale=not problem.is_dynamic and scale is not None and len(scale.shape) == 1,
    )


def _fit(problem: Problem, platform: Platform) -> Fit:
    column_cost = _COLUMN_COST + _BIAS_COST * bool(problem.bias)
    column_cost += 0 if problem.is_dynamic else _STATIC_COST
    element_cost = _ELEMENT_COST + _VARIANT_COST * problem.swiglu_mode
    room, columns = platform.ub_bytes - _RESERVED_BYTES, problem.columns
    most = round_down((room - _ROW_EXTRA_BYTES) // (column_cost + element_cost), _COLUMN_GRANULE)
    if columns > most:
        message = (
            f"a row of x has {problem.length} elements, but with group_index it must fit the UB "
            f"whole, which allows {2 * most} with these inputs"
        )
        raise refuse("/inputs/x/shape", message)
    return fit_rows(room - columns * column_cost, columns * element_cost + _ROW_EXTRA_BYTES)


def _is_favoured(problem: Problem) -> bool:
    return problem.length in _FAVOURED_LENGTHS and not (problem.bias or problem.swiglu_mode)


def _launch(_: Problem, plan: _Plan) -> Launch:
    key = _KEYS.pack(_key(plan.are_whole, plan.bias_code))
    return Launch(key=key, block_dim=plan.cores, workspaces=[LEAST_WORKSPACE_BYTES], struct=_STRUCT)


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    steps = [problem.describe()]
    if _is_favoured(problem):
        steps.append(
            f"For rows of {problem.length} the tiler fixes a pass at {_FAVOURED_PASS_ELEMENTS} "
            f"elements of x, which is {plan.rows_per_pass} rows."
        )
    else:
        steps.append(describe_fit(*plan.fit))
    if not plan.are_whole:
        steps.append(
            f"No more cores are used than there are passes, nor more than {_MOST_CORES}: "
            f"{plan.cores} here."
        )
    return steps + groups.describe_groups(problem, plan.cores, plan.are_whole)


TEMPLATE = Template(
    name="grouped", when="with group_index", plan=_plan, launch=_launch, steps=_steps
)
WIRE = Wire(_KEYS, [_STRUCT])
