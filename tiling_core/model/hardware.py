"""Sizes that CANN's tilers take for granted, rather than read from the platform."""

from tiling_core.model.arith import MIB

# The UB is addressed in blocks of this size, and a copy to or from it moves whole ones.
BLOCK_BYTES = 32
# A vector register of Ascend950, and one repeat of a vector instruction before it.
REGISTER_BYTES = 256
# Vector kernels compute in float32.
FLOAT_BYTES = 4
BLOCK_FLOATS, REGISTER_FLOATS = BLOCK_BYTES // FLOAT_BYTES, REGISTER_BYTES // FLOAT_BYTES

# What most kernels ask for, whatever the platform's system workspace is.
WORKSPACE_BYTES = 16 * MIB
# What some that use no workspace ask for instead.
LEAST_WORKSPACE_BYTES = 32
