from tiling_core.declare.operator import Group

GROUP = Group("Attention", "Fused attention, and what schedules it across cores.")
