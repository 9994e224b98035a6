from tiling_core.declare.operator import Group

GROUP = Group("Mixture of experts", "Choosing experts, and routing tokens to them.")
