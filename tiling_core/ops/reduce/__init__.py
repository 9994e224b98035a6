from tiling_core.declare.operator import Group

GROUP = Group("Reductions", "Along some axes.")
