from tiling_core.declare.operator import Group

GROUP = Group("Elementwise", "Element by element, over one flat run.")
