from tiling_core.declare.operator import Group

GROUP = Group("Broadcast", "Element by element, with inputs stretched to one shape.")
