from tiling_core.declare.operator import Group

GROUP = Group("Rotary embedding and KV cache", "What comes before attention.")
