from tiling_core.declare.operator import Group

GROUP = Group("Generators", "Tensors made from a few values.")
