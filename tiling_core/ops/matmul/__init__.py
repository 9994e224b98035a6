from tiling_core.declare.operator import Group

GROUP = Group("Matmul", "Matrix products, on the cube cores.")
