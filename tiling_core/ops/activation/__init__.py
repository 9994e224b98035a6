from tiling_core.declare.operator import Group

GROUP = Group("Activations", "Gated activations and softmax.")
