"""The members that the structs of all chips have."""

from tiling_core.declare.template import Figures
from tiling_core.engines.cube.wire import TCUBE_TILING
from tiling_core.ops.matmul.grouped_matmul.problem import Lengths, Problem
from tiling_core.ops.matmul.grouped_matmul.shapes import LISTED_GROUPS
from tiling_core.wire.scalars import INT32, UINT32
from tiling_core.wire.structs import Member, Struct

_ON_DEVICE = [-1]

GROUPS = Member(UINT32, "groupNum", "groups", "problem.groups")
CORES = Member(UINT32, "coreNum", "cube cores launched", "plan.cube.cores")
ACTIVATION = Member(UINT32, "activeType", "the attribute act_type", "problem.activation")
ONE_WEIGHT = Member(UINT32, "singleWeight", "1 if weight is one tensor", "problem.has_one_weight")
ONE_X = Member(UINT32, "singleX", "1 if x is one tensor", "problem.has_one_x")
ONE_Y = Member(UINT32, "singleY", "1 if y is one tensor", "problem.has_one_y")
GROUP_TYPE = Member(
    INT32, "groupType", "the grouped axis: 0 for M, 2 for K, -1 for none", "problem.group_type"
)
LIST_TYPE = Member(UINT32, "groupListType", "the attribute group_list_type", "problem.list_type")
HAS_BIAS = Member(UINT32, "hasBias", "1 if a bias is added", "problem.has_bias")
CUBE = Member(TCUBE_TILING, "mmTilingData", "the base block and its buffers", "plan.cube")


def _known_lengths(figures: Figures) -> Lengths:
    problem: Problem = figures.problem
    m, k, n = problem.lengths.m, problem.lengths.k, problem.lengths.n
    return Lengths(
        _ON_DEVICE if problem.divides_rows else m, _ON_DEVICE if problem.form == "depth" else k, n
    )


LENGTHS = Member(
    Struct(
        "GMMArray",
        Member(INT32, "mList", "M of each x; -1 if group_list says", "m", (LISTED_GROUPS,)),
        Member(INT32, "kList", "K of each weight; -1 if group_list says", "k", (LISTED_GROUPS,)),
        Member(INT32, "nList", "N of each weight", "n", (LISTED_GROUPS,)),
        source=_known_lengths,
        zeroed=True,
    ),
    "gmmArray",
    "the lengths of each group",
)
