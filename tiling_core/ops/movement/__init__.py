from tiling_core.declare.operator import Group

GROUP = Group("Data movement", "Copying, cutting, joining and reordering tensors.")
