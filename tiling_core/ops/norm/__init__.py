from tiling_core.declare.operator import Group

GROUP = Group("Norms", "Normalising the rows of a tensor.")
