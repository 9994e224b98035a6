"""The mixes of dtypes that the norms have kernels for."""

WITHOUT_BFLOAT16 = ("float16", "float32")
FLOATS = (*WITHOUT_BFLOAT16, "bfloat16")

# The dtype of x, and that of the parameters: its own, or float32 beside a 16-bit x.
MIXES = (*((dtype, dtype) for dtype in FLOATS), ("float16", "float32"), ("bfloat16", "float32"))

# How LayerNorm's keys and RmsNormGrad's struct name a dtype.
DIGITS = {"float32": 0, "float16": 1, "bfloat16": 2}
