from tiling_core.declare.operator import Group

GROUP = Group("Quantisation", "To and from narrow dtypes.")
