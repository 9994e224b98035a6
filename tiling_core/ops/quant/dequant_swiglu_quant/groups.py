"""What the two kernels that know of experts share: A2's with groups, and Ascend950's."""

from tiling_core.model.arith import ceil_div
from tiling_core.model.wording import counted
from tiling_core.ops.quant.dequant_swiglu_quant.problem import Problem
from tiling_core.wire.scalars import FLOAT, INT64
from tiling_core.wire.structs import Member

_MOST_ROWS_OF_SMALL_GROUP = 16
_MANY_GROUPS, _MANY_PAIRS = 32, 64


def deals_whole_groups(problem: Problem, is_plain: bool) -> bool:
    """Many small groups go to cores whole. Without pairs, only a plain kernel can do that."""
    if not problem.groups or problem.rows // problem.groups > _MOST_ROWS_OF_SMALL_GROUP:
        return False
    if problem.has_pairs:
        return problem.groups >= _MANY_PAIRS
    return is_plain and problem.groups >= _MANY_GROUPS


def describe_groups(problem: Problem, cores: int, are_whole: bool) -> list[str]:
    each = ceil_div(problem.rows, problem.groups)
    if are_whole:
        rule = (
            f"The groups are many and small, about {counted(each, 'row')} each, so they go whole "
            f"to the {counted(cores, 'core')} in turn."
        )
    else:
        rule = (
            f"Each group's rows are divided among the {counted(cores, 'core')}: of an average "
            f"group's {counted(each, 'row')}, a core takes up to {ceil_div(each, cores)}."
        )
    return [rule, "The counts in group_index are read on the device, so no shares can be shown."]


SHAPE_MEMBERS = [
    Member(INT64, "inDimx", "rows", "problem.rows"),
    Member(INT64, "inDimy", "elements in a row of x", "problem.length"),
    Member(INT64, "outDimy", "elements in a row of y", "problem.columns"),
    Member(INT64, "UbFactorDimx", "rows in a pass", "plan.rows_per_pass"),
    Member(INT64, "UbFactorDimy", "columns of y in a pass", "plan.columns_per_pass"),
    Member(INT64, "usedCoreNum", "cores launched", "plan.cores"),
    Member(INT64, "maxCoreNum", "cores that a group is divided among", "plan.group_cores"),
    Member(INT64, "inGroupNum", "groups; 0 without group_index", "problem.groups"),
]
IS_DYNAMIC = Member(INT64, "quantMode", "1 to find a scale for each row", "problem.is_dynamic")
ACTIVATES_RIGHT = Member(
    INT64, "actRight", "1 to gate by the second half", "problem.activates_right"
)
HAS_PAIRS = Member(
    INT64, "speGroupType", "1 where group_index names each count's expert", "problem.has_pairs"
)
SWIGLU_MODE = ("1 for the clamped variant, with interleaved halves", "problem.swiglu_mode")
SINGLE_SCALE = ("1 where one quant scale serves all columns", "plan.has_single_scale")
VARIANT_MEMBERS = [
    Member(FLOAT, "clampLimit", "the bound of the clamped variant", "problem.clamp_limit"),
    Member(FLOAT, "gluAlpha", "the factor inside its sigmoid", "problem.glu_alpha"),
    Member(FLOAT, "gluBias", "what it adds to the linear half", "problem.glu_bias"),
]
